"""Find the rows that sum up other rows.

One sum proves little, as records add up by chance. A row is a total only with a label, a formula, blanks where records
have values, or several columns that agree. With less than that it is a record, or at most in doubt.
"""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from . import labels, sums
from .labels import Label
from .sums import Search, Sum

SEARCHED_ROWS = 20_000  # in a longer table, subtotals need a label or blanks
_MOST_CANDIDATES = 500
_IDENTIFIER = re.compile(r"(?i:(?:^|[\W_])(?:id|no|nr|code|zip|year|rank|sku)\.?$)|[a-z]I[dD]$|^#$")

# The evidence that is needed, in bits.
_SLIGHT, _FAIR, _GOOD, _STRONG = 3.5, 7, 10, 14


@dataclass
class Totals:
    sure: set[int] = field(default_factory=set)
    doubted: set[int] = field(default_factory=set)
    groups: dict[int, range] = field(default_factory=dict)  # what a total spans, if it adds up

    def add(self, found: Collection[Sum]) -> None:
        self.sure.update(each.row for each in found)
        self.groups.update({each.row: each.group for each in found})


class Rows:
    """What tells a total from a record, for each row of a table."""

    def __init__(self, cells: Any, frame: Any) -> None:
        self.cells = cells
        self.count = len(frame)
        self.is_filled = ~pd.isna(cells).to_numpy()
        self.is_measure = np.zeros(frame.shape[1], dtype=bool)
        self.labels = np.zeros(self.count, dtype=np.int8)
        self.label_columns = np.zeros(self.count, dtype=np.int32)
        measures = []
        for index, (name, values) in enumerate(frame.items()):
            may_hold_labels = values.dtype.kind == "O"
            if values.dtype.kind in "iuf":
                column = values.to_numpy(dtype=float, na_value=np.nan)
                may_hold_labels = (np.isnan(column) & self.is_filled[:, index]).any()  # one was read as a gap
                if not _is_identifier(name, column, index):
                    self.is_measure[index] = True
                    measures.append(np.where(np.isfinite(column), column, np.nan))
            if may_hold_labels:
                found = labels.in_column(cells.iloc[:, index])
                self.label_columns[found > self.labels] = index
                self.labels = np.maximum(self.labels, found)
        self.figures = np.array(measures).reshape(len(measures), self.count).T
        self.has_figure = ~np.isnan(self.figures).all(axis=1)

    def labelled(self, *kinds: Label) -> list[int]:
        return _positions(np.isin(self.labels, kinds)) if self.labels.any() else []

    def label(self, row: int) -> str:
        return str(self.cells.iat[row, self.label_columns[row]])

    def is_bare(self, row: int) -> bool:
        """Whether its label comes first, and it lacks the other things that describe a record."""
        if self.is_filled[row].argmax() != self.label_columns[row]:
            return False
        is_usual = self.is_filled[:1000].mean(axis=0) >= 0.5
        is_alone = self.is_filled[row, ~self.is_measure].sum() <= 1
        return bool(is_alone or (is_usual & ~self.is_filled[row] & ~self.is_measure).any())


def find(rows: Rows, formulas: Collection[int] = ()) -> Totals:
    """`formulas` are the rows that a workbook works out by adding up others."""
    totals = Totals(sure=set(formulas))
    if rows.count < 2 or (rows.cells.shape[1] < 2 and not formulas):
        return totals
    totals.sure.update(row for row in rows.labelled(Label.CERTAIN) if rows.is_bare(row))
    if rows.figures.shape[1]:
        _by_label(rows, totals)
        if _by_blanks(rows, totals) | _by_agreement(rows, totals):
            _by_label(rows, totals)  # a labelled grand total adds up only without the subtotals
    _by_label_alone(rows, totals)
    _statistics(rows, totals)
    _balances(rows, totals)
    totals.doubted -= totals.sure
    if len(totals.sure) == rows.count:  # such as a table of nothing but totals
        return Totals()
    return totals


def _is_identifier(name: Any, column: Any, index: int) -> bool:
    start = column[:1000][~np.isnan(column[:1000])]
    is_row_number = len(start) > (1 if index == 0 else 3) and bool((np.diff(start) == 1).all())  # 1 and 2 make 3
    return is_row_number or bool(_IDENTIFIER.search(str(name)))


def _positions(mask: Any) -> list[int]:
    return [int(row) for row in np.flatnonzero(mask)]


