"""Plans, code and results as rich renderables. All outside text passes through `plain`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Group, RenderableType
from rich.style import Style
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from orchestrator.core.change_lines import change_lines
from orchestrator.core.events import Outcome, Usage
from orchestrator.core.offers import explanation, headline
from orchestrator.core.result import Result, StepResult
from orchestrator.text import counted, dollars, harmless, last_line, one_line, some

_STEPS_ON_SCREEN = 12
MOST_LINES = 12  # of folded code

_EDGES = {"sequential": "after", "interactive": "after seeing"}
_STATUS_STYLES = {"done": "green", "running": "cyan", "failed": "red", "interrupted": "yellow", "cancelled": "yellow"}
_CHECK_STYLES = {"confirmed": "bold green", "disputed": "bold red", "unchecked": "bold yellow"}
_STOP_STYLES = {"Completed": "green", "TaskFailure": "red", "SecurityRisks": "red"}


def plain(text: str, style: str = "") -> Text:
    return Text(harmless(text), style)


def plan_tree(steps: Sequence[StepResult], *, most: int = _STEPS_ON_SCREEN) -> Tree:
    tree = Tree(Text("Plan", "bold"), guide_style="dim")
    _add_steps(tree, steps, most)
    return tree


def _add_steps(tree: Tree, steps: Sequence[StepResult], most: int) -> None:
    active = next((index for index, step in enumerate(steps) if step.status in ("running", "pending")), len(steps))
    first = max(0, min(active - 2, len(steps) - most))
    if first:
        tree.add(Text(counted(first, "earlier step"), "dim"))
    for step in steps[first : first + most]:
        branch = tree.add(_step_line(step))
        _add_steps(branch, step.steps or (), most)
        for item in (step.checklist or ())[:most]:
            branch.add(_line(item.status, "-", one_line(item.task, 100)))
        children = step.children or ()
        shown = sorted(children, key=lambda child: child.status not in ("running", "failed"))[: most // 2]
        for child in sorted(shown, key=lambda child: child.work_index):
            twig = branch.add(_line(child.status, f"[{child.work_index}]", one_line(child.result or child.item, 60)))
            if child.status != "done":
                _add_steps(twig, child.steps or (), most // 2)
        if len(children) > len(shown):
            done = sum(child.status == "done" for child in children)
            branch.add(Text(f"{done:,} of {len(children):,} done", "dim"))
    if first + most < len(steps):
        tree.add(Text(counted(len(steps) - first - most, "more step"), "dim"))


def plan_graph(steps: Sequence[StepResult]) -> RenderableType:
    """For review: each task in full, under the last step that it needs, with its edges in words."""
    root = Tree(Text("Plan", "bold"), guide_style="dim")
    branches: dict[int, Tree] = {}
    for step in steps:
        edges = [
            f"{'for each in' if link.key == step.forks_over else _EDGES[link.kind]} {link.id}" for link in step.links
        ]
        name = f"{'+'.join(map(str, step.merged_from))} {step.send_to}: "
        remarks = ", ".join(edges if step.status == "pending" else [step.status])
        label = Text.assemble(plain(name, "bold"), plain(step.label), plain(f" ({remarks})" if remarks else "", "dim"))
        parent = branches.get(max((link.key for link in step.links), default=0), root)
        branches[step.key] = (parent if len(steps) <= _STEPS_ON_SCREEN else root).add(label)
        _add_steps(branches[step.key], step.steps or (), _STEPS_ON_SCREEN)
    return root


def _step_line(step: StepResult) -> Text:
    return _line(step.status, f"{'+'.join(map(str, step.merged_from))} {step.send_to}:", one_line(step.label, 140))


def _line(status: str, name: str, detail: str) -> Text:
    return Text.assemble((f"{status:<7} ", _STATUS_STYLES.get(status, "dim")), plain(name, "bold"), " ", plain(detail))


def code(text: str, kind: str = "python", *, is_folded: bool = False) -> RenderableType:
    language = kind.removesuffix(" look")
    if language not in ("python", "bash", "sql"):
        language = "text"
    lit = Syntax("", language, theme="ansi_dark", background_color="default").highlight(harmless(text))
    lit.rstrip()
    lines = list(lit.split("\n", allow_blank=True))
    if is_folded and len(lines) > MOST_LINES + 3:
        lines[MOST_LINES:] = [Text(f"... {len(lines) - MOST_LINES} more lines, which /code shows", "dim")]
    return Text("\n").join(Text("  ") + line for line in lines)


def action(worker: str, kind: str, text: str, outcome: Outcome | None, *, is_folded: bool = False) -> RenderableType:
    verb = "looked" if kind.endswith(" look") else "ran"
    parts = [plain(f"{worker} {verb}", "dim"), code(text, kind, is_folded=is_folded)]
    if outcome and outcome.error:
        parts.append(plain(f"  {one_line(last_line(outcome.error), 300)}", "red"))
    return Group(*parts)


def link(path: Path) -> Text:
    return Text(harmless(str(path)), Style(link=path.as_uri()))


def footer(result: Result, seconds: float | None, session: Usage | None = None) -> Iterator[Text]:
    if result.how:
        yield Text.assemble((result.check, _CHECK_STYLES[result.check]), " ", plain("\n".join(result.how), "dim"))
    for line in change_lines(result.changes) if result.changes else ():
        yield plain(line, "cyan")
    for path in result.artifacts[:50]:
        yield Text.assemble(("Wrote ", "dim"), link(path))
    if len(result.artifacts) > 50:
        yield Text(f"and {counted(len(result.artifacts) - 50, 'more file')}", "dim")
    for warning in result.warnings:
        yield plain(f"! {warning}", "yellow")
    yield from _readings(result)
    total = (
        f" | {dollars(session.cost or 0)} this session"
        if session and session.cost not in (None, result.usage.cost)
        else ""
    )
    figures = f" | {spending(result.usage, seconds)}{total}"
    yield Text.assemble((result.stop, _STOP_STYLES.get(result.stop, "yellow")), (figures, "dim"))


def _readings(result: Result) -> Iterator[Text]:
    if not result.readings:
        return
    yield Text("Other readings:", "bold")
    for number, reading in enumerate(result.readings, 1):
        yield Text.assemble((f"  {number}. ", "bold"), plain(headline(result, reading)))
        yield plain(f"     {explanation(reading)}", "dim")
        for warning in reading.warnings:
            yield plain(f"     ! {warning}", "yellow")
    yield plain(f'Take one with /pick N in the chat, or: orchestrator run --session {result.session} "/pick N"', "dim")


def spending(usage: Usage, seconds: float | None) -> str:
    figures = [counted(usage.calls, "model call")]
    if usage.calls:
        figures.append(
            f"{usage.prompt_tokens:,} tokens in ({usage.cached_tokens:,} cached), {usage.completion_tokens:,} out"
        )
    if usage.cost is not None:
        figures.append(dollars(usage.cost))
    return " | ".join(figures if seconds is None else [*figures, f"{seconds:.1f} s"])


def catalogue(found: Mapping[str, Any]) -> RenderableType:
    """From the JSON that `data` prints."""
    parts: list[RenderableType] = []
    for table in found["tables"]:
        place = f"{table['source']}, {table['part']}" if "part" in table else table["source"]
        parts.append(
            Text.assemble(plain(table["name"], "bold"), plain(f"  {counted(table['rows'], 'row')} in {place}"))
        )
        if "description" in table:
            parts.append(plain(f"  {one_line(table['description'], 500)}"))
        grid = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
        for column in table["columns"]:
            facts = [f"{column['distinct']:,} distinct"]
            if "range" in column:
                facts = ["{} to {}".format(*column["range"])]
            elif "values" in column:
                facts = [one_line(", ".join(map(str, column["values"])), 300)]
            if "scale" in column:
                facts.append(column["scale"])
            if column["missing"]:
                facts.append(f"{column['missing']:,} missing")
            if "private" in column:
                facts.append("private")
            if "sql" in column:
                facts.append(f"= {one_line(column['sql'], 300)}")
            if "description" in column:
                facts.append(one_line(column["description"], 500))
            grid.add_row(plain(one_line(column["name"], 40)), Text(column["type"], "dim"), plain("; ".join(facts)))
        if "files" in table:
            names = some([file["name"] for file in table["files"]])
            parts.append(plain(f"  It combines {names}", "dim"))
        parts += [grid, *(plain(f"  ! {note}", "yellow") for note in table["notes"]), ""]
    sections = {
        "Joins": [" = ".join(join) for join in found["joins"]],
        "Documents": [document["source"] for document in found["documents"]],
        "Not read": [f"{file['source']}: {file['why']}" for file in found["unread"]],
        "Withheld": [f"{each['source']}: {each['why']}" for each in found["withheld"]],
    }
    for title, lines in sections.items():
        if lines:
            parts += [Text(title, "bold"), *(plain(f"  {one_line(line, 400)}") for line in lines), ""]
    return Group(*parts[:-1])


def scores(groups: Iterable[tuple[str, dict[str, float]]]) -> Table:
    table = Table("Group", box=None, pad_edge=False)
    for heading in ("Passed", "Accuracy", "Calls a case", "Tokens a case", "Seconds a case"):
        table.add_column(heading, justify="right")
    for name, row in groups:
        calls, tokens, seconds = (row[key] / max(row["cases"], 1) for key in ("calls", "tokens", "seconds"))
        passed = f"{row['passed']}/{row['cases']}"
        table.add_row(plain(name), passed, f"{row['accuracy']:.0%}", f"{calls:.1f}", f"{tokens:,.0f}", f"{seconds:.1f}")
    return table
