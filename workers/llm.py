"""A worker that is a model with instructions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator.plugin import Message, Outcome, StepContext, Worker


class LlmWorker(Worker):
    description = "Writes, rewrites, translates and summarises the text that it is given. It cannot open files."
    repeatable = True
    supports_dry_run = True

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        self.writes = "description" not in options

    async def run(self, step: StepContext) -> Outcome:
        system = step.render("llm/system", description=self.description, writes=self.writes)
        task = Message("user", step.render("llm/task", rest=""))  # a team's own template may still ask for `rest`
        answer = await step.ask(system, [task], recall=step.direct)
        # Under the Planner each task stands alone. Addressed directly, this worker is the conversation.
        return Outcome(answer, memory=(task, Message("assistant", answer)) if step.direct else ())
