"""What succeeded in a turn, in a form that can be done again."""

import ast
import re
from dataclasses import dataclass

from orchestrator.events import Job
from orchestrator.graph import StepState
from orchestrator.state import Action, Turn

_FAILING_LINE = re.compile(r"Line (\d+):")


@dataclass(frozen=True, slots=True)
class Deed:
    kind: str
    text: str


def deeds_of(turn: Turn) -> list[tuple[StepState, dict[str | None, list[Deed]]]]:
    """Each step that was done, in the order of their starts, with its actions by element (None if it did not fork)."""
    steps: dict[int, tuple[StepState, dict[str | None, list[Deed]]]] = {}
    for job, run in sorted(turn.finished.items(), key=lambda pair: (pair[1].started, pair[0].key)):
        step, part = turn.graph.steps[job.key], turn.graph.part(job)
        if step.status == part.status == "done" and not step.outcome.steps:
            steps.setdefault(job.key, (step, {}))[1][item_of(turn, job)] = _successes(run.actions)
    for key, step in turn.graph.steps.items():
        if step.status == "done" and step.children == []:
            steps[key] = (step, {})
    return list(steps.values())


def item_of(turn: Turn, job: Job) -> str | None:
    return getattr(turn.graph.part(job), "item", None)


def _successes(actions: list[Action]) -> list[Deed]:
    deeds = []
    groundwork: list[ast.stmt] = []
    for action in actions:
        if not (action.has_effects and action.outcome):
            continue
        if action.outcome.error is None:
            text = _with_groundwork(action.text, groundwork) if action.kind == "python" else action.text
            deeds.append(Deed(action.kind, text))
        elif failing := _FAILING_LINE.match(action.outcome.error):
            groundwork += [line for line in _statements(action.text) if (line.end_lineno or 0) < int(failing[1])]
    return deeds


def _with_groundwork(code: str, groundwork: list[ast.stmt]) -> str:
    """A failed attempt ran up to its error, and the amended code may use what it had defined. Put that part first."""
    needed: set[str] = set()
    bound: set[str] = set()
    for statement in _statements(code) if groundwork else ():
        needed |= _names(statement, ast.Load) - bound
        bound |= _bound_by(statement)
    kept: list[str] = []
    for statement in reversed(groundwork):
        if _bound_by(statement) & needed:
            kept.insert(0, ast.unparse(statement))
            needed |= _names(statement, ast.Load)
    return "\n".join([*kept, code])


def _statements(code: str) -> list[ast.stmt]:
    try:
        return ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError):
        return []


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name) and isinstance(inner.ctx, use)}


def _bound_by(statement: ast.stmt) -> set[str]:
    """The names that it assigns, imports, defines or assigns into."""
    names = _names(statement, ast.Store)
    for node in ast.walk(statement):
        if isinstance(node, ast.alias | ast.FunctionDef | ast.ClassDef):
            names.add((getattr(node, "asname", None) or node.name).partition(".")[0])
        elif isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
            names |= _names(node.value, ast.Load)
    return names
