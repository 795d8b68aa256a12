"""Plans, code and results as rich renderables. All outside text passes through `plain`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from rich.console import Group, RenderableType
from rich.style import Style
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from orchestrator.core.events import Usage
from orchestrator.core.result import Result, StepResult
from orchestrator.core.state import Action
from orchestrator.engine.worker import Worker
from orchestrator.models.spec import ModelSpec
from orchestrator.sandbox.policy import LABELS
from orchestrator.text import counted, harmless, last_line, one_line

MOST_ROWS = 12

_STATUS_STYLES = {"done": "green", "running": "cyan", "failed": "red", "interrupted": "yellow", "cancelled": "yellow"}
_STOP_STYLES = {"Completed": "green", "TaskFailure": "red", "SecurityRisks": "red"}


def plain(text: str, style: str = "") -> Text:
    return Text(harmless(text), style)


def plan_tree(steps: Sequence[StepResult], *, most: int = MOST_ROWS) -> Tree:
    tree = Tree(Text("Plan", "bold"), guide_style="dim")
    active = next((index for index, step in enumerate(steps) if step.status in ("running", "pending")), len(steps))
    first = max(0, min(active - 2, len(steps) - most))
    if first:
        tree.add(Text(counted(first, "earlier step"), "dim"))
    for step in steps[first : first + most]:
        branch = tree.add(step_line(step))
        for item in (step.checklist or ())[:most]:
            branch.add(_line(item.status, "-", one_line(item.task, 100)))
        children = step.children or ()
        shown = sorted(children, key=lambda child: child.status not in ("running", "failed"))[: most // 2]
        for child in sorted(shown, key=lambda child: child.work_index):
            branch.add(_line(child.status, f"[{child.work_index}]", one_line(child.result or child.item, 60)))
        if len(children) > len(shown):
            done = sum(child.status == "done" for child in children)
            branch.add(Text(f"{done:,} of {len(children):,} done", "dim"))
    if first + most < len(steps):
        tree.add(Text(counted(len(steps) - first - most, "more step"), "dim"))
    return tree


def step_line(step: StepResult) -> Text:
    return _line(step.status, f"{'+'.join(map(str, step.merged_from))} {step.send_to}:", one_line(step.task, 140))


def _line(status: str, name: str, detail: str) -> Text:
    return Text.assemble((f"{status:<7} ", _STATUS_STYLES.get(status, "dim")), plain(name, "bold"), " ", plain(detail))


def code(text: str, kind: str = "python") -> RenderableType:
    language = kind if kind in ("python", "bash") else "text"
    lit = Syntax("", language, theme="ansi_dark", background_color="default").highlight(harmless(text))
    lit.rstrip()
    return Text("\n").join(Text("  ") + line for line in lit.split("\n", allow_blank=True))


def action(done: Action) -> RenderableType:
    parts = [plain(f"{done.worker} ran", "dim"), code(done.text, done.kind)]
    if done.outcome and done.outcome.error:
        parts.append(plain(f"  {one_line(last_line(done.outcome.error), 300)}", "red"))
    return Group(*parts)


def link(path: Path) -> Text:
    return Text(harmless(str(path)), Style(link=path.as_uri()))


def footer(result: Result, seconds: float | None) -> Iterator[Text]:
    for path in result.artifacts[:50]:
        yield Text.assemble(("Wrote ", "dim"), link(path))
    if len(result.artifacts) > 50:
        yield Text(f"and {counted(len(result.artifacts) - 50, 'more file')}", "dim")
    for warning in result.warnings:
        yield plain(f"! {warning}", "yellow")
    yield Text.assemble(
        (result.stop, _STOP_STYLES.get(result.stop, "yellow")), (f" | {spending(result.usage, seconds)}", "dim")
    )


def spending(usage: Usage, seconds: float | None) -> str:
    figures = [counted(usage.calls, "model call")]
    if usage.calls:
        figures.append(
            f"{usage.prompt_tokens:,} tokens in ({usage.cached_tokens:,} cached), {usage.completion_tokens:,} out"
        )
    return " | ".join(figures if seconds is None else [*figures, f"{seconds:.1f} s"])


def team_rows(
    spec_of: Callable[[str], ModelSpec], roles: Iterable[str], workers: Iterable[Worker], *, approve_all: bool
) -> Iterator[tuple[str, str]]:
    """The part of the banner that says which models are used, and what confines code."""
    models: dict[str, list[str]] = {}
    for role in roles:
        models.setdefault(spec_of(role).label, []).append(role)
    for label, names in models.items():
        yield "Model", label if len(models) == 1 else f"{label}, for {', '.join(names)}"
    confined = [worker for worker in workers if worker.sandbox]
    for kind in dict.fromkeys(worker.sandbox for worker in confined):
        asks = not approve_all and all(worker.approve for worker in confined if worker.sandbox == kind)
        unconfined = f"none: code runs with your rights, {'after you approve it' if asks else 'without asking'}"
        yield "Sandbox", LABELS.get(kind or "", unconfined)
    for worker in confined:
        if grants := [*["the network"] * worker.options.get("network", False), *worker.options.get("writable", ())]:
            yield "Granted", f"{', '.join(grants).replace('{workspace}', 'the workspace')}, to {worker.name}"


def scores(groups: Iterable[tuple[str, dict[str, float]]]) -> Table:
    table = Table("Group", box=None, pad_edge=False)
    for heading in ("Passed", "Accuracy", "Calls a case", "Tokens a case", "Seconds a case"):
        table.add_column(heading, justify="right")
    for name, row in groups:
        calls, tokens, seconds = (row[key] / max(row["cases"], 1) for key in ("calls", "tokens", "seconds"))
        passed = f"{row['passed']}/{row['cases']}"
        table.add_row(plain(name), passed, f"{row['accuracy']:.0%}", f"{calls:.1f}", f"{tokens:,.0f}", f"{seconds:.1f}")
    return table