def _by_label(rows: Rows, totals: Totals) -> None:
    def accepts(found: Sum) -> bool:
        if not found.is_bounded:
            return found.bits >= 1 and found.agreeing >= found.differing
        return found.agreeing >= found.differing or found.bits >= _SLIGHT or rows.is_bare(found.row)

    labelled = rows.labelled(Label.WHOLE, Label.PHRASE, Label.TOTAL, Label.CERTAIN)
    candidates = [row for row in {*labelled, *totals.sure} if row not in totals.groups and rows.has_figure[row]]
    if not candidates or len(labelled) > rows.count * 0.7:
        return
    search = Search(accepts, may_be_rounded=True, may_start_anywhere=True)
    # If the first of them are mostly records, as in a list of "total loss" claims, the rest need no search.
    if len(candidates) > _MOST_CANDIDATES:
        first = sorted(candidates)[:100]
        if len(sums.find(rows.figures, first, totals.sure, search)) < 50:
            candidates = [max(candidates)]
    found = sums.find(rows.figures, candidates, totals.sure, search)
    found = _without_flukes(rows, labelled, found)
    evidence = sum(each.bits + 2 for each in found if each.parts > 1) + 2 * len(totals.sure)
    for each in found:
        is_at_end = each.row in (0, rows.count - 1) and each.is_bounded
        is_plain = rows.labels[each.row] >= Label.TOTAL and rows.is_bare(each.row)
        if rows.labels[each.row] == Label.WHOLE and each.parts < 2:
            continue
        if (
            each.row in totals.sure
            or evidence >= _FAIR
            or (is_at_end and (each.parts > 1 or is_plain))
            or (is_plain and each.is_bounded and each.parts > 1)
        ):
            totals.add([each])
        elif each.is_bounded and each.parts > 1:
            totals.doubted.add(each.row)


def _without_flukes(rows: Rows, labelled: list[int], found: list[Sum]) -> list[Sum]:
    """A label that mostly stands on rows which add up nothing is the name of something."""
    matched = {each.row for each in found}
    outcomes = defaultdict(list)
    for row in labelled:
        outcomes[rows.label(row)].append(row in matched)
    names = {label for label, each in outcomes.items() if sum(each) * 2 < len(each)}
    return [each for each in found if rows.label(each.row) not in names or _is_grand(rows, each)]


def _is_grand(rows: Rows, found: Sum) -> bool:
    return len(found.group) == rows.count - 1 and found.bits >= _GOOD


def _by_blanks(rows: Rows, totals: Totals) -> bool:
    """The rows that lack a value which the records have, if all of them add up. Returns whether there are any."""
    is_nameless = ~rows.is_filled[:, ~rows.is_measure].any(axis=1) & ~rows.is_filled[:, 0]
    kinds = [is_nameless, *(~rows.is_filled).T]
    search = Search(lambda found: found.agreeing >= found.differing or found.bits >= _GOOD, may_be_rounded=True)
    before = len(totals.sure)
    tried: list[list[int]] = []
    for lacks in kinds:
        candidates = [row for row in _positions(lacks & rows.has_figure) if row not in totals.sure]
        if not candidates or candidates in tried or len(candidates) * 2 > rows.count:
            continue
        tried.append(candidates)
        if len(candidates) > 20 and not _start_adds_up(rows, candidates, totals, search):
            continue
        found = sums.find(rows.figures, candidates, totals.sure, search)
        if len(found) < len(candidates) and rows.count <= SEARCHED_ROWS:
            loose = Search(lambda each: each.bits >= _SLIGHT and search.accepts(each), may_start_anywhere=True)
            found = max(found, sums.find(rows.figures, candidates, totals.sure, loose), key=len)
        if len(found) < len(candidates):  # so some records have such gaps too
            found = [each for each in found if each.bits >= _STRONG and is_nameless[each.row]]
        _judge_blanks(rows, totals, found, is_nameless)
    return len(totals.sure) > before


def _start_adds_up(rows: Rows, candidates: list[int], totals: Totals, search: Search) -> bool:
    """A quick way out for a column that merely has many gaps."""
    end = candidates[10]
    known = [row for row in totals.sure if row < end]
    return len(sums.find(rows.figures[:end], candidates[:10], known, search)) >= 5


