"""What each grammar lets a local model write, as judged by llama.cpp."""

from dataclasses import replace

import pytest

from orchestrator.engine.planner.lines import syntax
from orchestrator.engine.planner.lines.choices import Choices
from orchestrator.engine.planner.lines.grammar import MOST_STEPS, after_format, for_reply
from orchestrator.workers.code.grammar import GRAMMAR
from support.gbnf import accepts

FIRST = Choices(["Coder", "Écrivain"], 1, [], ["Completed", "SecurityRisks"], False, ["a.csv", 'odd "name".txt'])
LATER = replace(FIRST, first_id=3, done=[1], may_show=True, files=[])


def plan(*steps, show="1"):
    return "\n".join([f"Plan, {len(steps)} step{'s' if len(steps) > 1 else ''}:", *steps, f"Show {show}"])


def chain(length):
    return plan("1. go | Coder", *(f"{n}. go | Coder | after {n - 1}" for n in range(2, length + 1)))


@pytest.mark.parametrize(
    ("choices", "reply"),
    [
        (FIRST, plan("1. Count the rows | Coder")),
        (FIRST, plan("1. List | Coder", "2. Greet {item} | Écrivain | for each in 1", show="1, 2")),
        (FIRST, plan("1. aa | Coder", "2. bb | Coder | independent", "3. 合计 | Coder | after seeing 1, 2", show="3")),
        (FIRST, chain(MOST_STEPS)),
        (FIRST, "Harmful: I cannot help with that."),
        (LATER, plan("3. Try again | Coder | after 1", show="1, 3")),
        (LATER, "Show 1"),
    ],
)
def test_a_sound_reply_can_be_written_and_read(choices, reply):
    assert accepts(for_reply(choices), reply)
    assert syntax.expand(reply)[0]["stop"]


@pytest.mark.parametrize(
    ("choices", "reply"),
    [
        (FIRST, plan("1. Count | Nobody")),
        (FIRST, plan("1. Count | Coder | after 1")),
        (FIRST, plan("1. aa | Coder", "2. bb | Coder | after 3", "3. cc | Coder | after 1")),
        (FIRST, plan("1. aa | Coder", "1. bb | Coder | after 1")),
        (FIRST, plan("1. aa | Coder", "2. bb | Coder")),
        (FIRST, plan("1. Use {result:1} | Coder")),
        (FIRST, plan(f"1. {'x' * 300} | Coder")),
        (FIRST, plan("1. Count | Coder", show="2")),
        (FIRST, chain(MOST_STEPS + 1).replace("9 steps", "8 steps")),
        (FIRST, "Plan, 1 step:\n1. Count | Coder"),
        (FIRST, "Unclear: That reason is ruled out here."),
        (FIRST, "Show 1"),
        (LATER, plan("3. Build on a failure | Coder | after 2", show="3")),
        (replace(LATER, may_show=False), "Show 1"),
    ],
)
def test_a_bad_reply_cannot_be_written(choices, reply):
    assert not accepts(for_reply(choices), reply)


def test_only_the_offered_files_can_be_looked_at():
    assert accepts(for_reply(FIRST), "Look first: a.csv")
    assert accepts(for_reply(FIRST), 'Follow odd "name".txt')
    assert not accepts(for_reply(FIRST), "Look first: b.csv")
    assert not accepts(for_reply(LATER), "Look first: a.csv")


def test_a_format_is_copied_from_the_request_and_begins_the_answer():
    assert accepts(for_reply(FIRST), plan("1. Count | Coder", show="1 as specified"))
    grammar = for_reply(replace(LATER, may_show=False, format_words=["Reply", "as", '"n"', "total=x"]))
    copied = "Format: total=x\nAnswer:"
    assert accepts(grammar, copied) and accepts(grammar, "Harmful: No.")
    assert not any(accepts(grammar, reply) for reply in ("Format: sum=x\nAnswer:", "Answer: 3", "Show 1"))
    assert accepts(after_format(copied), " total=3")
    assert not accepts(after_format(copied), " 3")


def test_a_plan_in_pieces_pauses_before_each_worker():
    assert accepts(for_reply(FIRST, pauses=0), "Plan, 2 steps:\n1. Count |")
    assert not accepts(for_reply(FIRST, pauses=0), plan("1. Count | Coder"))
    narrowed = for_reply(replace(FIRST, workers=["Coder"]), pauses=1)
    assert accepts(narrowed, " Coder\n2. Chart |") and accepts(narrowed, " Coder\nShow 1")
    assert not accepts(narrowed, " Écrivain\nShow 1")


@pytest.mark.parametrize(
    ("code", "is_allowed"),
    [
        ("import os\nfor x in y:\n    if x:\n        print(x)  # fine here\nfrom a import b\n", True),
        ("important = 1\nfrac = 2\nimports = 3\n", True),
        ("i = 0\nf = open('x')\n", True),
        ("# a comment\nx = 1\n", False),
        ("x = 1\n\ny = 2\n", False),
        ("import a\n" * 6, False),
    ],
)
def test_small_models_code(code, is_allowed):
    assert accepts(GRAMMAR, f"{code}```") == is_allowed
