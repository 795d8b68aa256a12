"""One consultation of the Planner, from the choice of its form to the event that its reply amounts to."""

from dataclasses import replace
from functools import partial

from orchestrator.core.endings import give_up
from orchestrator.core.events import ModelCalled, Planned, ReplyRejected, TurnEnded
from orchestrator.core.plan import PLANNER, Plan
from orchestrator.core.plan_checks import mistakes_in
from orchestrator.core.replan import revise
from orchestrator.core.state import State
from orchestrator.engine.config import EngineConfig
from orchestrator.engine.planner.dialogue import Dialogue
from orchestrator.engine.planner.json_planner import JsonPlanner
from orchestrator.engine.planner.lines.dialogue import FocusedDialogue
from orchestrator.engine.planner.lines.planner import LinePlanner
from orchestrator.engine.planner.protocol import FinalMessage, Planner
from orchestrator.errors import BadReply, ModelError
from orchestrator.models.base import Model
from orchestrator.models.calls import call_model, window_of
from orchestrator.models.json_reply import CUT_OFF
from orchestrator.models.profile import ModelProfile
from orchestrator.models.relevance import Picker
from orchestrator.text import counted, some
from orchestrator.transcript.recorder import Recorder

Decision = Planned | ReplyRejected | TurnEnded
LARGEST_PLAN = 1000


def planner_for(profile: ModelProfile, config: EngineConfig, picker: Picker | None = None) -> Planner:
    """Without a `picker` the messages are the same, but a large team's workers are not shortlisted."""
    templates = config.templates.for_profile(profile)
    if not (profile.plans_in_lines and profile.follows_grammar):
        return JsonPlanner(Dialogue(templates, profile), config.planner)
    dialogue = FocusedDialogue(templates, profile)
    if templates.is_overridden(profile.planner_template):  # the team's own prompt asks for JSON
        return JsonPlanner(dialogue, config.planner)
    return LinePlanner(dialogue, config.planner, picker)


def reader_of(call: ModelCalled) -> type[Planner]:
    """The form of a recorded call, whichever model the team has now. JSON is always asked for with a schema."""
    if call.schema or call.reply.lstrip().startswith("{"):
        return JsonPlanner
    return LinePlanner


async def consult(recorder: Recorder, model: Model, config: EngineConfig, picker: Picker) -> Decision:
    state = recorder.state
    planner = planner_for(model.spec.model_profile, config, picker)
    call = state.turn.consultation.reply
    if call is None:
        build = partial(planner.request, state)
        try:
            call = await call_model(recorder, model, PLANNER, None, build, history=len(state.dialogue))
        except ModelError as error:
            return replace(give_up(state.turn, str(error)), forced=True)

    decision = decision_in(state, call)
    if isinstance(decision, TurnEnded) and decision.stop == "Completed" and reader_of(call).is_own_answer(call.reply):
        unseen = planner.dialogue.unseen(state, window_of(state, model.spec, PLANNER))
        return _warned_of(decision, unseen)
    return decision


def decision_in(state: State, call: ModelCalled) -> Decision:
    try:
        return _decision(state, call)
    except BadReply as error:
        return ReplyRejected(str(error))


def _decision(state: State, call: ModelCalled) -> Decision:
    if not call.complete:
        raise BadReply(CUT_OFF)
    reply = reader_of(call).read(state, call.reply)
    if isinstance(reply, FinalMessage):
        return TurnEnded(reply.stop, reply.message, reasoning=reply.reasoning, lesson=reply.lesson)

    limits = state.rules.limits
    most = max(LARGEST_PLAN, limits.steps)
    if len(reply.steps) > most:
        raise BadReply(f"The plan has {len(reply.steps):,} steps, and the limit is {most:,}. Use `for_each` for lists.")
    if state.turn.plans.rounds >= limits.rounds:
        return give_up(state.turn, f"The turn reached its limit of {counted(limits.rounds, 'plan')} (limits.rounds).")
    mistakes = mistakes_in(Plan(reply.steps), state.cards)
    if mistakes:
        raise BadReply(mistakes[0].message)
    planned = revise(state, reply.steps, reply.reasoning)
    init_plan = reply.outline or planned.init_plan
    return replace(planned, init_plan=init_plan, review=reply.review, shown=reply.shown, lesson=reply.lesson)


def _warned_of(answer: TurnEnded, unseen: list[int]) -> TurnEnded:
    if not unseen:
        return answer
    steps = some([str(step_id) for step_id in unseen])
    warning = f"The Planner saw only part of the result of step {steps}, and answered from that."
    return replace(answer, warnings=(warning,))
