"""A session to run: the Python and SQL that succeeded, as a script or a notebook that does not need Orchestrator."""

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from orchestrator.core.events import ResultTable
from orchestrator.core.graph import StepState
from orchestrator.core.state import Turn
from orchestrator.core.syntax import statements_in
from orchestrator.data.package import sources_for_scripts
from orchestrator.errors import UsageError
from orchestrator.session.export import charts
from orchestrator.session.export.documents import as_prose
from orchestrator.session.export.guards import Guards, warnings_cell
from orchestrator.session.export.results import ResultNames
from orchestrator.session.recipe import RecordedAction, all_actions, recipes
from orchestrator.team.loading import recorded_team
from orchestrator.text import harmless, one_line
from orchestrator.transcript.load import Recording

_COLON = r"\:"  # or SQLAlchemy takes it for a parameter
_SHOW = '''
def _show(value):
    """As a notebook shows a cell's last expression."""
    if value is not None and "<matplotlib." not in repr(value):
        print(value)


def _save_charts():
    pyplot = sys.modules.get("matplotlib.pyplot")
    for number in pyplot.get_fignums() if pyplot else ():
        pyplot.figure(number).savefig(f"chart-{next(_charts)}.png", bbox_inches="tight")
        pyplot.close(number)


_charts = itertools.count(1)
os.environ.setdefault("MPLBACKEND", "Agg")
warnings.filterwarnings("ignore", ".*non-interactive")
'''


_UNPACK = """
import pathlib, sys, tempfile

with tempfile.TemporaryDirectory() as _folder:
    for _name, _source in _SOURCES.items():
        (_path := pathlib.Path(_folder, {package!r}, _name)).parent.mkdir(parents=True, exist_ok=True)
        _path.write_text(_source, encoding="utf-8")
    sys.path.insert(0, _folder)
    {imports}
    sys.path.remove(_folder)"""
_READERS = (
    "from _readers.documents import read_text",
    "from _readers.parts.frames import with_new_files",
    "from _readers.queries import SOURCES, find_results_in, sql",
    "from _readers.servers import PLANS as _plans",
    "from _readers.tables import patch_pandas, read_table",
    "from _readers.withholding import RULES as _rules",
)


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    is_code: bool = False


def script(recording: Recording) -> str:
    cells = list(_cells(recording))
    parts = [
        _comment(_introduction(recording)),
        "import itertools\nimport sys\nimport warnings\n" + _setup(recording, cells),
        _SHOW.strip(),
    ]
    for cell in cells:
        draws = cell.is_code and re.search(r"plt\.|\.(plot|hist|boxplot)\b", cell.text) and "savefig" not in cell.text
        closes = "\nplt.close('all')" if cell.is_code and "plt.savefig" in cell.text else ""
        parts.append(
            _showing_last(cell.text) + ("\n_save_charts()" if draws else closes)
            if cell.is_code
            else _comment(cell.text)
        )
    return "\n\n".join(parts) + "\n"


def notebook(recording: Recording) -> str:
    steps = list(_cells(recording))
    cells: list[dict[str, Any]] = []
    for number, cell in enumerate([Cell(_introduction(recording)), Cell(_setup(recording, steps), True), *steps]):
        source = cell.text if cell.is_code else as_prose(cell.text)
        cells.append({"id": f"cell-{number}", "cell_type": "markdown", "metadata": {}, "source": source})
        if cell.is_code:
            hidden = {"jupyter": {"source_hidden": True}} if number == 1 else {}
            cells[-1] |= {"cell_type": "code", "metadata": hidden, "execution_count": None, "outputs": []}
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    document = {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}, "cells": cells}
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def _introduction(recording: Recording) -> str:
    return (
        f"The code that succeeded in session {recording.id}. It needs pandas, and whatever else it imports.\n"
        "There is no sandbox here: it writes beside your files and can overwrite them, so read it before you run it."
    )


