"""Events of earlier releases become today's as they load, and a node's transcript becomes the user's."""

import json
from dataclasses import replace
from pathlib import Path

from orchestrator import Outcome
from orchestrator.core import events as ev
from orchestrator.session.batch.cluster import name_workspace
from orchestrator.transcript.load import load

OLD = Path(__file__).parents[1] / "cases/engine-1/compact-replies.jsonl"


def test_an_old_session_gets_the_engine_and_the_model_of_its_release(tmp_path):
    header, configured = map(json.loads, OLD.read_text().split("\n")[:2])
    configured.pop("engine", None)
    configured.pop("embedded", None)
    path = tmp_path / "old.jsonl"
    path.write_text(f"{json.dumps(header)}\n{json.dumps(configured)}\n")
    config = load(path).state.config
    assert (config.engine, config.embedded) == (1, "HuggingFaceTB/SmolLM2-1.7B-Instruct")


def test_an_old_look_has_all_that_the_coders_prompt_reads_and_the_file_is_left_alone():
    stored = OLD.read_bytes()
    looks = []
    for turn in load(OLD).state.turns:
        looks += [action for action in turn.actions if action.kind == "look" and not action.text]
    assert looks
    for look in looks:
        assert {"changed", "example", "is_named", "joins", "libraries"} <= json.loads(look.outcome.output).keys()
    assert OLD.read_bytes() == stored


def test_an_outcome_is_flat_whatever_part_a_field_is_in():
    outcome = replace(Outcome("a", "b", check="confirmed"), missing=True, whole="all")
    stored = ev.ActionFinished(ev.Job(1), outcome).to_dict()["outcome"]
    assert [stored[key] for key in ("output", "error", "check", "missing", "whole")] == [
        "a",
        "b",
        "confirmed",
        True,
        "all",
    ]


def test_a_transcript_from_a_node_names_the_users_workspace(tmp_path):
    path = tmp_path / "transcript.jsonl"
    path.write_bytes(OLD.read_bytes())
    name_workspace(path, Path("/data/Zürich"))
    moved = load(path)
    assert moved.state.config.workspace == "/data/Zürich"
    assert moved.events[2:] == load(OLD).events[2:]