def _judge_blanks(rows: Rows, totals: Totals, found: list[Sum], is_nameless: Any) -> None:
    weighty = [each for each in found if each.independent]
    if not weighty:
        return
    bits = sum(each.bits + 2 - 2 * min(each.differing, 2) for each in weighty) - 2
    spanned = sum(len(each.group) + 1 for each in found) + len(totals.sure)
    if spanned < rows.count:
        bits -= _SLIGHT
    if all(is_nameless[each.row] for each in found):
        bits += _GOOD - _SLIGHT + 2 * max(int((~rows.is_measure).sum()) - 1, 0)
    elif not any(rows.is_filled[each.row, 0] for each in found):
        bits += _SLIGHT
    if bits >= _GOOD:
        totals.add(found)
    elif bits >= _FAIR:
        totals.doubted.update(each.row for each in found)


def _by_agreement(rows: Rows, totals: Totals) -> bool:
    """Rows that look like records. Returns whether any is a total all the same."""
    before = len(totals.sure)
    if rows.count <= SEARCHED_ROWS:
        _subtotals_by_agreement(rows, totals)
    records = [row for row in (*range(min(rows.count, 3)), *range(rows.count)[-6:]) if row not in totals.sure]
    ends = set(records[:1] + records[-1:])
    ends.update(row for row in records[-6:] if row + 1 < rows.count and rows.labels[row + 1])
    search = Search(lambda found: len(found.group) >= rows.count - 6 and found.parts > 1)
    for found in sums.find(rows.figures, ends, totals.sure, search):
        is_whole = found.parts + 1 >= rows.count - len(totals.sure) - np.count_nonzero(rows.labels[-5:])
        is_consistent = found.agreeing >= found.differing
        if not is_whole:
            continue
        if found.independent > 1 and found.bits >= (_GOOD if is_consistent else 2 * _GOOD):
            totals.add([found])
        elif (found.independent > 1 and found.bits >= _FAIR and not found.differing) or (
            found.parts > 2 and found.bits >= _STRONG
        ):
            totals.doubted.add(found.row)
    return len(totals.sure) > before


def _subtotals_by_agreement(rows: Rows, totals: Totals) -> None:
    candidates = [row for row in sums.likely_rows(rows.figures) if row not in totals.sure]
    if not candidates:
        return
    needed = _STRONG + math.log2(rows.count)

    def is_sure(found: Sum) -> bool:
        return found.independent > 1 and found.agreeing >= found.differing and found.bits >= needed

    def is_link(found: Sum) -> bool:
        return found.independent > 0 and found.agreeing >= found.differing

    # Groups that fill the table, one after another, vouch for each other.
    if len(candidates) <= _MOST_CANDIDATES or _start_adds_up(rows, candidates, totals, Search(is_link)):
        chain = sums.find(rows.figures, candidates, totals.sure, Search(is_link))
        spanned = {row for each in chain for row in (each.row, *each.group)}
        if len(chain) > 1 and len(spanned) >= 0.8 * rows.count and sum(each.bits for each in chain) >= _STRONG:
            if all(each.independent > 1 for each in chain):
                totals.add(chain)
            elif not any(each.differing for each in chain) and np.mean([each.bits for each in chain]) >= _SLIGHT:
                totals.doubted.update(each.row for each in chain)
    if rows.figures.shape[1] > 1 and len(candidates) <= _MOST_CANDIDATES:
        rest = set(candidates) - totals.sure
        totals.add(
            sums.find(rows.figures, rest, totals.sure, Search(is_sure, fewest_columns=2, may_start_anywhere=True))
        )


def _by_label_alone(rows: Rows, totals: Totals) -> None:
    """Labelled rows that do not add up: rows were filtered out or changed, or the figures are rates."""
    by_label = defaultdict(list)
    for row in rows.labelled(Label.PHRASE, Label.TOTAL, Label.CERTAIN):
        by_label[rows.label(row)].append(row)
    if not by_label:
        return
    is_record = rows.labels < Label.PHRASE
    is_record[list(totals.sure)] = False
    records = np.nan_to_num(rows.figures[is_record])
    has_totals = bool(totals.groups)
    for alike in by_label.values():
        left = [row for row in alike if row not in totals.sure]
        if not left or not len(records):
            continue
        if len(left) < len(alike):
            totals.sure.update(row for row in left if rows.is_bare(row) or len(left) * 2 < len(alike))
        elif len(left) == 1:
            _judge_lone_label(rows, totals, left[0], records, has_totals)
        elif _is_category_of_totals(rows, left, records):
            totals.doubted.update(left)


