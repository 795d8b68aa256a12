"""From the lines that the model wrote to the whole plan that they mean."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.core.endings import give_up, results_of
from orchestrator.core.events import Lesson
from orchestrator.core.mentions import files_named
from orchestrator.core.merging import MOST_STEPS
from orchestrator.core.plan import USER, Dependency, Step
from orchestrator.core.state import State
from orchestrator.data.tables import is_table
from orchestrator.engine.planner.lines import syntax
from orchestrator.engine.planner.lines.choices import files_to_look_at, first_id
from orchestrator.engine.planner.lines.fields import FIELDS, read_fields
from orchestrator.engine.planner.lines.kinds import (
    FORMATTED,
    OWN_WORDS,
    TEACH,
    absent_files,
    documents_named,
    read_kind,
)
from orchestrator.engine.planner.lines.presenting import with_tables
from orchestrator.engine.planner.lines.roles import roles_in
from orchestrator.engine.planner.protocol import FinalMessage, Proposal
from orchestrator.engine.planner.reader import read_object
from orchestrator.errors import BadReply


def read_lines(state: State, text: str) -> Proposal | FinalMessage:
    """Raises BadReply."""
    if text.startswith((syntax.LOOK, syntax.FOLLOW)):
        return _look(state, files_named(text, files_to_look_at(state)))
    if text.startswith(f"{FIELDS}:"):
        return _proposal(state, [read_fields(state, text, first_id(state))], (), has_format=False)
    has_format = text.startswith(FORMATTED) or text.rstrip().endswith(syntax.AS_SPECIFIED)
    steps = read_kind(state, text, first_id(state))
    if steps and text.strip() == TEACH:
        return Proposal(tuple(steps), "", shown=(steps[0].id,), lesson=Lesson())
    if steps:
        return _proposal(state, steps, _shown_of_kind(state, steps), has_format)
    written, shown = syntax.expand(text)
    if shown and not written["init_plan"]:
        return _show(state, shown)
    reply = read_object(written, state.cards)
    if isinstance(reply, Proposal):
        if _was_all_done(state, reply.steps):
            ending = give_up(state.turn, "The Planner only asked again for what had been done.")
            return FinalMessage("TaskFailure", ending.message, "")
        if text.startswith(syntax.SEVERAL):
            shown = (*shown, *_questions_in(state, reply.steps))
        return _whole_plan(state, reply.steps, shown, has_format)
    if reply.stop == "TaskFailure":
        return replace(reply, message=give_up(state.turn, reply.message).message)
    return reply


def _shown_of_kind(state: State, steps: Sequence[Step]) -> tuple[int, ...]:
    """A rule that was looked up is a part of the answer."""
    return tuple(step.id for step in steps if state.cards[step.send_to].reads == "documents")


def _was_all_done(state: State, steps: Sequence[Step]) -> bool:
    """A small model that has begun to repeat its plans never stops, and each is longer than the last."""
    turn = state.turn
    if turn.plans.rounds < 2 or turn.consultation.is_steered:
        return False
    done = {(step.node.send_to, step.node.task) for step in turn.graph.work() if step.status == "done"}
    return all((step.send_to, step.task) in done for step in steps)


def _questions_in(state: State, steps: Sequence[Step]) -> list[int]:
    """The steps whose answers were asked for, and are not just the stuff of a chart, a file or a fork."""
    used: set[int] = set()
    for step in steps:
        worker = state.cards[step.send_to]
        if step.for_each is not None or worker.presents or worker.runs_code:
            used.update(step.prerequisites())
    return [step.id for step in steps if state.cards[step.send_to].reads and step.id not in used]


def _show(state: State, shown: tuple[int, ...]) -> FinalMessage:
    results = results_of(state.turn, shown)
    if not results:
        raise BadReply("Those steps have no result to show.")
    return FinalMessage("Completed", results, "")


def _look(state: State, files: Sequence[str]) -> Proposal:
    coder = roles_in(state.rules.cards).coder
    if not (files and coder):
        raise BadReply("Name files of the workspace that you have not seen yet, or give a plan.")
    tables = [name for name in files if is_table(name)]
    tasks = []
    if len(tables) == 1:
        tasks.append(f"Print the first rows of {tables[0]}")
    elif tables:
        tasks.append(f"Print the first rows of {' and '.join(tables)}, and the columns that they share")
    tasks += [f"Print the text of {name}" for name in files if not is_table(name)]
    look = Step(first_id(state), ", then ".join(tasks), coder)
    work = Step(look.id + 1, OWN_WORDS, coder, (Dependency(look.id, "interactive"),))
    return Proposal((look, work), "")


def _whole_plan(state: State, written: Sequence[Step], shown: tuple[int, ...], has_format: bool) -> Proposal:
    turn = state.turn
    steps = [_with_inputs(state, step, written[:index]) for index, step in enumerate(written)]
    steps = with_tables(state, steps)
    if not turn.plans.rounds and all(state.cards[step.send_to].reads == "tables" for step in steps):
        _check_needs_no_document(state, analyst=steps[0].send_to)
        _check_needs_no_new_file(state, analyst=steps[0].send_to)

    if _is_one_query(state, steps, shown):
        steps = [_as_one_step(steps)]
        shown = ()
    reworded = ""
    if turn.is_alone and not turn.plans.rounds and _is_one_job(state, steps, has_format):
        reworded = _joined_tasks(steps)
        steps = [_in_own_words(state, steps[0])]
        shown = ()
    return _proposal(state, steps, shown, has_format, reworded)


def _proposal(
    state: State, steps: list[Step], shown: tuple[int, ...], has_format: bool, reworded: str = ""
) -> Proposal:
    shown = tuple(sorted({*shown, *syntax.final_steps(steps)}))
    if len(steps) > 1:
        last_id = max(step.id for step in steps)
        steps = [*steps, Step(last_id + 1, "Report the results", USER, tuple(map(Dependency, shown)))]
    # A plan that was made from results may lead on to more, so the Planner sees how it went.
    return Proposal(tuple(steps), reworded, review=bool(state.turn.plans.rounds) or has_format, shown=shown)


def _check_needs_no_document(state: State, analyst: str) -> None:
    """A query would guess at the rule that the user pointed to."""
    # A word may only resemble a file's name, so that is said once.
    named = documents_named(state, by_stem=not state.turn.consultation.complaints)
    reader = roles_in(state.rules.cards).reader
    if reader and named:
        raise BadReply(f"{analyst} cannot read {named[0]}. First have {reader} find what counts as that, by its name.")


def _check_needs_no_new_file(state: State, analyst: str) -> None:
    """A query cannot write the file that the user asked for."""
    absent = absent_files(state)
    coder = roles_in(state.rules.cards).coder
    if absent and coder and not state.turn.consultation.complaints:
        raise BadReply(f"There is no {absent[0]} yet, and {analyst} cannot save files. If one is wanted, use {coder}.")


def _is_one_query(state: State, steps: Sequence[Step], shown: Sequence[int]) -> bool:
    """Questions about the tables that all lead to one result. One query does that better than several."""
    last = [steps[-1].id]
    if list(shown) != last or syntax.final_steps(steps) != last:
        return False
    worker = steps[0].send_to
    if any(step.for_each is not None or step.send_to != worker for step in steps):
        return False
    return state.cards[worker].reads == "tables"


def _as_one_step(steps: Sequence[Step]) -> Step:
    first = steps[0]
    inputs: list[Dependency] = []
    for step in steps:
        inputs += [edge for edge in step.depends_on if edge.step < first.id]
    return replace(first, task=_joined_tasks(steps), depends_on=tuple(inputs))


def _joined_tasks(steps: Sequence[Step]) -> str:
    return ". ".join(step.task for step in steps)


def _is_one_job(state: State, steps: Sequence[Step], has_format: bool) -> bool:
    """One step, or more steps of one worker than can be merged, which would cut a single job in two."""
    for step in steps:
        if step.for_each is not None or "interactive" in step.prerequisites().values():
            return False
    first = state.cards[steps[0].send_to]
    others = [state.cards[step.send_to] for step in steps if step.send_to != first.name]
    if has_format and first.runs_code:  # the Planner words that answer itself, which leaves a writer nothing to do
        return all(worker.writes for worker in others)
    if first.reads:
        return len(steps) == 1
    if others or first.single_call:
        return False
    return len(steps) == 1 or len(steps) > MOST_STEPS


def _in_own_words(state: State, step: Step) -> Step:
    """With nothing to resolve or to split, rewording a request only loses detail. The files that it picked are kept."""
    turn = state.turn
    task = OWN_WORDS
    picked = files_named(step.task, turn.files)
    if picked and state.cards[step.send_to].runs_code and not files_named(turn.request, turn.files):
        task += f" (see {', '.join(picked)})"
    return replace(step, task=task)


def _with_inputs(state: State, step: Step, earlier: Sequence[Step]) -> Step:
    """A writer makes up what it is not given, so it waits for the steps above it."""
    worker = state.cards[step.send_to]
    if worker.writes and not step.prerequisites():
        sources = [Dependency(other.id) for other in earlier if not state.cards[other.send_to].writes]
        if sources:
            return replace(step, depends_on=tuple(sources))
        coder = roles_in(state.rules.cards).coder
        files = files_named(step.task, state.turn.files)
        if coder and files:
            raise BadReply(f"{step.send_to} cannot open files. First have {coder} print {files[0]}.")
    if worker.single_call and not (worker.reads or worker.presents):
        return replace(step, task=_task_with_inputs(step))
    return step


def _task_with_inputs(step: Step) -> str:
    """A worker that takes a single call may see nothing but its task."""
    if step.for_each is None:
        results = [f"{{result:{edge.step}}}" for edge in step.depends_on]
        return "\n".join([step.task, *results])
    if "{item}" in step.task:
        return step.task
    return f"{step.task}: {{item}}"
