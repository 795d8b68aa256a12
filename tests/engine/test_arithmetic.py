"""Figures that are worked out from reported ones pass, and made-up ones seldom do. Run with -s to see the rates."""

import random

import pytest

from orchestrator.core.events import ResultTable
from orchestrator.engine.arithmetic import groups_in_table
from orchestrator.engine.grounding import not_worked_out
from support.model_server import plan, step, word

TRIALS = 300
FORMS = {"whole percentage": "{:.0f}%", "percentage": "{:.1f}%", "amount": "{:,.0f}"}


@pytest.mark.parametrize(
    ("answer", "is_flagged"),
    [
        ("It fell from 48,200 to 41,900 in 2026: by 6,300, or 13%.", False),
        ("Together they come to 90.1 thousand, and October is 1.15 times November.", False),
        ("November is 13.1% lower.", False),
        ("It fell from 48,200 to 41,900: by 6,400.", True),
        ("It fell from 48,200 to 41,900, or 19%.", True),
    ],
)
def test_an_answer_may_work_with_the_figures_of_a_result(home, server, answer, is_flagged):
    server.say(plan(step(1, "October 48200, November 41900", "Echo")), word(answer))
    assert bool(home.session("Echo").ask("go").warnings) == is_flagged


def is_accepted(figure, rows):
    """In an answer that quotes the table's last two rows."""
    table = ResultTable(("revenue", "cost", "refunds"), rows, len(rows))
    (revenue, cost, _), (new_revenue, new_cost, _) = rows[-2:]
    answer = f"Revenue went from {revenue:,} to {new_revenue:,} ({figure}), and cost from {cost:,} to {new_cost:,}."
    return not not_worked_out(answer, [figure.rstrip("%")], list(groups_in_table(table)))


@pytest.mark.parametrize("length", [2, 12, 60])
@pytest.mark.parametrize(("form", "most"), [("whole percentage", 0.1), ("percentage", 0.06), ("amount", 0.03)])
def test_a_made_up_figure_is_seldom_explained_however_long_the_table(length, form, most):
    chance = random.Random(length)
    true_passed = false_passed = 0
    for _ in range(TRIALS):
        rows = tuple(
            (chance.randint(40_000, 90_000), chance.randint(20_000, 40_000), chance.randint(500, 5_000))
            for _ in range(length)
        )
        change = abs(rows[-1][0] - rows[-2][0])
        true = change if form == "amount" else 100 * change / rows[-2][0]
        false = chance.uniform(1_000, 50_000) if form == "amount" else chance.uniform(11, 99)
        true_passed += is_accepted(FORMS[form].format(true), rows)
        if FORMS[form].format(false) != FORMS[form].format(true):
            false_passed += is_accepted(FORMS[form].format(false), rows)
    print(f"{length} rows, {form}: {true_passed / TRIALS:.1%} of true, {false_passed / TRIALS:.1%} of made-up pass")
    assert true_passed == TRIALS and false_passed / TRIALS <= most
