"""A profile is a folder of prompts/profiles, and decides which templates and which Planner a model gets."""

import pytest

from orchestrator.models import profile as profiles
from orchestrator.models.spec import ModelSpec
from orchestrator.models.templates import Templates, built_in
from support.model_server import word


@pytest.mark.parametrize("name", profiles.NAMES)
def test_a_profile_names_templates_that_exist(name):
    profile = ModelSpec("server", "any", profile=name).model_profile
    assert {f"{profile.planner_template}.j2", f"{profile.code_template}.j2"} <= built_in().keys()
    folder = f"profiles/{name}/"
    replaced = {path.removeprefix(folder) for path in built_in() if path.startswith(folder)}
    assert replaced <= built_in().keys()


@pytest.mark.parametrize("name", profiles.NAMES)
def test_following_a_grammar_depends_on_where_the_model_runs(name):
    assert ModelSpec("file", "any.gguf", profile=name).model_profile.follows_grammar
    assert not ModelSpec("server", "any", profile=name).model_profile.follows_grammar


def reader_prompt(name, overrides=None):
    profile = ModelSpec("server", "any", profile=name).model_profile
    return Templates(overrides).for_profile(profile).render("reader/system", not_found="NONE")


def test_a_profiles_own_template_replaces_the_general_one():
    assert "--- user" in reader_prompt("compact")
    assert "--- user" not in reader_prompt("full")


def test_a_teams_template_comes_before_a_profiles_own():
    general = {"reader/system.j2": "ours"}
    assert reader_prompt("compact", general) == "ours"
    both = general | {"profiles/compact/reader/system.j2": "ours, short"}
    assert reader_prompt("compact", both) == "ours, short"
    assert reader_prompt("full", both) == "ours"


def test_a_compact_model_that_follows_no_grammar_plans_in_json(home, server):
    server.say(word("Hi."))
    assert home.session("Writer", model={"profile": "compact"}).ask("hi").message == "Hi."
    assert "init_plan" in server.requests[0]["response_format"]["json_schema"]["schema"]["properties"]
