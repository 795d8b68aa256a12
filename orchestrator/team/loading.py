"""Load a team from its file or from a transcript, and check all that can be checked without importing its code."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from orchestrator.core.addressing import resolve
from orchestrator.core.events import Configured
from orchestrator.core.plan import CRITIC, PLANNER, USER, critic_of
from orchestrator.core.roles import DEFAULT_MODEL
from orchestrator.data import yaml_file
from orchestrator.data.yaml_file import Document, Place
from orchestrator.engine.plan_file.loading import read_document
from orchestrator.engine.planner.reader import read_example
from orchestrator.errors import BadReply, TeamError, did_you_mean
from orchestrator.models import templates
from orchestrator.team.extending import laid_over
from orchestrator.team.registry import COMPOSED, reaches_outside, worker_class
from orchestrator.team.team import Team, folder_of, shipped
from orchestrator.team.team_file import team_schema, worker_schema

TeamSource = str | os.PathLike[str] | Mapping[str, Any]
DEFAULT_TEAM = "default"
MAPPING = "<mapping>"  # the source of a team that a program gave
_INHERITED = ("models", "embeddings", "databases", "limits", "user_code")  # by a team that works for another
_NAME = re.compile(r"[^\W\d][\w-]{0,63}")


def load_team(given: TeamSource | None) -> Team:
    """A team file, a shipped team by name, or what a file would hold. Nothing that it names is imported yet."""
    if isinstance(given, Mapping):
        return _team_in(MAPPING, Document("the team", _as_plain(given)))
    name = os.fspath(given or DEFAULT_TEAM)
    source = _find(name, Path())
    return _team_in(source, yaml_file.read(shipped().get(source, Path(os.path.expanduser(name)))))


def _team_in(source: str, document: Document, callers: Sequence[Team] = ()) -> Team:
    """`callers` are the teams that lead to this one, the user's own first."""
    team = Team(source, _extended(source, document, ()), {})
    if callers:
        team = _working_for(callers[-1], team)
    elif team.is_shipped:
        return team
    _check(team)
    return _with_parts(replace(team, templates=_own_templates(team)), callers)


def _with_parts(team: Team, callers: Sequence[Team]) -> Team:
    """With the files of its `team` and `workflow` workers."""
    teams, plans = {}, {}
    callers = (*callers, team)
    for name, entry in team.file.workers.items():
        if entry.type not in COMPOSED:
            continue
        team.document.check(["workers", name], entry.options, worker_schema(worker_class(entry.type, team.folder)))
        if entry.type == "team":
            chain = [each.source for each in callers]
            source = _named_at(team.document, ["workers", name, "team"], entry.options["team"], team.folder, chain)
            teams[name] = _team_in(source, _read(source), callers)
        else:
            path = team.folder / os.path.expanduser(entry.options["plan"])
            if not os.path.isfile(path):
                team.document.fail(["workers", name, "plan"], f"There is no file {path}. Paths start at the team file.")
            plans[name] = read_document(path)
    return replace(team, teams=teams, plans=plans)


def _working_for(caller: Team, team: Team) -> Team:
    """It takes the caller's settings where it has none, and can lower the caller's limits but not raise them."""
    team.document.check([], team.document.data, team_schema())
    given = {key: value for key, value in caller.document.data.items() if key in _INHERITED}
    document = laid_over(replace(caller.document, data=given), caller.folder, team.document, team.folder)
    for key, value in team.document.data.get("limits", {}).items():
        most = getattr(caller.file.limits, key)
        if most is not None and value > most:
            document.data["limits"] = document.data["limits"] | {key: most}
    return replace(team, document=document)


def _find(name: str, folder: Path) -> str:
    """The name of a shipped team, or a file's absolute path."""
    path = folder / os.path.expanduser(name)
    if not os.path.isfile(path) and name in shipped():
        return name
    if not os.path.exists(path):
        nearby = [*shipped(), *(os.path.join(os.path.dirname(name), file.name) for file in path.parent.glob("*.y*ml"))]
        raise TeamError(
            f"There is no team {name!r}.{did_you_mean(name, nearby)} Give a file, or one of: {', '.join(shipped())}."
        )
    return str(path.resolve())


def _read(source: str) -> Document:
    return yaml_file.read(shipped().get(source, Path(source)))


def _named_at(document: Document, place: Place, name: Any, folder: Path, chain: Sequence[str]) -> str:
    """The source of the team that a key names. `chain` holds those that led to this key."""
    document.check(place, name, {"type": "string", "minLength": 1})
    try:
        source = _find(name, folder)
    except TeamError as error:
        document.fail(place, str(error))
    if source in chain:
        circle = " -> ".join(Path(each).name for each in (*chain[chain.index(source) :], source))
        document.fail(place, f"These teams form a cycle: {circle}. Remove one of its links.")
    return source


def _extended(source: str, document: Document, chain: Sequence[str]) -> Document:
    if not isinstance(document.data, dict) or "extends" not in document.data:
        return document
    chain, folder = (*chain, source), folder_of(source)
    keys = dict(document.data)
    base_source = _named_at(document, ["extends"], keys.pop("extends"), folder, chain)
    base = _extended(base_source, _read(base_source), chain)
    base.check([], base.data, {"type": "object", "properties": {"workers": {"type": "object"}}})
    return laid_over(base, folder_of(base_source), replace(document, data=keys), folder)


