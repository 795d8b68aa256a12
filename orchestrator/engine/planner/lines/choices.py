"""What the model may write at one point of a turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from orchestrator.core.graph import UNSUCCESSFUL, StepState
from orchestrator.core.mentions import files_missing, files_named, is_named
from orchestrator.core.plan import QUESTIONS, REASONS, Reason
from orchestrator.core.state import State, Turn
from orchestrator.data.tables import is_table
from orchestrator.engine.planner.lines.fields import document_sets
from orchestrator.engine.planner.lines.kinds import RULE, documents_named, open_kinds
from orchestrator.engine.planner.lines.roles import roles_in
from orchestrator.text import FILE_NAME

_MOST_DEPENDED_ON = 20  # of the finished steps, the latest
_MOST_WORDS = 2000  # of a request, in a grammar


@dataclass(frozen=True, slots=True)
class Choices:
    workers: Sequence[str]
    first_id: int
    done: Sequence[int]  # the steps that new ones may depend on
    stops: Sequence[Reason]
    may_show: bool  # whether results so far may be given as the answer
    files: Sequence[str]  # those that it may look at
    format_words: Sequence[str] = ()  # if the user prescribed a format, the words that it is to be copied from
    kinds: Mapping[str, bool] = field(default_factory=dict)  # as `open_kinds` gives them
    needs_rule: bool = False  # the request names a document, so a query must have its rule looked up first
    is_for_several: bool = False  # the kinds cover every single job, so a plan is only for several
    has_begun: bool = False  # a step of this turn has ended
    document_sets: Sequence[str] = ()  # the patterns that `Fields` may go over


def choices_for(state: State) -> Choices:
    turn = state.turn
    ended = [step for step in turn.graph.work() if step.status != "pending"]
    last = ended[-1] if ended else None
    done = [step_id for step_id, step in turn.graph.by_id.items() if step.status == "done"]
    ruled_out = _ruled_out(state, last)
    has_format = _has_format(turn, last)
    words = list(dict.fromkeys(turn.request.split()))
    roles = roles_in(state.rules.cards)
    kinds = open_kinds(state)
    # Told that a plan passed over a document, the model would have it printed, and go no further.
    may_look = bool(roles.coder) and not (kinds and turn.consultation.complaints)
    return Choices(
        workers=list(state.cards),
        first_id=first_id(state),
        done=done[-_MOST_DEPENDED_ON:],
        stops=[stop for stop in REASONS if stop not in ruled_out],
        may_show=last is not None and "Completed" not in ruled_out and not (has_format or _is_look(last)),
        files=files_to_look_at(state) if may_look else [],
        format_words=words[:_MOST_WORDS] if has_format else (),
        kinds=kinds,
        needs_rule=RULE in kinds and bool(documents_named(state)),
        is_for_several=bool(kinds) and not roles.others,
        has_begun=bool(turn.plans.rounds),
        document_sets=document_sets(state) if kinds else (),
    )


def first_id(state: State) -> int:
    ended = [step_id for step_id, step in state.turn.graph.by_id.items() if step.status != "pending"]
    return max(ended, default=0) + 1


def files_to_look_at(state: State) -> list[str]:
    """Those that the request or a result names, and that no step has been given yet."""
    turn = state.turn
    done = [step for step in turn.graph.by_id.values() if step.status == "done"]
    tasks = "\n".join(step.node.task for step in done)
    results = [step.outcome.output[:2000] for step in done]
    named = files_named("\n".join([turn.request, *results]), turn.known_files)
    return [name for name in named if not is_named(name, tasks) and "{" not in name]


def _ruled_out(state: State, last: StepState | None) -> set[Reason]:
    """The ways of ending that make no sense after the step `last`."""
    turn = state.turn
    ruled_out: set[Reason] = set()
    if last is None:
        ruled_out.add("TaskFailure")
    else:
        if last.status in UNSUCCESSFUL or _is_sample(last):
            ruled_out.add("Completed")  # neither a failure nor a table's first rows can answer a request
        if last.status == "failed" and not files_missing(turn.request, turn.files):
            ruled_out.add("AdditionalInformation")  # it would pass the error off as something that the user must supply
    if turn.files and not turn.graph.by_id:
        ruled_out |= _ruled_out_before_looking(state)
    if turn.consultation.is_steered:
        ruled_out |= {"Completed", "TaskFailure"}  # what was done so far cannot answer what has only now been said
    return ruled_out


def _ruled_out_before_looking(state: State) -> set[Reason]:
    turn = state.turn
    ruled_out: set[Reason] = set()
    can_open_files = any(card.runs_code or card.reads for card in state.rules.cards)
    if files_named(turn.request, turn.files):
        ruled_out |= {"Completed", *QUESTIONS}
    elif can_open_files and not files_missing(turn.request, turn.files):
        ruled_out.add("AdditionalInformation")
    if len(state.turns) > 1 and any(step.outcome.table for step in state.turns[-2].graph.work()):
        ruled_out.add("Clarification")  # the worker that has the last query can make more of a terse follow-up
    return ruled_out


def _has_format(turn: Turn, last: StepState | None) -> bool:
    if turn.plans.first is None or not turn.plans.first.review:
        return False
    return last is None or not _only_wrote(last)


def _only_wrote(step: StepState) -> bool:
    """Whether its result is the files that it made. Made to fill in a format from that, the model invents values."""
    artifacts = step.outcome.artifacts
    return bool(artifacts) and all(name in step.outcome.output for name in artifacts)


def _is_look(step: StepState) -> bool:
    """Only a look has the Planner see its result, and is then followed by the request itself."""
    for later in step.dependents:
        if later.node.task == "{input}" and any(link.kind == "interactive" for link in later.node.links):
            return True
    return False


def _is_sample(step: StepState) -> bool:
    return _is_look(step) and any(map(is_table, FILE_NAME.findall(step.node.task)))
