"""A checked team: its models by role, its workers and its rules."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from orchestrator.core.addressing import resolve
from orchestrator.core.events import ENGINE, Configured, Limits, Rules
from orchestrator.core.plan import CRITIC, PLANNER, USER, WorkerCard
from orchestrator.engine.planner.reader import read_reply
from orchestrator.engine.skills import SkillLibrary
from orchestrator.engine.worker import Worker
from orchestrator.errors import BadReply, OptionError, TeamError, UsageError, did_you_mean
from orchestrator.models import spec as specs
from orchestrator.models import templates
from orchestrator.team import schema, yaml_file
from orchestrator.team.registry import reaches_outside, worker_class
from orchestrator.team.yaml_file import Document, Place

DEFAULT = "default"
_NAME = re.compile(r"[^\W\d][\w-]{0,63}")


@dataclass(frozen=True, slots=True)
class Team:
    source: str  # a shipped team's name, or a file's absolute path
    document: Document
    templates: dict[str, str]
    model: str | None = None  # these two replace the default model
    base_url: str | None = None
    moved_to: Path | None = None  # where its folder's files are on another machine
    embedded: str = specs.EMBEDDED  # a session keeps the one that it began with

    @property
    def data(self) -> dict[str, Any]:
        return dict(self.document.data)

    @property
    def folder(self) -> Path:
        """Paths are relative to the team file. A shipped team has no folder of the user's, so it takes the current."""
        return self.moved_to or (Path(self.source).parent if Path(self.source).is_absolute() else Path.cwd())

    def with_model(self, model: str | None, base_url: str | None) -> "Team":
        if base_url and not model:
            raise UsageError("--base-url needs the model's name too. Add --model NAME.")
        if not model:
            return self
        spec = specs.parse({"model": model, "base_url": base_url}, Path.cwd())
        name = spec.name if spec.source == "file" else model
        embedded = specs.EMBEDDED if model == "embedded" else self.embedded
        return replace(self, model=name, base_url=base_url, embedded=embedded)

    def spec_of(self, role: str) -> specs.ModelSpec:
        settings = self.data["workers"][role] if role in self.data["workers"] else self.data.get(role.lower(), {})
        return self.spec_named(settings.get("model", DEFAULT))

    def spec_named(self, name: str) -> specs.ModelSpec:
        if self.model == specs.SCRIPTED and not self.base_url:  # stands in for every model, and keeps their prompts
            own = specs.parse(self.data.get("models", {}).get(name, self.model), self.folder)
            return specs.ModelSpec("script", self.model, profile=own.profile, context=own.context)
        if name == DEFAULT and self.model:
            has_key = self.base_url and os.environ.get(specs.KEY_VARIABLE)
            key = {"api_key_env": specs.KEY_VARIABLE} if has_key else {}
            return specs.parse({"model": self.model, "base_url": self.base_url, **key}, self.folder, self.embedded)
        with self._at("models", name):
            return specs.parse(self.data.get("models", {}).get(name, "embedded"), self.folder, self.embedded)

    def roles(self, workers: Iterable[Worker]) -> list[str]:
        """Those that may call a model."""
        return [PLANNER, *(worker.name for worker in workers if worker.uses_model), *[CRITIC] * ("critic" in self.data)]

    def library(self, sessions: Path) -> SkillLibrary:
        folder = self.data.get("skills", {}).get("folder")
        return SkillLibrary(self.folder / Path(os.path.expanduser(folder)) if folder else sessions / "skills")

    def check_models(self, roles: Iterable[str]) -> None:
        """That the files and keys which these roles need are here."""
        for role in roles:
            spec = self.spec_of(role)
            name = next(name for name in (*self.data.get("models", {}), DEFAULT) if self.spec_named(name) == spec)
            if name == DEFAULT and self.model:
                specs.check_available(spec)
            with self._at("models", name, "api_key_env"):
                specs.check_available(spec)
        if "embeddings" in self.data:
            with self._at("embeddings", "api_key_env"):
                specs.check_available(specs.parse(self.data["embeddings"], self.folder))

    def make_workers(self) -> dict[str, Worker]:
        """This imports the team's own code."""
        workers = {name: self.make_worker(name) for name in self.data["workers"]}
        for name, worker in workers.items():
            try:
                worker.join(workers)
            except OptionError as error:
                self.document.fail(["workers", name, *error.place], str(error))
        return workers

    def make_worker(self, name: str, *, for_dry_run: bool = False) -> Worker:
        options = self.data["workers"][name]
        if for_dry_run and "sandbox" in options:
            options = options | {"sandbox": "none"}  # nothing will run, and that sandbox may not work here
        with self._at("workers", name, "type"):
            kind = worker_class(options["type"], self.folder)
        if self.source not in shipped():  # those are checked by the tests, which spares start-up the validator
            self.document.check(["workers", name], options, schema.of_worker(kind))
        try:
            worker = kind(name, options, self.folder)
            _ = worker.card, worker.secrets
        except OptionError as error:
            self.document.fail(["workers", name, *error.place], str(error))
        except (TeamError, ValueError) as error:
            self.document.fail(["workers", name, *kind.required_options[:1]], str(error))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            self.document.fail(["workers", name], f"Making it failed with {cause}. Does it call super().__init__?")
        return worker

    def rules(self, cards: Iterable[WorkerCard]) -> Rules:
        data = self.data
        review = "always" if self.spec_of(PLANNER).profile == "full" else "auto"
        return Rules(
            cards=tuple(cards),
            default_agent=resolve(data.get("default_agent", PLANNER), data["workers"]) or PLANNER,
            review=data.get("planner", {}).get("review", review),
            user_code=data.get("user_code", "refuse"),
            limits=Limits(**data.get("limits", {})),
        )

    def configured(self, cards: Iterable[WorkerCard], workspace: Path) -> Configured:
        return Configured(
            team=self.data,
            team_source=self.source,
            workspace=str(workspace),
            rules=self.rules(cards),
            model=self.model,
            base_url=self.base_url,
            templates=self.templates,
            build=templates.build_digest(),
            embedded=self.embedded,
            engine=ENGINE,
        )

    @contextmanager
    def _at(self, *place: str) -> Iterator[None]:
        try:
            yield
        except (TeamError, UsageError) as error:
            self.document.fail(place, str(error))


