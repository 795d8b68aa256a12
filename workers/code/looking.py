"""The code that a model runs to see something, before it writes the code that does the task."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any

from orchestrator.plugin import Outcome, StepContext
from orchestrator.workers.marks import has_plain_block, looks_in


@dataclass
class Looking:
    """One step's looks."""

    step: StepContext
    run: Callable[[str], Awaitable[Outcome]]
    left: int
    _outcomes: list[Outcome] = field(default_factory=list)

    @property
    def obstacle(self) -> Outcome | None:
        """A look that failed in a way that no other run may follow."""
        return next((outcome for outcome in self._outcomes if outcome.failure), None)

    async def answer(self, reply: str) -> str:
        """Run the reply's looks, as far as any are left, and say what came of them."""
        asked = looks_in(reply)
        seen = []
        for code in asked[: self.left]:
            self.left -= 1
            seen.append(await self.run(code))
            self._outcomes.append(seen[-1])
            if self.obstacle:
                break
        not_run = len(asked) - len(seen)
        return self.step.render(
            "code/looked", seen=seen, not_run=not_run, left=self.left, has_plain_block=has_plain_block(reply)
        )

    def carried_into(self, outcome: Outcome) -> Outcome:
        """The last code may rest on what a look read, so a look's warnings and files are the step's too."""
        every = [*self._outcomes, outcome]
        artifacts: list[str] = []
        warnings: list[str] = []
        sources: list[Any] = []
        for each in every:
            artifacts += each.artifacts
            warnings += each.warnings
            sources += each.sources
        return replace(
            outcome,
            artifacts=tuple(dict.fromkeys(artifacts)),
            warnings=tuple(dict.fromkeys(warnings)),
            sources=tuple(dict.fromkeys(sources)),
            check="disputed" if any(each.check == "disputed" for each in every) else outcome.check,
        )