def _cells(recording: Recording) -> Iterator[Cell]:
    guards = Guards(Path(recording.state.config.workspace))
    variables: list[tuple[ResultTable | None, str]] = []  # each query's table, and what the program calls it
    rules: list[dict[str, Any]] = []
    names = ResultNames(recording.state.turns)
    for turn, recipe in recipes(recording.state.turns):
        yield Cell(f"Turn {turn.number}: {turn.opening.message}")
        now = [asdict(rule) for rule in turn.opening.tables if rule.places]
        if recipe and now != rules:
            rules = now
            yield Cell(f"_rules.tables = {rules!r}  # what ORCHESTRATOR.yaml said", is_code=True)
        pick = turn.opening.pick
        if pick and pick.reading.file and recipe:
            setting = f"_rules.read = [*_rules.read, {asdict(pick.reading.file)!r}]"
            yield Cell(f"{setting}  # the file is read so from here on", is_code=True)
        warnings = warnings_cell(turn)
        if warnings:
            yield Cell(warnings, is_code=True)
        for step, by_item in recipe:
            _check_hides_no_code(turn, step)
            guard = guards.cell_before(turn, step, by_item)
            if guard:
                yield Cell(guard, is_code=True)
            code = [action.text for actions in by_item.values() for action in actions if action.kind == "python"]
            if any(rule["private"] for rule in rules):
                is_query = any(action.kind == "sql" for action in all_actions(by_item))
                yield Cell(f"_rules.shows_private = {is_query}  # only queries have private columns", is_code=True)
            if any(action.kind == "chart" for action in all_actions(by_item)):
                code = list(_charts(step, by_item, variables))
            elif step.outcome.table or any(child.outcome.table for child in step.children or ()):
                code = list(_queries(step, by_item))
                _assign(variables, step.node.variable, step.outcome.table)
            yield from (Cell(text, is_code=True) for text in code)
            if not code:
                yield Cell(f"Left out, as it is not Python: {step.node.send_to}, {one_line(step.node.task, 200)}")
            has_variable = bool(code and step.outcome.table)
            yield from (Cell(text, is_code=True) for text in names.after(turn, step, has_variable=has_variable))
            variables += names.tables_of(turn, step)


def _check_hides_no_code(turn: Turn, step: StepState) -> None:
    """A program without it would leave out part of the analysis, and later cells might build on that part."""
    kinds = {action.kind for action in turn.actions if action.job.key == step.node.key}
    if turn.delegated(step.node.key) and kinds & {"python", "sql", "chart"}:
        raise UsageError(
            f"Step {step.node.id} of turn {turn.number} ran queries or code inside {step.node.send_to}, which a "
            "script or a notebook cannot repeat. Export to .yaml to repeat it, or to .html to read its code."
        )


def _assign(variables: list[tuple[ResultTable | None, str]], name: str, table: ResultTable | None) -> None:
    """The name no longer stands for any earlier table."""
    variables[:] = [*(pair for pair in variables if pair[1] != name), (table, name)]


def _charts(
    step: StepState,
    by_item: Mapping[str | None, list[RecordedAction]],
    variables: list[tuple[ResultTable | None, str]],
) -> Iterator[str]:
    """The table goes on under the step's own name too, as it does in the session."""
    outcomes = {child.item: child.outcome for child in step.children or ()} or {None: step.outcome}
    for item, actions in by_item.items():
        names = [name for table, name in variables if table and table == outcomes[item].table]
        if actions and names:
            own = step.node.variable
            _assign(variables, own, outcomes[item].table)
            code = charts.as_code(actions[-1].text, outcomes[item], own)
            yield code if own == names[-1] else f"{own} = {names[-1]}\n{code}"


def _queries(step: StepState, by_item: Mapping[str | None, list[RecordedAction]]) -> Iterator[str]:
    """Each under the name by which later code knows its result."""
    outcomes = {child.item: child.outcome for child in step.children or ()} or {None: step.outcome}
    for item, actions in by_item.items():
        if actions and (table := outcomes[item].table):
            reading = f"sql({actions[-1].text!r})"
            is_read_directly = table.server_query and not outcomes[item].server_plans
            if is_read_directly:
                url = f"os.environ[{outcomes[item].sources[0].url_env!r}]"
                reading = f"pd.read_sql(sqlalchemy.text({table.server_query.replace(':', _COLON)!r}), {url})"
            name = step.node.variable
            code = f"{name} = {reading}.set_axis({list(table.for_user.columns)!r}, axis=1)\n{name}"
            if table.private:
                code = f"{code.removesuffix(name)}display({name})\n{name} = {name}[{list(table.columns)!r}]"
            yield f"import sqlalchemy\n{code}" if is_read_directly else code


