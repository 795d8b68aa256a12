"""What a turn has taken, with the turns that are nested in it."""

from dataclasses import dataclass, field

from orchestrator.core import events as ev


@dataclass(eq=False)
class Spending:
    usage: ev.Usage = field(default_factory=ev.Usage)
    steps: int = 0  # that were started
    dollars: float = 0  # on the calls whose price is known
    dearest: dict[str, float] = field(default_factory=dict)  # the most that one call cost, by model

    def add(self, call: ev.ModelCalled) -> None:
        self.usage += call.usage
        cost = call.usage.cost
        if cost:
            self.dollars += cost
            self.dearest[call.model] = max(cost, self.dearest.get(call.model, 0))
