"""Hold a step's result to its `output`, whichever worker gave it."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

from orchestrator.core.events import Outcome
from orchestrator.core.plan import Schema
from orchestrator.core.typed_results import with_data
from orchestrator.engine.grounding import figures_absent
from orchestrator.engine.step import StepContext
from orchestrator.engine.worker import Worker
from orchestrator.errors import BadReply, CostLimit, ModelError, StepError

Attempt = Callable[[StepContext], Awaitable[Outcome]]


async def run_with_output(worker: Worker, step: StepContext, attempt: Attempt) -> Outcome:
    """Code that gave the wrong shape is written again. Another worker's result is put into shape by its model."""
    outcome = await attempt(step)
    schema, tries = step.output, 1
    while schema is not None and _is_result(outcome):
        try:
            return with_data(outcome, schema)
        except BadReply as error:
            complaint = str(error)
        if not (worker.uses_model and worker.may_be_reshaped):
            return _misfit(outcome, complaint)
        is_sent_back = outcome.data is not None or (worker.runs_code and not step.is_small_model)
        if not is_sent_back:
            return await _reshaped(worker, step, outcome, complaint)
        if tries == step.attempts:
            return _misfit(outcome, complaint)
        step.feedback = step.render("output/feedback", outcome=outcome, complaint=complaint)
        outcome = await attempt(step)
        tries += 1
    return outcome


def with_output(outcome: Outcome, schema: Schema | None, *, is_rerun: bool) -> Outcome:
    """For a step that ran with no model. A rerun keeps a result that only a model could put into shape."""
    if schema is None or outcome.data is not None or not _is_result(outcome):
        return outcome
    try:
        return with_data(outcome, schema)
    except BadReply as error:
        if not is_rerun:
            return _misfit(outcome, str(error))
        warning = f"A result has no data, since it does not fit its `output` as it stands. {error}"
        return replace(outcome, warnings=(*outcome.warnings, warning))


def _is_result(outcome: Outcome) -> bool:
    return not (outcome.error or outcome.steps or outcome.question or outcome.missing)


def _misfit(outcome: Outcome, complaint: str) -> Outcome:
    return replace(outcome, data=None, error=f"The result does not fit its `output`. {complaint}")


async def _reshaped(worker: Worker, step: StepContext, outcome: Outcome, complaint: str) -> Outcome:
    if outcome.table and (outcome.table.private or len(outcome.table.rows) < outcome.table.total_rows):
        return _misfit(outcome, complaint)  # the model would not see all of it
    result = outcome.value
    if outcome.table:
        result = "\n".join(map(str, [outcome.table.columns, *outcome.table.rows]))
    verify = partial(_check_figures, result) if worker.runs_code or outcome.table else bool
    prompt = step.render("output/result", task=step.task, result=result)
    if result not in prompt:
        return _misfit(outcome, f"{complaint} It is too long for the model to put into shape.")
    try:
        data = await step.ask_for_output(step.render("output/system"), prompt, verify=verify)
    except CostLimit:
        raise
    except (ModelError, StepError) as error:
        return _misfit(outcome, f"{complaint} {error}")
    check = "unchecked" if outcome.check == "confirmed" else outcome.check  # a model chose which value goes where
    return with_data(replace(outcome, data=data, check=check), step.output or {})


def _check_figures(result: str, data: Any) -> None:
    """What was computed is only copied."""
    absent = figures_absent(data, result)
    if absent:
        raise BadReply(f"The result does not hold {', '.join(absent[:5])}. Copy its figures, and work nothing out.")