def _setup(recording: Recording, cells: list[Cell]) -> str:
    state = recording.state
    code = "\n".join(cell.text for cell in cells if cell.is_code)
    outcomes = [action.outcome for turn in state.turns for action in turn.actions if action.outcome]
    queried = {each.name: each for outcome in outcomes for each in outcome.sources if each.path}
    sources = {name: source.for_reader() for name, source in queried.items()}
    paths = {file for source in queried.values() for file in source.files}
    paths |= {name for outcome in outcomes for name, _ in outcome.read}
    inputs = sorted({name for turn in state.turns for name in turn.files if name in code} | paths)
    parts = ["import os\n\nimport numpy as np\nimport pandas as pd\n\ndisplay = print"]
    if inputs:
        parts.append(
            "# Files are read from the current folder, or if they are not there, from the session's workspace.\n"
            f"if not any(map(os.path.exists, {inputs!r})):\n    os.chdir({state.config.workspace!r})"
        )
    plans = _server_plans(state.turns)
    if sources or plans or re.search(r"read_(table|text|csv|excel)|_rules\.|\bsql\(", code):
        parts.append(_carried("_readers", sources_for_scripts(), _READERS) + "\npatch_pandas()")
        parts.append("find_results_in(globals())")
        unhide = recorded_team(state.config).file.unhide
        parts.append(f"_rules.unhide = {unhide!r}  # other secret columns are left out")
    if sources:
        parts.append(f"SOURCES.update({sources!r})  # for sql(), which needs duckdb and pyarrow")
    for name in [name for name, source in queried.items() if source.places]:
        parts.append(f"SOURCES[{name!r}] = with_new_files(read_table, *SOURCES[{name!r}])")
    if plans:
        parts.append(f"_plans.update({plans!r})  # what sql() fetches, which needs sqlalchemy and the server's driver")
    if charts.CALL in code:
        parts += [_carried("_drawing", charts.sources(), charts.IMPORTS), charts.DRAW]
    if "save_table(" in code:
        parts.append(charts.SAVE)
    for name, entry in recorded_team(state.config).file.workers.items():
        for reference in entry.options.get("functions", ()) if state.cards[name].runs_code else ():
            module = reference.partition(":")[0]
            file = Path(state.config.team_source).parent / (module if module.endswith(".py") else f"{module}.py")
            loader = f"run_path({str(file)!r})" if file.is_file() else f"run_module({module!r})"
            parts.append(f"import runpy\nglobals().update({{k: v for k, v in runpy.{loader}.items() if k[0] != '_'}})")
    return "\n\n".join(parts)


def _server_plans(turns: Sequence[Turn]) -> dict[str, Any]:
    plans = {}
    for turn in turns:
        for action in turn.actions:
            for plan in action.outcome.server_plans if action.outcome else ():
                plans[plan.asked] = asdict(plan)
    return plans


def _carried(package: str, sources: Mapping[str, str], imports: Sequence[str]) -> str:
    """A package of ours inside the program, so that figures and charts come out the same."""
    lines = ["_SOURCES = {"]
    for name, source in sources.items():
        lines.append(f"    {name!r}: (")
        lines += [f"        {line!r}" for line in source.splitlines(keepends=True)]
        lines.append("    ),")
    return "\n".join([*lines, "}", _UNPACK.format(package=package, imports="\n    ".join(imports))])


def _comment(text: str) -> str:
    return "\n".join(f"# {line}".rstrip() for line in harmless(text).splitlines())


def _showing_last(code: str) -> str:
    last = next(reversed(statements_in(code)), None)
    if not isinstance(last, ast.Expr) or last.col_offset or code.rstrip().endswith(";"):
        return code
    expression = ast.get_source_segment(code, last) or ""
    if expression.startswith(("print(", "plt.")):
        return code
    return "\n".join([*code.split("\n")[: last.lineno - 1], f"_show(({expression}))"])
