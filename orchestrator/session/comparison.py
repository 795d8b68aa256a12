"""Compare a rerun's turn with the recorded one: its files, its figures, and the new files that it passed over."""

import contextlib
import difflib
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from orchestrator.core.answer import cell_text
from orchestrator.core.events import Outcome, ResultTable
from orchestrator.core.events.changes import Changes, FigureChange, FileChange
from orchestrator.core.graph import StepState
from orchestrator.core.state import Turn
from orchestrator.data.documents import is_document
from orchestrator.data.notes import NOTES
from orchestrator.data.tables import is_table
from orchestrator.text import one_line

MOST_FIGURES = 100
_MOST_LINES = 1000  # of one output that are compared

Pair = tuple[StepState, StepState]  # a step as it was recorded, and as it is now
Difference = tuple[str, Any, Any]  # a label, with the value before and after


def changes_in(pairs: Sequence[Pair], recorded: Turn, files: Sequence[str], workspace: Path) -> Changes:
    """`files` are those of the workspace today."""
    figures = []
    for old, new in pairs:
        codes = _code_headings(old) | _code_headings(new)
        for label, was, now in _step_differences(old, new):
            is_code = any(f", {label}".endswith(f", {heading}") for heading in codes)
            figures.append(FigureChange(new.node.id, label, was, now, is_code))
    before = _versions([old for old, new in pairs if new.is_settled])
    after = _versions([new for _, new in pairs if new.is_settled])
    unread = []
    if before or after:
        unread = [name for name in files if name not in after and _is_new_data(name, recorded, workspace)]
    return Changes(
        files=tuple(_file_changes(before, after)),
        figures=tuple(figures[:MOST_FIGURES]),
        more_figures=len(figures[MOST_FIGURES:]),
        unread=tuple(unread),
    )


def _code_headings(step: StepState) -> set[str]:
    headings: set[str] = set()
    for part in (step, *(step.children or ())):
        table = part.outcome.table
        if table:
            headings.update(table.headings[index] for index in table.code_columns)
    return headings


def _versions(steps: Sequence[StepState]) -> dict[str, dict[str, str]]:
    """For each file that they read, its `date`, `stamp` and `digest`, as far as those were noted."""
    versions: dict[str, dict[str, str]] = {}
    for step in steps:
        for part in (step, *(step.children or ())):
            for name, date in part.outcome.read:
                versions.setdefault(name, {})["date"] = date
            for name, stamp in part.outcome.stamps:
                versions.setdefault(name, {})["stamp"] = stamp
            for name, digest in part.outcome.digests:
                versions.setdefault(name, {})["digest"] = digest
    return versions


def _file_changes(before: dict[str, dict[str, str]], after: dict[str, dict[str, str]]) -> Iterator[FileChange]:
    for name in sorted(before | after):
        if name not in before:
            yield FileChange(name, "added")
        elif name not in after:
            yield FileChange(name, "dropped")
        elif _has_changed(before[name], after[name]):
            yield FileChange(name, "changed")


def _has_changed(before: dict[str, str], after: dict[str, str]) -> bool:
    if "digest" in before and "digest" in after:
        return before["digest"] != after["digest"]
    return any(after.get(kind, mark) != mark for kind, mark in before.items())


def _is_new_data(name: str, recorded: Turn, workspace: Path) -> bool:
    if name == NOTES or name in recorded.files or not (is_table(name) or is_document(name)):
        return False
    if not recorded.opening.more_files:
        return True
    with contextlib.suppress(OSError):  # the recording lists only some of the files
        return (workspace / name).stat().st_ctime > recorded.opening.at
    return False


