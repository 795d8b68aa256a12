"""A worker that is a model with instructions."""

from typing import Any, ClassVar

from orchestrator.events import Message, Outcome
from orchestrator.worker import StepContext, Worker


class LlmWorker(Worker):
    description = "Writes, rewrites, translates and summarises the text that it is given. It cannot open files."
    options_schema: ClassVar[dict[str, Any]] = {"instructions": {"type": "string"}}
    repeatable = True
    rehearsable = True

    async def run(self, step: StepContext) -> Outcome:
        system = step.render("llm/system", description=self.description, instructions=self.options.get("instructions"))
        task = Message("user", step.render("task"))
        answer = await step.ask(system, [task], recall=step.direct)
        # Under the Planner each task stands alone. Addressed directly, this worker is the conversation.
        return Outcome(answer, memory=(task, Message("assistant", answer)) if step.direct else ())
