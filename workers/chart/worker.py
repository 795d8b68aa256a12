"""A worker that presents another step's table, as a chart or as a spreadsheet. No generated program runs."""

import asyncio
import itertools
import json
import os
from dataclasses import replace
from pathlib import PurePath

from orchestrator.plugin import (
    BadReply,
    Folders,
    Message,
    OrchestratorError,
    Outcome,
    ResultTable,
    StepContext,
    StepError,
    Worker,
    all_rows,
    as_csv,
    as_workbook,
    counted,
    in_sentence,
    json_in,
    one_line,
)
from orchestrator.workers.chart.drawing import CannotDraw, draw, load
from orchestrator.workers.chart.lines import LineForm
from orchestrator.workers.chart.orders import (
    Order,
    chart_of,
    checked,
    file_name_of,
    holds_numbers,
    subject_of,
)

_NO_TABLE = "There is no table to draw or save. First get the rows with a query, and make this step depend on that one."
_NAMES = {"scatter": "scatter plot", "histogram": "histogram"}


class ChartWorker(Worker):
    description = "Draws a query step's table as a chart, or saves it as .csv or .xlsx."
    language = "chart"
    presents = True
    single_call = True
    repeatable = True
    acts = True
    supports_dry_run = True

    async def prepare(self, folders: Folders) -> None:
        await asyncio.to_thread(load)

    async def run(self, step: StepContext) -> Outcome:
        given = _given(step)
        if given is None or given.table is None:
            return _no_table(step)
        order = await _ask(step, given.table, {file for source in given.sources for file in source.files})
        return await self.redo(step, "chart", json.dumps(order, ensure_ascii=False))

    async def redo(self, step: StepContext, kind: str, text: str) -> Outcome:
        return await step.act("chart", text, lambda: step.in_time(_present(step, text)))


def _given(step: StepContext) -> Outcome | None:
    outcomes = [outcome for _, outcome in step.table_outcomes.values()]
    return outcomes[-1] if outcomes else None


def _no_table(step: StepContext) -> Outcome:
    if step.has_private_table:
        return Outcome(error=f"The rows rest on a private column, so nothing was made. {step.how_to_save_private()}")
    return Outcome(error=_NO_TABLE)


async def _ask(step: StepContext, table: ResultTable, inputs: set[str]) -> Order:
    """A reply that does not fit the table is sent back. JSON is understood whichever form was asked for."""
    form = LineForm(table, f"{step.task}\n{step.request}", {PurePath(path).name for path in inputs})
    if step.model_profile.follows_grammar:
        step.notes = ""  # they would take longer to read than all the rest, and bear on the query instead
        system, grammar = step.render("chart/line"), form.grammar
        prompt = step.render("chart/line_task", columns=form.columns)
    else:
        system, grammar = step.render("chart/system"), ""
        numbers = [holds_numbers(table, index) for index in range(len(table.columns))]
        prompt = step.render("chart/task", table=table, numbers=numbers)
    conversation = [Message("user", prompt)]
    complaint = ""
    for _ in range(step.attempts):
        text = await step.ask(system, conversation, grammar=grammar, vary=bool(complaint))
        try:
            is_line = grammar and not text.lstrip().startswith(("{", "```"))
            return checked(form.read(text) if is_line else json_in(text, ("kind",)), table)
        except BadReply as error:
            complaint = str(error)
        conversation += [Message("assistant", text), Message("user", step.render("complaint", complaint=complaint))]
    raise StepError(f"The model gave no usable reply in {step.attempts} attempts. The last: {complaint}")


async def _present(step: StepContext, text: str) -> Outcome:
    """The outcome carries on the table and its evidence, so that the answer and a follow-up still have them."""
    given = _given(step)
    if given is None or given.table is None:
        return _no_table(step)
    try:
        order = checked(json_in(text), given.table)
        make = _save if order["kind"] == "file" else _draw
        made = await make(step, order, given.table)
    except (BadReply, CannotDraw, OrchestratorError) as error:
        return Outcome(error=str(error))
    warnings = [*given.warnings, *made.warnings]
    if order["kind"] == "file":
        warnings += step.private_left_out(given.table, made.artifacts)
    if len(step.table_outcomes) > 1:
        task, _ = list(step.table_outcomes.values())[-1]
        warnings.append(f'Of the tables that the step was given, it used only that of "{one_line(task, 60)}".')
    is_changed = bool(made.warnings) and given.check == "confirmed"
    return replace(
        made,
        table=given.table,
        sources=given.sources,
        stamps=given.stamps,
        how=given.how,
        check="unchecked" if is_changed else given.check,
        warnings=tuple(warnings),
    )


async def _draw(step: StepContext, order: Order, table: ResultTable) -> Outcome:
    if not table.rows:
        return Outcome("No rows match, so there is nothing to draw.")
    chart = chart_of(order, table)
    drawn = await asyncio.to_thread(lambda: draw(chart, all_rows(table, step.folders.session)))
    name = step.save(_unused(step, file_name_of(order, table)), drawn.png)
    kind = _NAMES.get(chart.kind, f"{chart.kind} chart")
    subject = in_sentence(subject_of(chart.kind, chart.x, chart.y, chart.series))
    said = f"Drew {name}, a {kind} of {subject}, from {counted(table.total_rows, 'row')}."
    return Outcome(" ".join([said, *drawn.notes]), artifacts=(name,), warnings=drawn.notes)


async def _save(step: StepContext, order: Order, table: ResultTable) -> Outcome:
    name = file_name_of(order, table)
    if name.lower().endswith(".csv"):
        text = await asyncio.to_thread(as_csv, table, step.folders.session)
        data = text.encode(errors="replace")
    else:
        data = await asyncio.to_thread(as_workbook, table, step.folders.session)
    name = step.save(name if "name" in order else _unused(step, name), data)
    size = f"{counted(table.total_rows, 'row')} and {counted(len(table.columns), 'column')}"
    return Outcome(f"Saved {name}, with {size}.", artifacts=(name,))


def _unused(step: StepContext, name: str) -> str:
    """No chart, and no file whose name code made up, replaces an earlier file."""
    path = PurePath(name)
    numbered = (f"{path.stem}-{number}{path.suffix}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if not os.path.lexists(step.folders.files / each))