def _as_plain(team: Mapping[str, Any]) -> Any:
    """A copy that a transcript can hold."""

    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        raise TypeError(f"{value!r} is no text, number, list or mapping")

    try:
        return json.loads(json.dumps(team, default=plain, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise TeamError(f"A team holds only what YAML can: {error}. Name code as file.py:name.") from None


def recorded_team(config: Configured) -> Team:
    """The team exactly as a transcript has it."""
    team = Team(config.team_source, Document("the recorded team", config.team), config.templates)
    _check(team)
    return replace(team, model=config.model, base_url=config.base_url, embedded=config.embedded)


def team_to_continue(config: Configured) -> Team:
    """A session's team as its file has it today, or if the file is gone, as recorded.

    A transcript may be someone else's, so the recorded team gets no wider powers than the default one.
    """
    if config.team_source in shipped() or Path(config.team_source).is_file():
        return replace(load_team(config.team_source), model=config.model, base_url=config.base_url)
    team = recorded_team(config)
    gone = "The team came from a program" if team.source == MAPPING else f"The team file {team.source} is gone"
    if team.file.databases:
        raise TeamError(f"{gone}, and its databases are not taken on trust. Pass --team.")
    workers = {}
    for name, entry in team.file.workers.items():
        options = entry.options
        if reaches_outside(options):
            raise TeamError(f"{gone}, and {name} is not taken on trust. Pass --team.")
        loosened = {"sandbox", "network", "writable", "python", *(() if options.get("approve") else ["approve"])}
        workers[name] = {key: value for key, value in options.items() if key not in loosened}
    data = team.document.data | {"workers": workers, "skills": {}, "unhide": []}
    return replace(team, document=replace(team.document, data=data))


def _check(team: Team) -> None:
    team.document.check([], team.document.data, team_schema())
    _check_names(team)
    _check_models(team)
    file, fail = team.file, team.document.fail
    for index, example in enumerate(file.planner.examples):
        try:
            read_example(example, file.workers)
        except BadReply as error:
            fail(["planner", "examples", index, "reply"], f"The Planner could not reply like this. {error}")
    if file.skills.save_score and not (file.critic or team.own_critics):
        fail(["skills", "save_score"], "Scores come from a critic. Add `critic: {}` to the team.")


def _check_names(team: Team) -> None:
    file, fail = team.file, team.document.fail
    reserved = [USER, PLANNER, CRITIC] if file.critic else [USER, PLANNER]
    taken = {name.casefold(): name for name in reserved}
    for name in file.workers:
        if not _NAME.fullmatch(name):
            fail(["workers", name], "A name must start with a letter, and hold only letters, digits, _ and -.")
        if name.casefold() in taken:
            fail(["workers", name], f"This name clashes with {taken[name.casefold()]!r}. Choose another.")
        taken[name.casefold()] = name
    if resolve(agent := file.default_agent, file.workers) is None:
        advice = did_you_mean(agent, file.workers) or f" Use {PLANNER} or one of: {', '.join(file.workers)}."
        fail(["default_agent"], f"There is no worker {agent!r}.{advice}")


def _check_models(team: Team) -> None:
    file, fail = team.file, team.document.fail
    defined = list(dict.fromkeys([DEFAULT_MODEL, *file.models]))
    places = {PLANNER: ["planner"], CRITIC: ["critic"], **{name: ["workers", name] for name in file.workers}}
    places |= {critic_of(name): ["workers", name, "critic"] for name in team.own_critics}
    for role, place in places.items():
        if (model := team.model_name_of(role)) not in defined:
            advice = did_you_mean(model, defined) or " Define it under `models`."
            fail([*place, "model"], f"There is no model {model!r} in this team.{advice}")
    for name in defined:
        team.spec_named(name)
    if team.embeddings and team.embeddings.source != "server":
        fail(["embeddings"], "Name a model on a server: ollama:NAME, openai:NAME, or a model with a base_url.")


def _own_templates(team: Team) -> dict[str, str]:
    if team.file.prompts is None:
        return {}
    from jinja2 import Environment, TemplateSyntaxError

    folder = team.folder / team.file.prompts
    if not folder.is_dir():
        team.document.fail(["prompts"], f"{folder} is not a folder. Paths are relative to the team file.")
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*.j2"))}
    found = {name: path.read_text(encoding="utf-8-sig", errors="replace") for name, path in paths.items()}
    for name, path in paths.items():
        if name not in templates.built_in() and not any(name in text for text in found.values()):
            advice = did_you_mean(name, templates.built_in()) or " See the prompts folder for their names."
            raise TeamError(f"{path}:1: This replaces no built-in prompt, and no other template includes it.{advice}")
        try:
            Environment().parse(found[name])
        except TemplateSyntaxError as error:
            raise TeamError(f"{path}:{error.lineno}: Not a valid Jinja template: {error.message}") from None
    return found
