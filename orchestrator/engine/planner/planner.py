"""One consultation of the Planner, from its prompt to the event that its reply amounts to."""

from dataclasses import replace

from orchestrator.core.events import ModelCalled, Planned, ReplyRejected, TurnEnded
from orchestrator.core.plan import PLANNER
from orchestrator.core.replan import revise
from orchestrator.core.schedule import give_up
from orchestrator.core.state import State
from orchestrator.engine.config import EngineConfig
from orchestrator.engine.planner.expansion import is_in_lines, read_lines
from orchestrator.engine.planner.lines import message_in
from orchestrator.engine.planner.prompt import Prompt
from orchestrator.engine.planner.reader import FinalMessage, read_reply
from orchestrator.engine.planner.shortlist import with_shortlists
from orchestrator.errors import BadReply, ModelError
from orchestrator.models.base import Model
from orchestrator.models.calls import call_model, window_of
from orchestrator.models.json_reply import CUT_OFF
from orchestrator.models.relevance import Picker
from orchestrator.text import counted, some
from orchestrator.transcript.recorder import Recorder

Decision = Planned | ReplyRejected | TurnEnded
LARGEST_PLAN = 1000


class Planner:
    def __init__(self, model: Model, config: EngineConfig, picker: Picker) -> None:
        self.model, self.picker = model, picker
        self.prompt = Prompt(config.templates, model.spec, config.planner)

    async def consult(self, recorder: Recorder) -> Decision:
        state = recorder.state
        try:
            call = state.turn.unread or await call_model(
                recorder,
                self.model,
                PLANNER,
                None,
                lambda window, dropped: with_shortlists(self.prompt.build(state, window, dropped), state, self.picker),
                history=len(state.dialogue),
            )
        except ModelError as error:
            return replace(give_up(state.turn, str(error)), forced=True)
        decision = decision_in(state, call)
        is_own_answer = not is_in_lines(call) or message_in(call.reply)
        if isinstance(decision, TurnEnded) and decision.stop == "Completed" and is_own_answer:
            unseen = self.prompt.unseen(state, window_of(state, self.model.spec, PLANNER))
            warning = (
                f"The Planner saw only part of the result of step {some([*map(str, unseen)])}, and answered from that."
            )
            return replace(decision, warnings=(warning,)) if unseen else decision
        return decision


def decision_in(state: State, call: ModelCalled) -> Decision:
    try:
        return _decision(state, call)
    except BadReply as error:
        return ReplyRejected(str(error))


def _decision(state: State, call: ModelCalled) -> Decision:
    turn, limits = state.turn, state.rules.limits
    if not call.complete:
        raise BadReply(CUT_OFF)
    if is_in_lines(call):
        reply = read_lines(state, call.reply)
    else:
        reply = read_reply(call.reply, state.cards, next_id=max(turn.graph.by_id, default=0) + 1)
    if isinstance(reply, FinalMessage):
        return TurnEnded(reply.stop, reply.message, reasoning=reply.reasoning)
    if len(reply.steps) > (most := max(LARGEST_PLAN, limits.steps)):
        raise BadReply(f"The plan has {len(reply.steps):,} steps, and the limit is {most:,}. Use `for_each` for lists.")
    if turn.rounds >= limits.rounds:
        return give_up(turn, f"The turn reached its limit of {counted(limits.rounds, 'plan')} (limits.rounds).")
    planned = revise(state, reply.steps, reply.reasoning)
    return replace(planned, init_plan=reply.outline or planned.init_plan, review=reply.review, shown=reply.shown)
