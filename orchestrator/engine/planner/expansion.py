"""Between a turn and the short form: what the model may write at this point, and the whole plan that its lines mean."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from orchestrator.core.events import ModelCalled
from orchestrator.core.graph import UNSUCCESSFUL, StepState
from orchestrator.core.mentions import files_missing, files_named, is_named
from orchestrator.core.merging import MOST_STEPS
from orchestrator.core.plan import QUESTIONS, REASONS, USER, Dependency, Reason, Step
from orchestrator.core.schedule import give_up, results_of
from orchestrator.core.state import State
from orchestrator.data.documents import is_document
from orchestrator.data.tables import is_table
from orchestrator.engine.planner import lines
from orchestrator.engine.planner.reader import FinalMessage, Proposal, read_object
from orchestrator.errors import BadReply
from orchestrator.text import FILE_NAME

_MOST_DEPENDED_ON = 20  # of the finished steps, the latest
_MOST_WORDS = 2000  # of a request, in a grammar
_SAMPLE = "Print the first rows of"
_SHARED = ", and the columns that they share"
_WHOLE = "Print the text of"


def is_in_lines(call: ModelCalled) -> bool:
    """Every other form is asked for with a schema."""
    return not call.schema and not call.reply.lstrip().startswith("{")


def first_id(state: State) -> int:
    ended = (step_id for step_id, step in state.turn.graph.by_id.items() if step.status != "pending")
    return max(ended, default=0) + 1


def choices_for(state: State) -> lines.Choices:
    turn, graph = state.turn, state.turn.graph
    ended = [step for step in graph.work() if step.status != "pending"]
    ruled_out: set[Reason] = set() if ended else {"TaskFailure"}
    if ended and (ended[-1].status in UNSUCCESSFUL or _is_sample(ended[-1])):
        ruled_out.add("Completed")  # neither a failure nor a table's first rows can answer a request
    if ended and ended[-1].status == "failed" and not files_missing(turn.request, turn.files):
        ruled_out.add("AdditionalInformation")  # it would pass the error off as something that the user must supply
    if not graph.by_id and turn.files:  # it has yet to look
        if files_named(turn.request, turn.files):
            ruled_out |= {"Completed", *QUESTIONS}
        elif (_coder(state) or any(card.reads for card in state.rules.cards)) and not files_missing(
            turn.request, turn.files
        ):
            ruled_out.add("AdditionalInformation")
        if len(state.turns) > 1 and any(step.outcome.table for step in state.turns[-2].graph.work()):
            ruled_out.add("Clarification")  # the worker that has the last query can make more of a terse follow-up
    if turn.is_steered:
        ruled_out |= {"Completed", "TaskFailure"}  # what was done so far cannot answer what has only now been said
    done = [step_id for step_id, step in graph.by_id.items() if step.status == "done"]
    has_format = turn.first_plan is not None and turn.first_plan.review and not (ended and _only_wrote(ended[-1]))
    return lines.Choices(
        workers=_workers(state),
        first_id=first_id(state),
        done=done[-_MOST_DEPENDED_ON:],
        stops=[stop for stop in REASONS if stop not in ruled_out],
        may_show=bool(ended) and "Completed" not in ruled_out and not has_format,
        files=_files_to_look_at(state) if _coder(state) else [],
        format_words=list(dict.fromkeys(turn.request.split()))[:_MOST_WORDS] if has_format else (),
    )


def _workers(state: State) -> list[str]:
    """By name alone, a small model gives the coder many a question that it would answer far better in SQL."""
    coder, analyst = _coder(state), next((card.name for card in state.rules.cards if card.reads == "tables"), None)
    if not (coder and analyst):
        return list(state.cards)
    others = (name for name in state.cards if name not in (coder, analyst))
    return [f"query by {analyst}", *(f"{kind} by {coder}" for kind in ("chart", "file", lines.PROGRAM)), *others]


def read_lines(state: State, text: str) -> Proposal | FinalMessage:
    """Raises BadReply."""
    turn = state.turn
    if text.startswith(lines.LOOK):
        return _look(state, files_named(text, _files_to_look_at(state)))
    written, shown = lines.expand(text, first_id(state))
    if shown and not written["init_plan"]:
        if not (results := results_of(turn, shown)):
            raise BadReply("Those steps have no result to show.")
        return FinalMessage("Completed", results, "")
    reply = read_object(written, state.cards)
    if isinstance(reply, FinalMessage):
        return replace(reply, message=give_up(turn, reply.message).message) if reply.stop == "TaskFailure" else reply

    steps = [_with_inputs(state, step, reply.steps[:index]) for index, step in enumerate(reply.steps)]
    _check_queries_will_do(state, steps)
    reworded, has_format = "", text.rstrip().endswith(lines.AS_SPECIFIED)
    if _is_one_query(state, steps, shown):
        inputs = tuple(edge for step in steps for edge in step.depends_on if edge.step < steps[0].id)
        steps = [replace(steps[0], task=". ".join(step.task for step in steps), depends_on=inputs)]
        shown = ()
    if turn.is_alone and not turn.rounds and _is_one_job(state, steps, has_format):
        reworded = ". ".join(step.task for step in steps)
        steps, shown = [_in_own_words(state, steps[0])], ()
    shown = tuple(sorted({*shown, *lines.final_steps(steps)}))
    if len(steps) > 1:
        steps.append(Step(steps[-1].id + 1, "Report the results", USER, tuple(map(Dependency, shown))))
    # A plan that was made from results may lead on to more, so the Planner sees how it went.
    return Proposal(tuple(steps), reworded, review=bool(turn.rounds) or has_format, shown=shown)


def _only_wrote(step: StepState) -> bool:
    """Whether its result is the files that it made. Made to fill in a format from that, the model invents values."""
    return bool(step.outcome.artifacts) and all(name in step.outcome.output for name in step.outcome.artifacts)


def _is_sample(step: StepState) -> bool:
    """Whether it is a look at a table. Only a look is followed by the request itself."""
    is_look = any(later.node.task == "{input}" for later in step.dependents)
    return is_look and any(map(is_table, FILE_NAME.findall(step.node.task)))


def _coder(state: State) -> str | None:
    return next((card.name for card in state.rules.cards if card.runs_code), None)


def _files_to_look_at(state: State) -> list[str]:
    """Those that the request or a result names, and that no step has been given yet."""
    turn = state.turn
    done = [step for step in turn.graph.by_id.values() if step.status == "done"]
    tasks = "\n".join(step.node.task for step in done)
    named = files_named("\n".join([turn.request, *(step.outcome.output[:2000] for step in done)]), turn.known_files)
    return [name for name in named if not is_named(name, tasks) and "{" not in name]


def _look(state: State, files: Sequence[str]) -> Proposal | FinalMessage:
    if not (files and (coder := _coder(state))):
        raise BadReply("Name files of the workspace that you have not seen yet, or give a plan.")
    tables, texts = [name for name in files if is_table(name)], [name for name in files if not is_table(name)]
    tasks = [f"{_WHOLE} {name}" for name in texts]
    if tables:
        tasks.insert(0, f"{_SAMPLE} {' and '.join(tables)}{_SHARED if len(tables) > 1 else ''}")
    look = Step(first_id(state), ", then ".join(tasks), coder)
    work = Step(look.id + 1, "{input}", coder, (Dependency(look.id, "interactive"),))
    return Proposal((look, work), "")


def _check_queries_will_do(state: State, steps: Sequence[Step]) -> None:
    """A query would guess at the rule that the user pointed to, and cannot write the file that they asked for."""
    turn, analyst = state.turn, steps[0].send_to
    if turn.rounds or any(state.cards[step.send_to].reads != "tables" for step in steps):
        return
    reader = next((card.name for card in state.rules.cards if card.reads == "documents"), None)
    tables = {table.source for table in turn.catalogue.tables}
    documents = [name for name in turn.files if is_document(name) and name not in tables]
    named = files_named(turn.request, documents)
    if not turn.complaints:  # a word may only resemble a file's name, so this is said once
        named += (name for name in documents if is_named(PurePosixPath(name).stem, turn.request))
    if reader and named:
        raise BadReply(f"{analyst} cannot read {named[0]}. First have {reader} find what counts as that, by its name.")
    absent = [name for name, nearest in files_missing(turn.request, turn.files).items() if not nearest]
    if absent and _coder(state) and not turn.complaints:
        raise BadReply(
            f"There is no {absent[0]} yet, and {analyst} cannot save files. If one is wanted, use {_coder(state)}."
        )


def _is_one_query(state: State, steps: Sequence[Step], shown: Sequence[int]) -> bool:
    """Questions about the tables that all lead to one result. One query does that better than several."""
    is_chain = [*shown] == lines.final_steps(steps) == [steps[-1].id] and all(step.for_each is None for step in steps)
    return is_chain and len({step.send_to for step in steps}) == 1 and state.cards[steps[0].send_to].reads == "tables"


def _is_one_job(state: State, steps: Sequence[Step], has_format: bool) -> bool:
    """One step, or more steps of one worker than can be merged, which would cut a single job in two."""
    is_plain = all(step.for_each is None and "interactive" not in step.prerequisites().values() for step in steps)
    first, workers = state.cards[steps[0].send_to], {state.cards[step.send_to] for step in steps}
    if has_format and first.runs_code:  # the Planner words that answer itself, which leaves a writer nothing to do
        return is_plain and all(worker is first or worker.writes for worker in workers)
    if first.reads:
        return is_plain and len(steps) == 1
    return is_plain and workers == {first} and not first.single_call and not 1 < len(steps) <= MOST_STEPS


def _in_own_words(state: State, step: Step) -> Step:
    """With nothing to resolve or to split, rewording a request only loses detail. The files that it picked are kept."""
    turn = state.turn
    picked = [] if files_named(turn.request, turn.files) else files_named(step.task, turn.files)
    hint = f" (see {', '.join(picked)})" if picked and state.cards[step.send_to].runs_code else ""
    return replace(step, task=f"{{input}}{hint}")


def _with_inputs(state: State, step: Step, earlier: Sequence[Step]) -> Step:
    """A writer makes up what it is not given, and a worker that takes a single call may see nothing but its task."""
    if state.cards[step.send_to].writes and not step.prerequisites():
        if sources := [Dependency(other.id) for other in earlier if not state.cards[other.send_to].writes]:
            return replace(step, depends_on=tuple(sources))
        if _coder(state) and (files := files_named(step.task, state.turn.files)):
            raise BadReply(f"{step.send_to} cannot open files. First have {_coder(state)} print {files[0]}.")
    if not state.cards[step.send_to].single_call or state.cards[step.send_to].reads:
        return step
    if step.for_each is not None:
        return step if "{item}" in step.task else replace(step, task=f"{step.task}: {{item}}")
    return replace(step, task="\n".join([step.task, *(f"{{result:{edge.step}}}" for edge in step.depends_on)]))