@cache
def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("orchestrator.configs"))).glob("*.yaml"))}


def load_team(name: str | os.PathLike[str] | None) -> Team:
    """A team file, or a shipped team by name. Nothing that it names is imported yet."""
    name = os.fspath(name or DEFAULT)
    path = Path(os.path.expanduser(name))
    if not path.is_file() and name in shipped():
        return Team(name, yaml_file.read(shipped()[name]), {})
    if not path.exists():
        nearby = [*shipped(), *(str(file) for file in path.parent.glob("*.y*ml"))]
        raise TeamError(
            f"There is no team {name!r}.{did_you_mean(name, nearby)} Give a file, or one of: {', '.join(shipped())}."
        )
    team = Team(str(path.resolve()), yaml_file.read(path), {})
    _check(team)
    return replace(team, templates=_own_templates(team))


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
    workers = {}
    for name, options in team.data["workers"].items():
        if reaches_outside(options):
            raise TeamError(f"The team file {team.source} is gone, and {name} is not taken on trust. Pass --team.")
        loosened = {"sandbox", "network", "writable", "python", *(() if options.get("approve") else ["approve"])}
        workers[name] = {key: value for key, value in options.items() if key not in loosened}
    return replace(team, document=replace(team.document, data=team.data | {"workers": workers, "skills": {}}))


def _check(team: Team) -> None:
    file = team.document
    file.check([], file.data, schema.TEAM)
    data = team.data
    taken = {name.casefold(): name for name in (USER, PLANNER, *[CRITIC] * ("critic" in data))}
    for name in data["workers"]:
        if not _NAME.fullmatch(name):
            file.fail(["workers", name], "A name must start with a letter, and hold only letters, digits, _ and -.")
        if name.casefold() in taken:
            file.fail(["workers", name], f"This name clashes with {taken[name.casefold()]!r}. Choose another.")
        taken[name.casefold()] = name

    models = [*dict.fromkeys([DEFAULT, *data.get("models", {})])]
    roles: list[tuple[Place, Any]] = [(["workers", name], options) for name, options in data["workers"].items()]
    for place, options in [*(([role], data.get(role, {})) for role in ("planner", "critic")), *roles]:
        if (model := options.get("model", DEFAULT)) not in models:
            advice = did_you_mean(str(model), models) or " Define it under `models`."
            file.fail([*place, "model"], f"There is no model {model!r} in this team.{advice}")
    for name in models:
        team.spec_named(name)
    if "embeddings" in data:
        with team._at("embeddings"):
            if specs.parse(data["embeddings"], team.folder).source != "server":
                raise TeamError("Name a model on a server: ollama:NAME, openai:NAME, or a model with a base_url.")
    for index, example in enumerate(data.get("planner", {}).get("examples", ())):
        try:
            read_reply(
                example["reply"] if isinstance(example["reply"], str) else json.dumps(example["reply"]), data["workers"]
            )
        except BadReply as error:
            file.fail(["planner", "examples", index, "reply"], f"The Planner could not reply like this. {error}")
    if "save_score" in data.get("skills", {}) and "critic" not in data:
        file.fail(["skills", "save_score"], "Scores come from a critic. Add `critic: {}` to the team.")
    if resolve(agent := data.get("default_agent", PLANNER), data["workers"]) is None:
        advice = did_you_mean(agent, data["workers"]) or f" Use {PLANNER} or one of: {', '.join(data['workers'])}."
        file.fail(["default_agent"], f"There is no worker {agent!r}.{advice}")


def _own_templates(team: Team) -> dict[str, str]:
    if "prompts" not in team.data:
        return {}
    from jinja2 import Environment, TemplateSyntaxError

    folder = team.folder / team.data["prompts"]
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
