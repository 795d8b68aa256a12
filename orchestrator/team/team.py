"""A checked team: its models by role, its workers and its rules."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path

from orchestrator.core.addressing import resolve
from orchestrator.core.events import ENGINE, Configured, Rules, Usage
from orchestrator.core.output_schema import schema_mistake
from orchestrator.core.plan import CRITIC, PLANNER, WorkerCard, critic_of
from orchestrator.core.roles import DEFAULT_MODEL, Role
from orchestrator.data.yaml_file import Document
from orchestrator.engine.config import EngineConfig
from orchestrator.engine.worker import Worker
from orchestrator.errors import OptionError, SandboxError, TeamError, UsageError
from orchestrator.models import spec as specs
from orchestrator.models import templates
from orchestrator.models.prices import cost_of, is_own
from orchestrator.models.spec import ModelEntry, ModelSpec
from orchestrator.team.composed import Staff, TeamWorker, WorkflowWorker
from orchestrator.team.extending import Layered, keeps_its_folder
from orchestrator.team.registry import worker_class
from orchestrator.team.team_file import TeamFile, worker_schema


@dataclass(frozen=True)
class Team:
    source: str  # a shipped team's name, or a file's absolute path
    document: Document
    templates: dict[str, str]
    model: str | None = None  # these two replace the default model
    base_url: str | None = None
    moved_to: Path | None = None  # where its folder's files are on another machine
    embedded: str = specs.EMBEDDED  # a session keeps the one that it began with
    teams: dict[str, "Team"] = field(default_factory=dict)  # those of its `team` workers
    plans: dict[str, Document] = field(default_factory=dict)  # those of its `workflow` workers

    @cached_property
    def file(self) -> TeamFile:
        return TeamFile.model_validate(self.document.data)

    @property
    def is_shipped(self) -> bool:
        return self.source in shipped()

    @property
    def folder(self) -> Path:
        return self.moved_to or folder_of(self.source)

    def _folder_for(self, name: str) -> Path:
        if keeps_its_folder(self.file.workers[name].type) and isinstance(self.document, Layered) and not self.moved_to:
            return self.document.folders.get(name, self.folder)
        return self.folder

    def with_model(self, model: str | None, base_url: str | None) -> "Team":
        if base_url and not model:
            raise UsageError("--base-url needs the model's name too. Add --model NAME.")
        if not model:
            return self
        spec = specs.parse(ModelEntry(model, base_url), Path.cwd())
        name = spec.name if spec.source == "file" else model
        embedded = specs.EMBEDDED if model == "embedded" else self.embedded
        return replace(self, model=name, base_url=base_url, embedded=embedded)

    @cached_property
    def own_critics(self) -> dict[str, Role]:
        """By worker."""
        critics = {name: entry.critic for name, entry in self.file.workers.items()}
        return {name: critic for name, critic in critics.items() if critic}

    def called(self, name: str) -> "Team":
        """The team of a `team` worker, on the model that the user named."""
        team = replace(self.teams[name], model=self.model, base_url=self.base_url, embedded=self.embedded)
        if self.moved_to is None:
            return team
        return replace(team, moved_to=self.moved_to / os.path.relpath(team.folder, folder_of(self.source)))

    def family(self) -> Iterator["Team"]:
        """Itself, and the teams that work for it at any depth."""
        yield self
        for name in self.teams:
            yield from self.called(name).family()

    def holder_of(self, role: str) -> tuple["Team", str]:
        """The team that has a role such as `Engineering/Coder`, and its name there."""
        name, slash, rest = role.partition("/")
        return self.called(name).holder_of(rest) if slash else (self, role)

    def model_name_of(self, role: str) -> str:
        for name, critic in self.own_critics.items():
            if role == critic_of(name):
                return critic.model
        if role in self.file.workers:
            return str(self.file.workers[role].model)
        return (self.file.critic if role == CRITIC and self.file.critic else self.file.planner).model

    def spec_of(self, role: str) -> ModelSpec:
        team, role = self.holder_of(role)
        return team.spec_named(team.model_name_of(role))

    def spec_named(self, name: str) -> ModelSpec:
        entry = self.file.models.get(name)
        if self.model == specs.SCRIPTED and not self.base_url:  # stands in for every model, and keeps their prompts
            own = specs.parse(entry or ModelEntry(self.model), self.folder)
            return ModelSpec("script", self.model, profile=own.profile, context=own.context, price=own.price)
        if name == DEFAULT_MODEL and self.model:
            key = specs.KEY_VARIABLE if self.base_url and os.environ.get(specs.KEY_VARIABLE) else None
            return specs.parse(ModelEntry(self.model, self.base_url, key), self.folder, self.embedded)
        with self.errors_at("models", name):
            return specs.parse(entry or ModelEntry("embedded"), self.folder, self.embedded)

    @property
    def embeddings(self) -> ModelSpec | None:
        """None is the local model."""
        with self.errors_at("embeddings"):
            return specs.parse(self.file.embeddings, self.folder) if self.file.embeddings else None

    def roles(self, workers: Iterable[Worker]) -> list[str]:
        """Those that may call a model."""
        roles = [PLANNER]
        for worker in workers:
            if isinstance(worker, TeamWorker):
                roles += [f"{worker.name}/{role}" for role in worker.staff.roles]
            elif worker.uses_model:
                roles.append(worker.name)
        roles += map(critic_of, self.own_critics)
        return [*roles, CRITIC] if self.file.critic else roles

    def skills_folder(self, sessions: Path) -> Path:
        folder = self.file.skills.folder
        return self.folder / Path(os.path.expanduser(folder)) if folder else sessions / "skills"

    def check_models(self, roles: Iterable[str]) -> None:
        """That the files and keys which these roles need are here."""
        for team, role in map(self.holder_of, roles):
            if team is not self:
                team.check_models([role])
                continue
            name = self.model_name_of(role)
            spec = self.spec_named(name)
            is_from_flag = name == DEFAULT_MODEL and self.model
            with nullcontext() if is_from_flag else self.errors_at("models", name, "api_key_env"):
                specs.check_available(spec)
            if self.file.limits.cost is not None and not is_own(spec) and cost_of(spec, Usage()) is None:
                advice = "Give the model a `price`, with 0 if it is free, or remove the limit."
                self.document.fail(["limits", "cost"], f"The price of {spec.label} is not known. {advice}")
        if embeddings := self.embeddings:
            with self.errors_at("embeddings", "api_key_env"):
                specs.check_available(embeddings)

    def make_workers(self) -> dict[str, Worker]:
        """This imports the team's own code."""
        workers = {name: self.make_worker(name) for name in self.file.workers}
        for name, worker in workers.items():
            with self._option_errors_of(name):
                worker.join(workers)
        for name, worker in workers.items():
            if isinstance(worker, WorkflowWorker):
                with self._option_errors_of(name):
                    worker.trace(workers)
        return workers

    @contextmanager
    def _option_errors_of(self, name: str) -> Iterator[None]:
        try:
            yield
        except OptionError as error:
            self.document.fail(["workers", name, *error.place], str(error))

    def _as_staff(self) -> Staff:
        workers = self.make_workers()
        configured = self.configured((worker.card for worker in workers.values()), Path())
        return Staff(workers, self.roles(workers.values()), self.engine_config, configured)

    def make_worker(self, name: str, *, for_dry_run: bool = False) -> Worker:
        options = self.file.workers[name].options
        with self.errors_at("workers", name, "type"):
            kind = worker_class(options["type"], self.folder)
        if for_dry_run and "sandbox" in kind.options_schema:
            options = options | {"sandbox": "none"}  # nothing will run, and that sandbox may not work here
        if not self.is_shipped:  # those are checked by the tests, which spares start-up the validator
            self.document.check(["workers", name], options, worker_schema(kind))
        mistake = schema_mistake(options["output"]) if "output" in options.keys() - kind.options_schema else None
        if mistake:
            self.document.fail(["workers", name, "output", *mistake.path], mistake.message)
        if self.file.databases:
            shared = {name: entry.model_dump() for name, entry in self.file.databases.items()}
            options = options | {"databases": shared | options.get("databases", {})}
        try:
            worker = kind(name, options, self._folder_for(name))
            _ = worker.card, worker.secrets
        except SandboxError:
            raise
        except OptionError as error:
            self.document.fail(["workers", name, *error.place], str(error))
        except (TeamError, ValueError) as error:
            self.document.fail(["workers", name, *kind.required_options[:1]], str(error))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            self.document.fail(["workers", name], f"Making it failed with {cause}. Does it call super().__init__?")
        if isinstance(worker, TeamWorker):
            worker.hire(self.called(name)._as_staff())
        elif isinstance(worker, WorkflowWorker):
            worker.document = self.plans[name]
        return worker

    def rules(self, cards: Iterable[WorkerCard]) -> Rules:
        file = self.file
        return Rules(
            cards=tuple(cards),
            default_agent=resolve(file.default_agent, file.workers) or PLANNER,
            review=file.planner.review or self.spec_of(PLANNER).model_profile.review,
            user_code=file.user_code,
            limits=file.limits,
        )

    @cached_property
    def engine_config(self) -> EngineConfig:
        return EngineConfig(
            spec_of=cache(self.spec_of),
            templates=templates.Templates(self.templates),
            planner=self.file.planner,
            critic=self.file.critic,
            own_critics=self.own_critics,
            save_score=self.file.skills.save_score,
            embeddings=self.embeddings,
        )

    def configured(self, cards: Iterable[WorkerCard], workspace: Path) -> Configured:
        return Configured(
            team=self.document.data,
            team_source=self.source,
            workspace=str(workspace),
            rules=self.rules(cards),
            model=self.model,
            base_url=self.base_url,
            templates=self.templates,
            build=templates.build_digest(),
            embedded=self.embedded,
            engine=ENGINE,
            parts=self._digest_of_parts(),
        )

    def _digest_of_parts(self) -> str:
        documents = [team.document for team in self.family()][1:]
        for team in self.family():
            documents += team.plans.values()
        if not documents:
            return ""
        return hashlib.sha256(json.dumps([each.data for each in documents]).encode()).hexdigest()[:16]

    @contextmanager
    def errors_at(self, *place: str) -> Iterator[None]:
        try:
            yield
        except (TeamError, UsageError) as error:
            self.document.fail(place, str(error))


def folder_of(source: str) -> Path:
    """Paths are relative to the team file. A team that has no file of the user's takes the current folder."""
    return Path(source).parent if Path(source).is_absolute() else Path.cwd()


@cache
def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("orchestrator.configs"))).glob("*.yaml"))}
