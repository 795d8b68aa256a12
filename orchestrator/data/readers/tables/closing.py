"""Rows that close a table or restate its figures, and that no single sum gives away."""

import re

import numpy as np

from . import sums
from .evidence import GOOD, Rows, Totals
from .labels import Label
from .sums import Search

FOOT_ROWS = 8
_COMPARED_ROWS = 1000
_BALANCE = re.compile(
    r"(?:opening|closing|beginning|starting|ending|previous) balance|balance (?:brought|carried|[bc]/f|forward)"
    r"|(?:alter |neuer )?kontostand|(?:anfangs|end|schluss|begin|eind)saldo|saldo (?:anterior|ini[cz]ial|final)"
    r"|(?:ancien|nouveau) solde|solde (?:initial|final|au)|(?:входящий|исходящий) остаток|期[初末]余额|繰越",
    re.IGNORECASE,
)
_PART = re.compile(
    r"\W*(?:(?:of which|thereof|davon|darunter|di cui|de los cuales|waarvan|varav|heraf"
    r"|w tym|в том числе)\b|うち|其中)",
    re.IGNORECASE,
)


def find_counts(rows: Rows, totals: Totals) -> None:
    """A count or an average that hangs under a total, with no name of its own."""
    for row in rows.labelled(Label.STATISTIC, Label.MEAN):
        is_under_total = row > 0 and (rows.labels[row - 1] >= Label.TOTAL or row - 1 in totals.sure)
        if is_under_total and not rows.is_filled[row, 0] and rows.is_filled[row - 1, rows.label_columns[row]]:
            totals.sure.add(row)


def judge(rows: Rows, totals: Totals) -> None:
    _find_sparse_foot(rows, totals)
    _find_further_totals(rows, totals)
    _doubt_last_row(rows, totals)
    _doubt_balances(rows, totals)
    _doubt_parts(rows, totals)


def _find_sparse_foot(rows: Rows, totals: Totals) -> None:
    """As on an invoice: a net amount that adds up the records, then tax and the amount due, with the same blanks."""
    for first in range(max(rows.count - FOOT_ROWS, 2), rows.count - 1):
        is_always_filled = rows.is_filled[:first][-_COMPARED_ROWS:].all(axis=0)
        if first in totals.sure or not (is_always_filled & ~rows.is_filled[first:].any(axis=0)).any():
            continue
        search = Search(lambda found: found.group.start == 0 and found.bits >= GOOD and not found.differing)
        if rows.has_figure[first] and sums.find(rows.figures, [first], totals.sure, search):
            totals.doubted.update(range(first, rows.count))
        return


def _find_further_totals(rows: Rows, totals: Totals) -> None:
    """Labelled rows that follow the total of all records, such as that of a whole account."""
    for row, group in list(totals.groups.items()):
        following = range(row + 1, rows.count)
        if group.start != 0 or group.stop != row or len(following) > FOOT_ROWS:
            continue
        is_labelled_alike = rows.label_columns[row:] == rows.label_columns[row]
        if (rows.labels[row:] >= Label.PHRASE).all() and is_labelled_alike.all():
            totals.sure.update(following)


def _doubt_last_row(rows: Rows, totals: Totals) -> None:
    """It stands as a total does, but rows were filtered out or its figures are text."""
    last = rows.count - 1
    if last < 2 or last in totals.sure:
        return
    words = [str(cell) for cell in rows.cells.iloc[last].dropna() if re.match(r"[^\W\d]", str(cell))]
    is_only_label = rows.labelled(Label.TOTAL, Label.CERTAIN) == [last]
    if is_only_label and words == [rows.label(last)] and rows.label_columns[last] == 0:
        totals.doubted.add(last)
    is_nameless = not rows.is_filled[last, ~rows.is_measure].any() and not rows.is_filled[last, 0]
    if is_nameless and rows.has_figure[last] and rows.is_filled[:last, 0].all():
        figures = np.abs(np.nan_to_num(rows.figures))
        if (figures[last] > figures[:last].max(axis=0)).any():
            totals.doubted.add(last)


def _doubt_balances(rows: Rows, totals: Totals) -> None:
    """A statement's opening and closing balances are no transactions."""
    for row in {0, 1, *range(max(rows.count - 4, 0), rows.count)}:
        cells = rows.cells.iloc[row].tolist()
        if rows.has_figure[row] and any(isinstance(cell, str) and _BALANCE.match(cell) for cell in cells):
            totals.doubted.add(row)


def _doubt_parts(rows: Rows, totals: Totals) -> None:
    """A row such as "of which rent" is counted already in the one above it."""
    if rows.count > _COMPARED_ROWS:
        return
    for row, cell in enumerate(rows.cells.iloc[:, 0].tolist()):
        if row and rows.has_figure[row] and isinstance(cell, str) and _PART.match(cell):
            totals.doubted.add(row)
