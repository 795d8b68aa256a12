"""What a turn's model calls have taken."""

from dataclasses import dataclass, field

from orchestrator.core import events as ev


@dataclass(slots=True)
class Spending:
    usage: ev.Usage = field(default_factory=ev.Usage)
    dollars: float = 0  # on the calls whose price is known
    dearest: dict[str, float] = field(default_factory=dict)  # the most that one call cost, by model

    def add(self, call: ev.ModelCalled) -> None:
        self.usage += call.usage
        cost = call.usage.cost
        if cost:
            self.dollars += cost
            self.dearest[call.model] = max(cost, self.dearest.get(call.model, 0))