def _judge_lone_label(rows: Rows, totals: Totals, row: int, records: Any, has_totals: bool) -> None:
    is_added_up = any(row in group for group in totals.groups.values())
    if is_added_up or not rows.is_bare(row):
        return
    is_last = row >= rows.count - 5 and bool(rows.labels[row:].all())
    is_word = rows.labels[row] >= Label.TOTAL
    stated = np.nan_to_num(rows.figures[row])
    is_largest = bool((np.abs(stated) > np.abs(records).max(axis=0)).any())
    is_near = bool(((np.abs(stated - records.sum(axis=0)) <= np.abs(stated) * 0.1) & (stated != 0)).any())
    has_blanks = bool((~rows.is_filled[row] & (rows.is_filled[:1000].sum(axis=0) >= min(rows.count, 1000) - 1)).any())
    ends_in_colon = rows.label(row).endswith(":")
    if (is_last and (ends_in_colon or (is_word and (is_largest or has_blanks or has_totals)))) or (
        (is_last or row == 0) and is_near and is_largest and (is_word or has_blanks)
    ):
        totals.sure.add(row)
    elif (
        (is_word and (is_last or row == 0 or is_largest or has_totals))
        or (is_last and is_largest and (is_near or has_blanks))
        or _is_worded_like_a_total(rows, totals, row)
    ):
        totals.doubted.add(row)


def _is_worded_like_a_total(rows: Rows, totals: Totals, row: int) -> bool:
    """As "South total" is, in a table where "North total" adds up."""
    words = rows.label(row).lower().split()
    for other in list(totals.groups)[:50]:
        theirs = rows.label(other).lower().split()
        if rows.labels[other] == Label.PHRASE and (words[0] == theirs[0] or words[-1] == theirs[-1]):
            return True
    return False


def _is_category_of_totals(rows: Rows, alike: list[int], records: Any) -> bool:
    """As in official statistics, where "Total" stands beside "Men" and "Women" for every year and place."""
    if rows.labels[alike[0]] < Label.TOTAL:
        return False
    column = rows.cells.iloc[:, rows.label_columns[alike[0]]]
    is_alike = column.eq(rows.label(alike[0])).to_numpy(dtype=bool, na_value=False)
    stated, others = np.nansum(rows.figures[is_alike], axis=0), np.nansum(rows.figures[~is_alike], axis=0)
    return bool(((np.abs(stated - others) <= np.abs(stated) * 0.03) & (stated != 0)).any())


def _statistics(rows: Rows, totals: Totals) -> None:
    """Averages that work out, and any statistic that stands with a total at the foot of the table."""
    means = [row for row in rows.labelled(Label.MEAN) if row not in totals.sure]
    if means and len(means) <= _MOST_CANDIDATES and rows.figures.shape[1]:
        means = [row for row in means if rows.is_bare(row)]
        others = [row for row in rows.labelled(Label.STATISTIC) if row >= rows.count - 6]
        search = Search(lambda found: found.parts > 1, may_be_rounded=True, are_means=True)
        found = sums.find(rows.figures, means, totals.sure, search)
        found = found or sums.find(rows.figures, means, [*totals.sure, *others], search)
        if len(found) == len(means):
            totals.sure.update(means)
    foot = rows.count
    while foot > 1 and (foot - 1 in totals.sure or _is_statistic(rows, foot - 1)):
        foot -= 1
    closing = [row for row in range(foot, rows.count) if row in totals.sure]
    if closing:
        # Above the first sure row, "Max" may be the last of the people.
        totals.sure.update(range(closing[0], rows.count))
        totals.doubted.update(row for row in range(foot, closing[0]) if not totals.groups)
    elif means == [rows.count - 1] and " " not in rows.label(means[0]):
        totals.doubted.update(means)


def _is_statistic(rows: Rows, row: int) -> bool:
    return rows.labels[row] in (Label.MEAN, Label.STATISTIC) and rows.is_bare(row)


def _balances(rows: Rows, totals: Totals) -> None:
    """A row such as "Profit", which follows a total and is the difference of the last two."""
    ordered = sorted(totals.groups)[:_MOST_CANDIDATES]
    for first, second in itertools.pairwise(ordered):
        row = second + 1
        if row < rows.count and row not in totals.sure and not any(row in totals.groups[each] for each in ordered):
            stated = np.nan_to_num(rows.figures[row])
            if stated.any() and np.allclose(stated, np.nan_to_num(rows.figures[first] - rows.figures[second])):
                totals.doubted.add(row)
