"""What a turn came to, in the shape that `--json` prints."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.core.answer import Part, parts_of
from orchestrator.core.events import Changes, Check, Item, Job, Outcome, Pick, ResultTable, TurnEnded, Usage
from orchestrator.core.graph import UNSUCCESSFUL, Child, Status, StepState
from orchestrator.core.mentions import outside_workspace
from orchestrator.core.plan import QUESTIONS, USER, Link, Step, Stop, fill
from orchestrator.core.privacy import ending_for_user, has_private, turn_for_user
from orchestrator.core.readings import offered_by
from orchestrator.core.state import Turn
from orchestrator.core.task_words import task_of
from orchestrator.core.typed_results import as_json
from orchestrator.text import last_line, one_line

_FOR_DRAWING = ("key", "links", "forks_over", "is_passed_over", "label")
_STOPPED = ("interrupted", "cancelled")
MOST_ROWS = 1000  # of a table in a result
NOTHING_RAN = "Nothing ran: this answer comes from the model alone."


@dataclass(frozen=True, slots=True)
class ChildResult:
    work_index: int
    status: Status
    result: str
    item: str
    data: Any = None
    steps: tuple["StepResult", ...] | None = None  # those of the team or workflow that did it


@dataclass(frozen=True, slots=True)
class StepResult:
    id: int
    task: str
    send_to: str
    merged_from: tuple[int, ...]
    status: Status
    result: str
    children: tuple[ChildResult, ...] | None = None
    checklist: tuple[Item, ...] | None = None
    data: Any = None  # its typed result. For a fork, a list of its children's
    steps: tuple["StepResult", ...] | None = None  # those of the team or workflow that did it
    # For drawing the plan, and not part of the JSON:
    key: int = 0  # as in the `job` of an event
    links: tuple[Link, ...] = ()  # to its prerequisites
    forks_over: int | None = None  # the key of the step whose list it forks over
    is_passed_over: bool = False  # skipped by a condition, which `result` names
    label: str = ""  # its task, with values or words in place of the placeholders


@dataclass(frozen=True, slots=True)
class ReadingResult:
    """Another way to read the question or a file. `message` is what the answer would be."""

    task: str  # of the step that offers it
    message: str
    difference: str
    how: tuple[str, ...]
    tables: tuple[dict[str, Any], ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Result:
    """The outcome of one turn. `stop` is its reason code, and `message` the answer or the question."""

    type: ClassVar[str] = "Result"  # tells it from the events of a stream

    session: str
    stop: Stop
    message: str
    init_plan: tuple[Step, ...] = ()
    plan: tuple[StepResult, ...] = ()
    plan_reasoning: str = ""
    warnings: tuple[str, ...] = ()
    artifacts: tuple[Path, ...] = ()
    usage: Usage = field(default_factory=Usage)
    tables: tuple[dict[str, Any], ...] = ()  # each with `columns`, `rows` and `total_rows`; the final one last
    check: Check = "unchecked"
    how: tuple[str, ...] = ()
    readings: tuple[ReadingResult, ...] = ()  # likeliest first
    data: Any = None  # the last step's typed result, or the answer in the shape that was asked for
    changes: Changes | None = None  # of a rerun
    parts: tuple[Part, ...] = field(default=(), compare=False, repr=False)  # for display, and not part of the JSON
    _safe: "Result | None" = field(default=None, compare=False, repr=False)

    @property
    def for_models(self) -> "Result":
        """Without what came from private columns."""
        return self._safe or self

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values."""
        data = asdict(replace(self, parts=(), _safe=None, data=None), dict_factory=_plain)
        data["data"] = None if self.data is None else as_json(self.data)
        del data["parts"]
        data["usage"] = asdict(self.usage)
        data["artifacts"] = [str(path) for path in self.artifacts]
        _finish_steps(data["plan"])
        for figure in data.get("changes", {}).get("figures", ()):
            del figure["is_code"]
        return data


def _finish_steps(steps: list[dict[str, Any]]) -> None:
    """Each has `data`, and nothing that is only for drawing."""
    for step in steps:
        step.setdefault("data", None)
        for key in _FOR_DRAWING:
            step.pop(key, None)
        for part in (step, *step.get("children", ())):
            _finish_steps(part.get("steps", []))


