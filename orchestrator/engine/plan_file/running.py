"""A step that holds `run`. Its worker does it as it would a model's reply, with the same approvals and checks."""

from orchestrator.core.events import Outcome
from orchestrator.core.plan import Node
from orchestrator.engine.plan_file.binding import bound
from orchestrator.engine.step import StepContext
from orchestrator.engine.worker import Worker
from orchestrator.errors import StepError


async def run_as_written(worker: Worker, step: StepContext, node: Node) -> Outcome:
    if node.run is None or not worker.language:
        raise StepError(f"{worker.name} runs no query, code or chart, so it cannot take a step with `run`.")
    values = dict(node.params)
    if step.item is not None:
        values["item"] = step.item
    return await worker.run_written(step, bound(worker.language, node.run, values))