def _step_differences(old: StepState, new: StepState) -> Iterator[Difference]:
    if new.is_settled and old.status != new.status:
        yield "status", old.status, new.status
    if not old.status == new.status == "done":
        return
    if new.children is None:
        yield from _differences(old.outcome, new.outcome)
        return
    before = {child.item: child.outcome for child in old.children or () if child.status == "done"}
    for child in new.children:
        if child.status != "done":
            continue
        for label, was, now in _differences(before.get(child.item, Outcome()), child.outcome):
            yield ", ".join(filter(None, [one_line(child.item or "", 40), label])), was, now


def _differences(old: Outcome, new: Outcome) -> Iterator[Difference]:
    """Tables are compared without their private columns, since models may be shown the result."""
    if new.table and new.artifacts:  # it carries on the table of an earlier step
        return
    if old.table and new.table:
        shown = list(table_differences(old.table, new.table))
        yield from shown
        if new.table.private and list(table_differences(old.table.for_user, new.table.for_user)) != shown:
            yield "private values", "(not shown)", "(may differ)"
    else:
        yield from _line_differences(old.value, new.value)


def table_differences(old: ResultTable, new: ResultTable) -> Iterator[Difference]:
    """Rows are matched by the columns that name them, so their order does not count."""
    if old.total_rows != new.total_rows:
        yield "number of rows", old.total_rows, new.total_rows
    shared = [name for name in new.columns if name in old.columns]
    keys = [name for name in shared if _names_rows(name, old) and _names_rows(name, new)]
    if old.total_rows == new.total_rows == 1 and _row_names(old, keys) != _row_names(new, keys):
        keys = []  # a single row is the answer, whatever it is called now
    before, after = _by_name(old, keys), _by_name(new, keys)
    are_whole = len(old.rows) == old.total_rows and len(new.rows) == new.total_rows
    headings = dict(zip((*old.columns, *new.columns), (*old.headings, *new.headings), strict=True))
    for row in before | after:
        was, now = before.get(row, {}), after.get(row, {})
        if not (was and now) and not are_whole:  # it may only have moved out of the rows that are kept
            continue
        measures = [name for name in headings if name not in keys]
        if not measures and not (was and now):
            yield "row", row if was else None, row if now else None
        for name in measures:
            if not _are_same(was.get(name), now.get(name)):
                yield ", ".join(filter(None, [row, headings[name]])), was.get(name), now.get(name)
    if not are_whole and old.stored != new.stored:
        yield f"rows after the first {len(new.rows):,}", "(not compared)", "(may differ)"


def _names_rows(name: str, table: ResultTable) -> bool:
    index = table.columns.index(name)
    return index in table.code_columns or any(isinstance(row[index], str | bool) for row in table.rows)


def _row_names(table: ResultTable, keys: Sequence[str]) -> list[str]:
    if not keys:
        return [f"row {number}" if table.total_rows > 1 else "" for number in range(1, len(table.rows) + 1)]
    places = [table.columns.index(name) for name in keys]
    seen: Counter[str] = Counter()
    names = []
    for row in table.rows:
        name = " / ".join(cell_text(row[place]) for place in places)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _by_name(table: ResultTable, keys: Sequence[str]) -> dict[str, dict[str, Any]]:
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
    return dict(zip(_row_names(table, keys), rows, strict=True))


def _are_same(before: Any, after: Any) -> bool:
    """The last digits of a sum depend on the order in which it was added up."""
    if isinstance(before, float) and isinstance(after, float):
        return math.isclose(before, after, rel_tol=1e-12)
    return bool(before == after)


def _line_differences(old: str, new: str) -> Iterator[Difference]:
    before, after = old.splitlines(), new.splitlines()
    matcher = difflib.SequenceMatcher(None, before[:_MOST_LINES], after[:_MOST_LINES])
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if kind == "equal":
            continue
        for was, now in itertools.zip_longest(before[old_start:old_end], after[new_start:new_end]):
            yield "", was and one_line(was, 200), now and one_line(now, 200)
    if before[_MOST_LINES:] != after[_MOST_LINES:]:
        yield f"lines after the first {_MOST_LINES:,}", "(not compared)", "(different)"