def _plain(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With lists for tuples, and without the keys that have no value."""
    data = {}
    for key, value in pairs:
        if isinstance(value, tuple):
            data[key] = list(value)
        elif value is not None:
            data[key] = value
    return data


def result_of(turn: Turn, session: str, files: Path, ending: TurnEnded | None = None) -> Result:
    """For the user."""
    ending = ending or turn.ending or TurnEnded("Interrupted", "This turn did not finish.")
    safe = _result_of(turn, session, files, ending)
    if not has_private(turn):
        return safe
    ending = ending_for_user(turn, ending, _outcomes(_whole_basis(turn)))
    return replace(_result_of(turn_for_user(turn), session, files, ending), _safe=safe)


def _result_of(turn: Turn, session: str, files: Path, ending: TurnEnded) -> Result:
    outcomes = _outcomes(_whole_basis(turn))
    tables = _tables_of(_whole_basis(turn))
    how: list[str] = []
    for outcome in outcomes:
        how += outcome.how
    return Result(
        session=session,
        stop=ending.stop,
        message=ending.message,
        init_plan=turn.init_plan,
        plan=steps_of(turn, ending),
        plan_reasoning=turn.plans.reasoning,
        warnings=ending.warnings,
        artifacts=tuple(files / name for name in turn.artifacts if (files / name).is_file()),
        usage=turn.spending.usage,
        tables=tuple(_as_json(table) for table in tables),
        check=_check(turn, ending),
        how=tuple(dict.fromkeys(how)),
        readings=tuple(_reading_result(pick) for pick in picks_of(turn)),
        data=_data_of(turn, ending),
        changes=ending.changes,
        parts=parts_of(turn, ending, tables[-1] if tables else None),
    )


def _data_of(turn: Turn, ending: TurnEnded) -> Any:
    if turn.opening.output is not None or ending.stop != "Completed":
        return ending.data
    steps = basis_of(turn)
    return steps[-1].outcome.data if steps else None


def picks_of(turn: Turn) -> list[Pick]:
    """What the user may pick, in the order of the result's `readings`."""
    return offered_by(turn, basis_of(turn))


def _reading_result(pick: Pick) -> ReadingResult:
    reading = pick.reading
    tables = (_as_json(reading.table),)
    return ReadingResult(pick.task, reading.output, reading.difference, reading.how, tables, reading.warnings)


def _tables_of(steps: list[StepState]) -> list[ResultTable]:
    """A step that drew or saved a table carries it on, which makes no second one."""
    outcomes = []
    for step in steps:
        outcomes += [*(child.outcome for child in step.children or ()), step.outcome]
    tables: list[ResultTable] = []
    for outcome in outcomes:
        if outcome.table and not (outcome.artifacts and outcome.table in tables):
            tables.append(outcome.table)
    return tables


def _as_json(table: ResultTable) -> dict[str, Any]:
    rows = [list(row) for row in table.rows[:MOST_ROWS]]
    return {"columns": list(table.columns), "rows": rows, "total_rows": table.total_rows}


def basis_of(turn: Turn) -> list[StepState]:
    """The finished steps that the answer rests on: those of the latest plan, and all that they built on."""
    plan, steps = turn.plans.latest, turn.graph.steps
    if plan is None:
        return []
    waiting = [node.key for node in plan.plan] + list(plan.kept)
    found: set[int] = set()
    while waiting:
        key = waiting.pop()
        if key in found or key not in steps:
            continue
        found.add(key)
        step = steps[key]
        waiting += [link.key for link in step.node.links]
        if step.outcome.steps:  # it handed over to fixed steps, which are its dependents
            waiting += [later.node.key for later in step.dependents]
    return [step for step in turn.graph.work() if step.node.key in found and step.status == "done"]


def _whole_basis(turn: Turn) -> list[StepState]:
    """With the steps that a team's or a workflow's answer rests on, in place of its own step."""
    steps = []
    for step in basis_of(turn):
        indexes = [None] if step.children is None else range(len(step.children))
        inner = [turn.inner_turn(Job(step.node.key, index)) for index in indexes]
        for each in inner:
            if each and each.ending and each.ending.stop == "Completed":
                steps += _whole_basis(each)
        if not any(inner):
            steps.append(step)
        elif step.children is not None:
            steps.append(replace(step, children=None))  # for the table that its elements form
    return steps


def _outcomes(steps: list[StepState]) -> list[Outcome]:
    """For a forked step, those of its children."""
    outcomes = []
    for step in steps:
        if step.children is None:
            outcomes.append(step.outcome)
        else:
            outcomes += [child.outcome for child in step.children if not child.is_passed_over]
    return outcomes


def _check(turn: Turn, ending: TurnEnded) -> Check:
    """One disputed step taints the answer. To be confirmed, all that it ends with must be."""
    steps = basis_of(turn)
    if any(outcome.check == "disputed" for outcome in _outcomes(steps)):
        return "disputed"
    if ending.stop != "Completed" or ending.ungrounded:
        return "unchecked"
    needed: set[int] = set()
    for step in steps:
        needed.update(link.key for link in step.node.links)
    final = _outcomes([step for step in steps if step.node.key not in needed])
    if final and all(outcome.check == "confirmed" for outcome in final):
        return "confirmed"
    return "unchecked"


def steps_of(turn: Turn, ending: TurnEnded | None, asked: str = "") -> tuple[StepResult, ...]:
    """The plan as it stands, or as `ending` leaves it.

    `asked` is the label of the step that a team was given. Its request also holds earlier results, for a model to read.
    """
    asked = asked or turn.request
    steps = (_step_result(step, turn, ending, asked) for step in turn.graph.steps.values())
    return tuple(_with_inner(step, turn, ending, asked) for step in steps)


def _step_result(step: StepState, turn: Turn, ending: TurnEnded | None, asked: str) -> StepResult:
    node = step.node
    status = _final_status(step.status, ending)
    text = step.outcome.text
    if node.send_to == USER and step.status == "pending" and ending and ending.stop == "Completed":
        status, text = "done", ending.message
    if _is_stopped_fork(step):
        status, text = "interrupted", ""
    children = None
    if node.is_fork:
        children = tuple(_child_result(index, child, ending) for index, child in enumerate(step.children or ()))
    task = fill(node.task, turn.request, None, node.params)
    return StepResult(
        id=node.id,
        task=task,
        send_to=node.send_to,
        merged_from=node.ids,
        status=status,
        result=text,
        children=children,
        checklist=step.checklist,
        data=step.outcome.data,
        is_passed_over=step.is_passed_over,
        key=node.key,
        links=node.links,
        forks_over=node.for_each,
        label=asked if task == turn.request else task_of(node, turn.graph.steps, asked),
    )


def _is_stopped_fork(step: StepState) -> bool:
    """The scheduler has it as failed, since no element gave a result."""
    return step.status == "failed" and any(child.status in _STOPPED for child in step.children or ())


def _child_result(index: int, child: Child, ending: TurnEnded | None) -> ChildResult:
    outcome = child.outcome
    return ChildResult(index, _final_status(child.status, ending), outcome.text, child.item or "", outcome.data)


def _with_inner(step: StepResult, turn: Turn, ending: TurnEnded | None, asked: str) -> StepResult:
    def inside(child: ChildResult | None) -> tuple[StepResult, ...] | None:
        inner = turn.inner_turn(Job(step.key, child.work_index if child else None))
        if inner is None:
            return None
        label = task_of(turn.graph.steps[step.key].node, turn.graph.steps, asked, child.item if child else None)
        return steps_of(inner, inner.ending or ending, label)

    if not turn.inner:
        return step
    if step.children is None:
        return replace(step, steps=inside(None))
    return replace(step, children=tuple(replace(child, steps=inside(child)) for child in step.children))


def _final_status(status: Status, ending: TurnEnded | None) -> Status:
    if ending is None or status not in ("pending", "running") or ending.stop in QUESTIONS:
        return status
    if status == "running":
        return "interrupted" if ending.stop == "Interrupted" else "cancelled"
    return "cancelled" if ending.stop == "Interrupted" else "skipped"


def warnings_for(turn: Turn, ending: TurnEnded) -> tuple[str, ...]:
    warnings = list(turn.warnings)
    for step in turn.graph.work():
        is_in_message = turn.opening.rerun and step.status in UNSUCCESSFUL and not ending.forced
        if not is_in_message:
            warnings += _failures(step, turn)
    if turn.consultation.is_steered and not turn.consultation.reply:
        warnings.append(f"The turn ended before the Planner could act on: {one_line(turn.steers[-1], 200)}")
    if ending.stop != "Completed" and turn.opening.outside and not turn.jobs.steps_started:
        warnings.append(outside_workspace(turn.opening.outside))
    if ending.stop == "Completed" and not (turn.jobs.steps_started or turn.opening.rerun or turn.opening.is_consent):
        warnings.append(NOTHING_RAN)
    return (*ending.warnings, *warnings)


def _failures(step: StepState, turn: Turn) -> list[str]:
    task = one_line(task_of(step.node, turn.graph.steps, turn.request), 60)
    name = f"{step.node.id} ({task})"
    if step.status in UNSUCCESSFUL and not _is_stopped_fork(step):
        verb = "failed" if step.status == "failed" else f"was {step.status}"
        cause = one_line(last_line(step.outcome.error or ""), 300)
        if cause:
            return [f"Step {name} {verb}: {cause}"]
        return [f"Step {name} {verb}."]
    children = step.children or []
    failed = [child for child in children if child.status == "failed"]
    stopped = [child for child in children if child.status in _STOPPED]
    warnings = []
    whose = f"of the {len(children)} elements of step {name}"
    if failed:
        item = one_line(failed[0].item or "", 40)
        cause = one_line(last_line(failed[0].outcome.error or ""), 200)
        warnings.append(f"{len(failed)} {whose} failed. The first was {item}: {cause}")
    if stopped:
        warnings.append(f"{len(stopped)} {whose} did not finish before the turn was stopped.")
    return warnings
