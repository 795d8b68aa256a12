"""Find the rows that sum up other rows.

One sum proves little, as records add up by chance. A row is a total only with a label, a formula, blanks where records
have values, or several columns that agree. With less than that it is a record, or at most in doubt.
"""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from . import closing, labelled, sums
from .evidence import FAIR, GOOD, MOST_CANDIDATES, SLIGHT, STRONG, Rows, Totals, positions
from .labels import Label
from .sums import Search, Sum

SEARCHED_ROWS = 20_000  # in a longer table, subtotals need a label or blanks


def find(rows: Rows, formulas: Collection[int] = ()) -> Totals:
    """`formulas` are the rows that a workbook works out by adding up others."""
    totals = Totals(sure=set(formulas))
    if rows.count < 2 or (rows.cells.shape[1] < 2 and not formulas):
        return totals
    totals.sure.update(row for row in rows.labelled(Label.CERTAIN) if rows.is_bare(row))
    closing.find_counts(rows, totals)
    if rows.figures.shape[1]:
        labelled.find_sums(rows, totals)
        if _by_blanks(rows, totals) | _by_agreement(rows, totals):
            labelled.find_sums(rows, totals)  # a labelled grand total adds up only without the subtotals
    labelled.judge_the_rest(rows, totals)
    labelled.find_statistics(rows, totals)
    labelled.doubt_balances(rows, totals)
    closing.judge(rows, totals)
    totals.doubted -= totals.sure
    if len(totals.sure) == rows.count:  # such as a table of nothing but totals
        return Totals()
    return totals


def _by_blanks(rows: Rows, totals: Totals) -> bool:
    """The rows that lack a value which the records have, if all of them add up. Returns whether there are any."""
    is_nameless = ~rows.is_filled[:, ~rows.is_measure].any(axis=1) & ~rows.is_filled[:, 0]
    kinds = [is_nameless, *(~rows.is_filled).T]
    search = Search(lambda found: found.agreeing >= found.differing or found.bits >= GOOD, may_be_rounded=True)
    before = len(totals.sure)
    tried: list[list[int]] = []
    for lacks in kinds:
        candidates = [row for row in positions(lacks & rows.has_figure) if row not in totals.sure]
        if not candidates or candidates in tried or len(candidates) * 2 > rows.count:
            continue
        tried.append(candidates)
        if len(candidates) > 20 and not _start_adds_up(rows, candidates, totals, search):
            continue
        found = sums.find(rows.figures, candidates, totals.sure, search)
        if len(found) < len(candidates) and rows.count <= SEARCHED_ROWS:
            loose = Search(lambda each: each.bits >= SLIGHT and search.accepts(each), may_start_anywhere=True)
            found = max(found, sums.find(rows.figures, candidates, totals.sure, loose), key=len)
        if len(found) < len(candidates):  # so some records have such gaps too
            found = [each for each in found if each.bits >= STRONG and is_nameless[each.row]]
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
        bits -= SLIGHT
    if all(is_nameless[each.row] for each in found):
        bits += GOOD - SLIGHT + 2 * max(int((~rows.is_measure).sum()) - 1, 0)
    elif not any(rows.is_filled[each.row, 0] for each in found):
        bits += SLIGHT
    if bits >= GOOD and not all(_is_entry(rows, each.row) for each in found):
        totals.add(found)
    elif bits >= FAIR:
        totals.doubted.update(each.row for each in found)


def _is_entry(rows: Rows, row: int) -> bool:
    """With a date and a name of its own, as a payout has that settles the sales above it."""
    described = rows.is_filled[row] & ~rows.is_measure
    return bool(not rows.labels[row] and (described & rows.is_date).any() and (described & ~rows.is_date).any())


def _by_agreement(rows: Rows, totals: Totals) -> bool:
    """Rows that look like records. Returns whether any is a total all the same."""
    before = len(totals.sure)
    if rows.count <= SEARCHED_ROWS:
        _subtotals_by_agreement(rows, totals)
    first_rows = range(min(rows.count, 3))
    last_rows = range(rows.count)[-6:]
    records = [row for row in (*first_rows, *last_rows) if row not in totals.sure]
    ends = set(records[:1] + records[-1:])
    ends.update(row for row in records[-6:] if row + 1 < rows.count and rows.labels[row + 1])
    search = Search(lambda found: len(found.group) >= rows.count - 6 and found.parts > 1)
    for found in sums.find(rows.figures, ends, totals.sure, search):
        is_whole = found.parts + 1 >= rows.count - len(totals.sure) - np.count_nonzero(rows.labels[-5:])
        is_consistent = found.agreeing >= found.differing
        if not is_whole:
            continue
        needed = GOOD if is_consistent else 2 * GOOD
        columns_agree = found.independent > 1 and found.bits >= FAIR and not found.differing
        is_long_sum = found.parts > 2 and found.bits >= STRONG
        if found.independent > 1 and found.bits >= needed:
            totals.add([found])
        elif columns_agree or is_long_sum:
            totals.doubted.add(found.row)
    return len(totals.sure) > before


def _subtotals_by_agreement(rows: Rows, totals: Totals) -> None:
    candidates = [row for row in sums.likely_rows(rows.figures) if row not in totals.sure]
    if not candidates:
        return
    needed = STRONG + math.log2(rows.count)

    def is_sure(found: Sum) -> bool:
        return found.independent > 1 and found.agreeing >= found.differing and found.bits >= needed

    def is_link(found: Sum) -> bool:
        return found.independent > 0 and found.agreeing >= found.differing

    if len(candidates) <= MOST_CANDIDATES or _start_adds_up(rows, candidates, totals, Search(is_link)):
        chain = sums.find(rows.figures, candidates, totals.sure, Search(is_link))
        _judge_chain(rows, totals, chain)
    if rows.figures.shape[1] > 1 and len(candidates) <= MOST_CANDIDATES:
        rest = set(candidates) - totals.sure
        search = Search(is_sure, fewest_columns=2, may_start_anywhere=True)
        totals.add(sums.find(rows.figures, rest, totals.sure, search))


def _judge_chain(rows: Rows, totals: Totals, chain: list[Sum]) -> None:
    """Groups that fill the table, one after another, vouch for each other."""
    spanned: set[int] = set()
    for each in chain:
        spanned.add(each.row)
        spanned.update(each.group)
    bits = [each.bits for each in chain]
    if not (len(chain) > 1 and len(spanned) >= 0.8 * rows.count and sum(bits) >= STRONG):
        return
    if all(each.independent > 1 for each in chain):
        totals.add(chain)
    elif not any(each.differing for each in chain) and np.mean(bits) >= SLIGHT:
        totals.doubted.update(each.row for each in chain)
