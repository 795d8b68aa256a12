"""Whatever we parse ourselves gives a value or one of our own errors."""

import json
import shutil

import pytest
import yaml
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from orchestrator import OrchestratorError, Transcript
from orchestrator.core.elements import as_list
from orchestrator.core.events import Outcome
from orchestrator.core.mentions import paths_in
from orchestrator.core.plan import Step, fill, in_order
from orchestrator.data.readers.tables import read_table
from orchestrator.engine.planner.lines import syntax
from orchestrator.engine.planner.protocol import Proposal
from orchestrator.engine.planner.reader import read_reply
from orchestrator.models.base import without_thinking
from orchestrator.team.loading import load_team
from orchestrator.workers.tools.moves import read_move
from support.home import ROOT

quick = settings(max_examples=200, suppress_health_check=list(HealthCheck))


def values(*words):
    """JSON in which these words are common, as keys and as values."""
    word = st.sampled_from(words)
    leaves = st.none() | st.booleans() | st.integers(-1, 3) | st.floats() | word | st.text(max_size=5)
    return st.recursive(leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(word, inner, max_size=4))


def pieces(*parts):
    return st.lists(st.sampled_from(parts) | st.text(max_size=3), max_size=14).map("".join)


PLAN = values("stop", "InProcess", "Completed", "send_to", "Coder", "User", "step", "kind", "then", "{result:1}")
STEP = st.fixed_dictionaries(
    {"id": st.integers(0, 3) | PLAN, "task": st.just("go") | PLAN, "send_to": st.just("Coder") | PLAN},
    optional={"depends_on": PLAN, "for_each": PLAN},
)
REPLY = st.fixed_dictionaries(
    {"init_plan": st.lists(STEP, max_size=3) | PLAN},
    optional=dict.fromkeys(("stop", "send_to", "message", "then"), PLAN),
)


def unless_refused(read, *arguments):
    """None for a refusal, which must say why."""
    try:
        return read(*arguments)
    except OrchestratorError as error:
        assert str(error)
        return None


SOUND_REPLY = {"init_plan": [{"id": 1, "task": "go", "send_to": "Coder"}]}


@quick
@given(pieces("{", "}", '"', "<think>", "</think>", "```"), REPLY, st.integers(0, 400))
@example("", SOUND_REPLY, 400)
def test_planner_replies(preamble, reply, length):
    whole = json.dumps(reply)
    for text in (whole, preamble + whole[:length]):
        read = unless_refused(read_reply, text, ["Coder"])
        if reply == SOUND_REPLY and text == whole:
            assert read.steps == (Step(1, "go", "Coder"),)
        if isinstance(read, Proposal):
            assert read.steps
            for step in read.steps:
                assert type(step.id) is int and step.send_to in ("Coder", "User")
                assert step.task or step.send_to == "User"
            assert_in_order(unless_refused(in_order, read.steps), read.steps)
        elif read:
            assert read.stop == "Completed" and read.message


def assert_in_order(ordered, steps):
    if ordered is None:
        assert len({step.id for step in steps}) < len(steps) or any(step.prerequisites() for step in steps)
        return
    ids = [step.id for step in ordered]
    assert sorted(ids) == sorted({step.id for step in steps})
    for place, step in enumerate(ordered):
        assert set(step.prerequisites()) <= set(ids[:place])


EDGES = {"": [], " | after 1": [1], " | after 1, 2": [1, 2]}


@quick
@given(
    st.lists(st.sampled_from(list(EDGES)), min_size=1, max_size=3),
    st.just("") | pieces("1. go | Coder", " | after ", " | for each in ", "1", ", ", "\n", "Show ", "Format:"),
    st.integers(0, 100),
)
def test_short_plans(edges, noise, place):
    lines = [f"{number}. go | Coder{edge}" for number, edge in enumerate(edges, 3)]
    sound = "\n".join(["Plan, 1 step:", *lines, "Show 3"])
    text = sound[:place] + noise + sound[place:]
    read = unless_refused(syntax.expand, text)
    if not noise:
        reply, shown = read
        assert shown == (3,)
        for number, (step, edge) in enumerate(zip(reply["init_plan"], edges, strict=True), 3):
            assert (step["id"], step["task"], step["send_to"]) == (number, "go", "Coder")
            assert [needed["step"] for needed in step.get("depends_on", [])] == EDGES[edge]
    elif read:
        reply, shown = read
        _, *written, last = text.strip().split("\n")
        assert shown and all(str(number) in last for number in shown)
        for step, line in zip(reply["init_plan"], written, strict=True):
            assert step["id"] == int(line.partition(".")[0])
            assert step["task"] in line and step["send_to"] in line


