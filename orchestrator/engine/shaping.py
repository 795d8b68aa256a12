"""Give a turn's answer the shape that the program which asked wants."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from orchestrator.core.events import Message, Outcome, TurnEnded
from orchestrator.core.plan import PLANNER, SHAPER, Schema
from orchestrator.core.result import basis_of
from orchestrator.core.state import Turn
from orchestrator.core.typed_results import why_private, with_data
from orchestrator.engine.executor import Executor
from orchestrator.errors import BadReply, ModelError
from orchestrator.models.base import Request
from orchestrator.models.calls import call_model
from orchestrator.models.json_reply import CUT_OFF
from orchestrator.models.typed_reply import reply_schema, value_in
from orchestrator.text import fit

Verify = Callable[[Any], object]  # raises BadReply about what a schema cannot say


async def shaped(executor: Executor, verify: Verify, ending: TurnEnded) -> TurnEnded:
    """The Planner's model is asked only if neither the answer nor the step behind it has that shape already."""
    turn = executor.state.turn
    schema = turn.opening.output
    if schema is None or ending.stop != "Completed":
        return ending
    for outcome in _sources(turn, ending):
        try:
            data = with_data(outcome, schema).data
            verify(data)
        except BadReply:
            continue
        return replace(ending, data=data)
    try:
        data = await _ask(executor, ending.message, schema, verify)
    except (BadReply, ModelError) as error:
        message = f"The answer could not be given the shape of `output`. {error}\n\nThe answer was: {ending.message}"
        return replace(ending, stop="TaskFailure", message=message, forced=True)
    return replace(ending, data=data, is_reshaped=True)


def _sources(turn: Turn, ending: TurnEnded) -> Iterator[Outcome]:
    """A step's result counts if it is the whole answer, or the typed result that the plan ended with."""
    steps = basis_of(turn)
    if steps and steps[-1].outcome.output == ending.message:
        yield steps[-1].outcome
        yield replace(steps[-1].outcome, data=None)
        return
    if ending.message.lstrip().startswith(("{", "[", "```")):
        yield Outcome(ending.message)
    if steps and steps[-1].node.output == turn.opening.output:
        yield steps[-1].outcome


async def _ask(executor: Executor, answer: str, schema: Schema, verify: Verify) -> Any:
    turn, model = executor.state.turn, executor.model_of(PLANNER)
    for step in basis_of(turn)[-1:]:
        if step.outcome.table and step.outcome.table.private:  # the model could only make up what it is not shown
            raise BadReply(why_private(step.outcome.table))
    render = executor.config.templates.for_profile(model.spec.model_profile).render
    asked = reply_schema(schema)
    tables = [step.outcome.table for step in basis_of(turn) if step.outcome.table]

    def build(retries: tuple[Message, ...], window: int, dropped: int) -> Request:
        prompt = render(
            "output/answer", request=turn.request, answer=fit(answer, window // 2), tables=tables, room=window // 8
        )
        system = f"{render('output/system')}\n{render('output/schema', schema=asked)}"
        return Request((Message("system", system), Message("user", prompt), *retries), asked, vary=bool(retries))

    retries: tuple[Message, ...] = ()
    complaint = ""
    for _ in range(executor.state.rules.limits.attempts):
        call = await call_model(executor.recorder, model, SHAPER, None, partial(build, retries))
        try:
            if not call.complete:
                raise BadReply(CUT_OFF)
            data = value_in(call.reply, schema)
            verify(data)
        except BadReply as error:
            complaint = str(error)
            retries = (Message("assistant", call.reply), Message("user", render("complaint", complaint=complaint)))
        else:
            return data
    raise BadReply(complaint)
