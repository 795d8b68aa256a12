"""Judge the rows that are labelled as totals or statistics."""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np

from . import sums
from .evidence import FAIR, GOOD, MOST_CANDIDATES, SLIGHT, Rows, Totals
from .labels import Label
from .sums import Search, Sum


def find_sums(rows: Rows, totals: Totals) -> None:
    def accepts(found: Sum) -> bool:
        if found.parts < 2 and found.differing and not rows.is_bare(found.row):
            return False  # a record that shares a figure with the one above
        if not found.is_bounded:
            return found.bits >= 1 and found.agreeing >= found.differing
        return found.agreeing >= found.differing or found.bits >= SLIGHT or rows.is_bare(found.row)

    labelled = rows.labelled(Label.WHOLE, Label.PHRASE, Label.TOTAL, Label.CERTAIN)
    candidates = [row for row in {*labelled, *totals.sure} if row not in totals.groups and rows.has_figure[row]]
    if not candidates or len(labelled) > rows.count * 0.7:
        return
    search = Search(accepts, may_be_rounded=True, may_start_anywhere=True)
    # If the first of them are mostly records, as in a list of "total loss" claims, the rest need no search.
    if len(candidates) > MOST_CANDIDATES:
        first = sorted(candidates)[:100]
        if len(sums.find(rows.figures, first, totals.sure, search)) < 50:
            candidates = [max(candidates)]
    found = sums.find(rows.figures, candidates, totals.sure, search)
    found = _without_flukes(rows, labelled, found)
    evidence = sum(each.bits + 2 for each in found if each.parts > 1) + SLIGHT * len(totals.sure)
    for each in found:
        if rows.labels[each.row] == Label.WHOLE and each.parts < 2:
            continue
        if each.row in totals.sure or evidence >= FAIR or _needs_no_more(rows, each, labelled):
            totals.add([each])
        elif each.is_bounded and each.parts > 1:
            totals.doubted.add(each.row)


def _needs_no_more(rows: Rows, found: Sum, labelled: list[int]) -> bool:
    """Whether its label and its place are enough, though the sum itself could be chance."""
    is_at_end = found.row in (0, rows.count - 1)
    is_plain = rows.labels[found.row] >= Label.TOTAL and rows.is_bare(found.row)
    if not found.is_bounded:
        return False
    if found.parts < 2:
        return is_at_end and is_plain
    return is_at_end or is_plain or _is_worded_like(rows, found.row, labelled)


def _without_flukes(rows: Rows, labelled: list[int], found: list[Sum]) -> list[Sum]:
    """A label that mostly stands on rows which add up nothing is the name of something."""
    matched = {each.row for each in found}
    outcomes = defaultdict(list)
    for row in labelled:
        outcomes[rows.label(row)].append(row in matched)
    names = {label for label, each in outcomes.items() if sum(each) * 2 < len(each)}
    return [each for each in found if rows.label(each.row) not in names or _is_grand(rows, each)]


def _is_grand(rows: Rows, found: Sum) -> bool:
    return len(found.group) == rows.count - 1 and found.bits >= GOOD


def judge_the_rest(rows: Rows, totals: Totals) -> None:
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
    is_closing = is_last and (ends_in_colon or (is_word and (is_largest or has_blanks or has_totals)))
    nearly_adds_up = (is_last or row == 0) and is_near and is_largest and (is_word or has_blanks)
    follows_total = is_last and row - 1 in totals.sure
    if is_closing or nearly_adds_up or (follows_total and _is_worded_like(rows, row, sorted(totals.sure))):
        totals.sure.add(row)
        return
    is_placed_as_total = is_last or row == 0 or is_largest or has_totals
    ends_as_total = is_last and is_largest and (is_near or has_blanks)
    if (is_word and is_placed_as_total) or ends_as_total or _is_worded_like(rows, row, list(totals.groups)):
        totals.doubted.add(row)


def _is_worded_like(rows: Rows, row: int, others: list[int]) -> bool:
    """As "South total" is like "North total"."""
    words = rows.label(row).lower().split()
    for other in others[:50]:
        if rows.labels[other] != Label.PHRASE or rows.label(other) == rows.label(row):
            continue
        theirs = rows.label(other).lower().split()
        if words[0] == theirs[0] or words[-1] == theirs[-1]:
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


def find_statistics(rows: Rows, totals: Totals) -> None:
    """Averages that work out, and any statistic that stands with a total at the foot of the table."""
    means = [row for row in rows.labelled(Label.MEAN) if row not in totals.sure]
    if means and len(means) <= MOST_CANDIDATES and rows.figures.shape[1]:
        means = [row for row in means if rows.is_bare(row)]
        others = [row for row in rows.labelled(Label.STATISTIC) if row >= rows.count - 6]
        search = Search(lambda found: found.parts > 1, may_be_rounded=True, are_means=True)
        found = sums.find(rows.figures, means, totals.sure, search)
        found = found or sums.find(rows.figures, means, [*totals.sure, *others], search)
        # One record in a few lies halfway between two others.
        is_telling = bool(totals.sure) or len(found) > 1 or any(each.parts * each.agreeing > 2 for each in found)
        if len(found) == len(means) and is_telling:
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


def doubt_balances(rows: Rows, totals: Totals) -> None:
    """A row such as "Profit", which follows a total and is the difference of the last two."""
    ordered = sorted(totals.groups)[:MOST_CANDIDATES]
    for first, second in itertools.pairwise(ordered):
        row = second + 1
        if row < rows.count and row not in totals.sure and not any(row in totals.groups[each] for each in ordered):
            stated = np.nan_to_num(rows.figures[row])
            if stated.any() and np.allclose(stated, np.nan_to_num(rows.figures[first] - rows.figures[second])):
                totals.doubted.add(row)