@quick
@given(values("tool", "name", "calls", "arguments", "function", "answer", "f"), pieces("<tool_call>", "f(", ")", "`"))
def test_agents_replies(value, noise):
    for text in (json.dumps(value), noise, noise + json.dumps(value)):
        reply = without_thinking(text)
        move = unless_refused(read_move, reply, ["f"])
        if move is None:
            assert "<tool_call>" in reply or "f" in reply  # only what looks like a call is refused
        elif isinstance(move, str):
            assert move == reply or '"answer"' in reply
        else:
            assert move
            assert all(name == "f" or (isinstance(name, str) and '"tool"' in reply) for name, _ in move)


@quick
@given(st.dictionaries(st.text(max_size=3), st.integers() | st.text(max_size=5), max_size=3))
def test_an_agents_call_keeps_its_arguments(arguments):
    for call in ({"tool": "f", "arguments": arguments}, {"name": "f", "arguments": json.dumps(arguments)}):
        assert read_move(json.dumps(call), ["f"]) == [("f", arguments)]


TASKS = pieces("{input}", "{item}", "{result:1}", "{result:", "{", "}", "9", "[", "]", "'", "a.csv", "\\1")


@quick
@given(TASKS, TASKS)
def test_placeholders_are_filled_once_and_results_stay_text(task, result):
    assert fill("<{result:1}>", task, task, {1: result}) == f"<{result}>"
    assert fill(task, "{input}", None, {}) == task
    assert all(number >= 0 for number in Step(1, task, "").prerequisites())
    assert all(isinstance(item, str) for item in as_list(Outcome(result))) and all(p in task for p in paths_in(task))


TEAM = values(
    *("type", "llm", "router", "http", "model", "default", "embedded", "ollama:x", "base_url", "temperature", "extra"),
    *("examples", "user", "reply", "timeout", "seconds", "review", "folder", "intents", "context"),
)
SECTIONS = ("models", "planner", "limits", "critic", "skills", "embeddings", "default_agent", "prompts")


@quick
@given(
    st.dictionaries(st.sampled_from(SECTIONS), TEAM, max_size=1),
    st.just({}) | TEAM,
    st.just("") | pieces("\n", "  ", "- ", ": ", "&a ", "*a", "<<", "[", "{", "!!", "\t", "? "),
)
@example({}, {}, "")
def test_team_files(tmp_path, sections, options, noise):
    worker = {"type": "llm", **options} if isinstance(options, dict) else options
    (path := tmp_path / "team.yaml").write_text(yaml.safe_dump({"workers": {"W": worker}, **sections}) + noise)
    try:
        team = load_team(path)
        rules = team.rules(worker.card for worker in team.make_workers().values())
    except OrchestratorError as error:
        assert "team.yaml" in str(error) and (sections, options, noise) != ({}, {}, "")
    else:
        written = yaml.safe_load(path.read_text())
        assert [card.name for card in rules.cards] == list(written["workers"])
        assert set(written) <= {"workers", *SECTIONS}


@pytest.mark.parametrize(
    ("text", "named"), [("- a\n" * 225_000, "over 50,000 values"), ("[" * 900_000, "nest")], ids="ab"
)
def test_a_huge_team_file_is_refused_before_it_is_built(tmp_path, text, named):
    (path := tmp_path / "team.yaml").write_text(text)
    with pytest.raises(OrchestratorError, match=named):
        load_team(path)


CELLS = st.sampled_from(["", "", "name", "Total", "1", "2", "3", "1,5", "2024-01-02", "3/4/21", "NA", "€4", '"', " "])


@quick
@given(st.lists(st.lists(CELLS, max_size=4), max_size=7), st.sampled_from(",;\t|"))
def test_the_table_finder(tmp_path, rows, separator):
    (path := tmp_path / "table.csv").write_text("\n".join(map(separator.join, rows)), encoding="utf-8")
    try:
        table = read_table(path)
    except ValueError as error:
        assert str(error).startswith(f"{path} cannot be read: ")
    else:
        assert len(table) <= len(rows) and table.columns.is_unique


@settings(quick, max_examples=60)
@given(st.sampled_from(sorted(ROOT.glob("sessions/*/transcript.jsonl"))), st.floats(0, 1))
def test_a_transcript_cut_at_any_byte(tmp_path, path, share):
    data = path.read_bytes()
    shutil.copytree(path.parent, tmp_path / "cut", dirs_exist_ok=True)
    (tmp_path / "cut/transcript.jsonl").write_bytes(kept := data[: int(len(data) * share)])
    if kept.count(b"\n") < 2:
        with pytest.raises(OrchestratorError, match="ends before"):
            Transcript(tmp_path / "cut")
    else:
        cut = Transcript(tmp_path / "cut")
        turns = kept.rpartition(b"\n")[0].count(b'\n{"type":"TurnStarted"')  # a nested turn starts inside a line
        assert len(cut.results) == turns and cut.export("html")
