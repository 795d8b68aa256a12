"""A worker that is a model with instructions."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator.events import Message, Outcome
from orchestrator.worker import StepContext, Worker

_JOINT = re.compile(r"[\s,.?]+(?:(?:and|then|also),? )*(.+)", re.IGNORECASE | re.DOTALL)


class LlmWorker(Worker):
    description = "Writes, rewrites, translates and summarises the text that it is given. It cannot open files."
    repeatable = True
    rehearsable = True

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        self.writes = "description" not in options

    async def run(self, step: StepContext) -> Outcome:
        system = step.render("llm/system", description=self.description)
        task = Message("user", step.render("llm/task", rest=_rest_of(step) if step.profile == "compact" else ""))
        answer = await step.ask(system, [task], recall=step.direct)
        # Under the Planner each task stands alone. Addressed directly, this worker is the conversation.
        return Outcome(answer, memory=(task, Message("assistant", answer)) if step.direct else ())


def _rest_of(step: StepContext) -> str:
    """What is left of a task whose first part was the step before."""
    if len(step.inputs) != 1 or step.feedback or step.item is not None or step.task != step.request:
        return ""
    done = step.inputs[0].task
    found = step.task.startswith(done) and _JOINT.fullmatch(step.task.rstrip(" .?!"), len(done))
    return found[1][0].upper() + found[1][1:] if found else ""
