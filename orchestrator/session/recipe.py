"""What succeeded in a turn, in a form that can be done again."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from orchestrator.core.events import Job
from orchestrator.core.graph import StepState
from orchestrator.core.state import Action, Turn
from orchestrator.core.syntax import statements_in


@dataclass(frozen=True, slots=True)
class RecordedAction:
    kind: str
    text: str
    result: str = ""


Recipe = list[tuple[StepState, dict[str | None, list[RecordedAction]]]]


def recipes(turns: Iterable[Turn]) -> Iterator[tuple[Turn, Recipe]]:
    """For each turn, the steps that were done, in order, with their actions by element (None if they did not fork)."""
    partly_run: dict[str, list[ast.stmt]] = defaultdict(list)  # by worker
    for turn in turns:
        steps: dict[int, tuple[StepState, dict[str | None, list[RecordedAction]]]] = {}
        for job, run in sorted(turn.jobs.finished.items(), key=lambda pair: (pair[1].started, pair[0].key)):
            step, part = turn.graph.steps[job.key], turn.graph.part(job)
            actions = _successes(run.actions, partly_run[run.worker])
            if step.status == part.status == "done" and not step.outcome.steps:
                steps.setdefault(job.key, (step, {}))[1][item_of(turn, job)] = actions
        for key, step in turn.graph.steps.items():
            if step.status == "done" and step.children == []:
                steps[key] = (step, {})
        yield turn, list(steps.values())


def item_of(turn: Turn, job: Job) -> str | None:
    return getattr(turn.graph.part(job), "item", None)


def all_actions(by_item: dict[str | None, list[RecordedAction]]) -> tuple[RecordedAction, ...]:
    return tuple(chain.from_iterable(by_item.values()))


def names_needed(code: str) -> set[str]:
    """Those that it uses before it has bound them."""
    needed: set[str] = set()
    bound: set[str] = set()
    for statement in statements_in(code):
        needed |= _names(statement, ast.Load) - bound
        if isinstance(statement, ast.AugAssign):
            needed |= _names(statement.target, ast.Store) - bound
        bound |= _bound_by(statement)
    return needed


def names_bound(code: str) -> set[str]:
    bound: set[str] = set()
    for statement in statements_in(code):
        bound |= _bound_by(statement)
    return bound


def _successes(actions: list[Action], partly_run: list[ast.stmt]) -> list[RecordedAction]:
    """`partly_run` holds the lines that failed code ran before its error, and is kept up to date."""
    successes = []
    for action in actions:
        if not (action.has_effects and action.outcome):
            continue
        if action.outcome.error is None:
            text = _with_partly_run(action.text, partly_run) if action.kind == "python" else action.text
            successes.append(RecordedAction(action.kind, text, action.outcome.value))
        elif failing := action.outcome.line:
            partly_run += [line for line in statements_in(action.text) if (line.end_lineno or 0) < failing]
    return successes


def _with_partly_run(code: str, partly_run: list[ast.stmt]) -> str:
    """Put first the lines that define or change what `code` takes for granted, and drop those that are now spent."""
    if not partly_run:
        return code
    needed, bound = names_needed(code), names_bound(code)
    kept: list[ast.stmt] = []
    for statement in reversed(partly_run):
        if _bound_by(statement) & needed:
            kept.insert(0, statement)
            needed |= _names(statement, ast.Load)
    partly_run[:] = [line for line in partly_run if line not in kept and not _bound_by(line) & bound]
    return "\n".join([*map(ast.unparse, kept), code])


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name) and isinstance(inner.ctx, use)}


def _bound_by(statement: ast.stmt) -> set[str]:
    """The names that it assigns, imports, defines, assigns into, or calls a method of for its effect."""
    names = _names(statement, ast.Store)
    for node in ast.walk(statement):
        if isinstance(node, ast.alias | ast.FunctionDef | ast.ClassDef):
            names.add((getattr(node, "asname", None) or node.name).partition(".")[0])
        elif isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
            names |= _names(node.value, ast.Load)
        elif (
            isinstance(node, ast.Expr)
            and isinstance(node.value, ast.Call)
            and isinstance(node.value.func, ast.Attribute)
        ):
            names |= _names(node.value.func, ast.Load)
    return names
