"""How far one step of a plan has come, and each child of a forked one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from orchestrator.core.events import Ending, Item, Outcome
from orchestrator.core.plan import Node

Status = Ending | Literal["pending", "running"]


@dataclass(slots=True)
class Child:
    item: str | None  # None until the child that this one follows is done
    status: Status = "pending"
    outcome: Outcome = field(default_factory=Outcome)
    is_passed_over: bool = False


@dataclass(slots=True)
class StepState:
    node: Node
    status: Status = "pending"
    outcome: Outcome = field(default_factory=Outcome)
    children: list[Child] | None = None
    checklist: tuple[Item, ...] | None = None
    open_children: int = 0
    has_begun: bool = False
    is_passed_over: bool = False  # skipped because a condition did not hold. Its output says why
    rank: int = 0  # its key, or for a fork that follows another, that one's rank
    waits_for: set[int] = field(default_factory=set)
    dependents: list["StepState"] = field(default_factory=list, repr=False, compare=False)
    # Of the fixed steps that it handed over to, those whose results stand for its own.
    stand_ins: list["StepState"] = field(default_factory=list, repr=False, compare=False)

    @property
    def is_settled(self) -> bool:
        """Whether it has ended in a way that holds up no later step."""
        return self.status == "done" or self.is_passed_over

    def answering(self) -> Iterator["StepState"]:
        """Itself, or the steps that stand in for it."""
        if not self.stand_ins:
            yield self
        for step in self.stand_ins:
            yield from step.answering()

    def relink(self, old: int, new: Sequence[int]) -> None:
        """Have it depend on the steps with the keys `new`, in place of `old`."""
        links = []
        for link in self.node.links:
            links += [replace(link, key=key) for key in new] if link.key == old else [link]
        self.node = replace(self.node, links=tuple(links))
        if self.node.for_each == old:
            self.node = replace(self.node, for_each=new[-1])
        self.waits_for = (self.waits_for - {old}).union(new)


def pass_over(part: StepState | Child, why: str) -> None:
    part.status, part.outcome, part.is_passed_over = "skipped", Outcome(why), True
