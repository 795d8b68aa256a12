"""The commands that set a team up: `init`, `check` and `skills`."""

import asyncio
import json
from argparse import Namespace
from dataclasses import asdict, dataclass, field
from pathlib import Path

from orchestrator import background
from orchestrator.cli.ui.screen import Screen
from orchestrator.core.roles import DEFAULT_MODEL
from orchestrator.engine.skills import SkillLibrary
from orchestrator.engine.worker import Worker
from orchestrator.errors import OrchestratorError, UsageError, did_you_mean
from orchestrator.models import checkpoints, llama_program
from orchestrator.models.client import ServedModel
from orchestrator.models.pool import Pool
from orchestrator.models.spec import ModelSpec
from orchestrator.sandbox.policy import LABELS
from orchestrator.sandbox.probe import for_own_code, why_none
from orchestrator.session.api import absolute
from orchestrator.team.loading import load_team
from orchestrator.team.team import Team, shipped
from orchestrator.text import one_line


@dataclass(slots=True)
class Finding:
    subject: str
    details: list[str] = field(default_factory=list)
    problem: str | None = None


def init(arguments: Namespace) -> int:
    name, target = arguments.team or "default", absolute(arguments.file)
    if name not in shipped():
        raise UsageError(f"--team names the shipped team to start from: {', '.join(shipped())}.")
    target = target / "team.yaml" if target.is_dir() else target
    try:
        with target.open("xb") as file:
            file.write(shipped()[name].read_bytes())
    except FileExistsError:
        raise UsageError(f"{target} exists already, and was left as it is. Name another file.") from None
    except OSError as error:
        raise UsageError(f"Cannot write {target}: {error.strerror}. Name another file.") from None
    Screen().answer(f"Wrote {target}. Edit it, then try: orchestrator check --team {target.name}")
    return 0


def check(arguments: Namespace) -> int:
    team = load_team(arguments.team).with_model(arguments.model, arguments.base_url)
    workers = list(team.make_workers().values())
    team.check_models(team.roles(workers))
    findings = background.submit(_examine(team, workers, arguments.model_source)).result()
    screen = Screen(all_to_output=True)
    if arguments.json:
        screen.answer(json.dumps([asdict(finding) for finding in findings]))
    for finding in () if arguments.json else findings:
        screen.note(f"{'FAIL' if finding.problem else 'ok':<5}{finding.subject}", "red" if finding.problem else "")
        for line in (*(one_line(detail, 200) for detail in finding.details), *(finding.problem or "").splitlines()):
            screen.note(f"       {line}")
    return int(any(finding.problem for finding in findings))


def skills(arguments: Namespace) -> int:
    folder = load_team(arguments.team).skills_folder(absolute(arguments.sessions))
    manage_skills(Screen(as_json=arguments.json), folder, arguments.action, arguments.name)
    return 0


def manage_skills(screen: Screen, folder: Path, action: str, name: str | None) -> None:
    library = SkillLibrary(folder)
    if action == "list":
        found, complaints = library.read_all()
        for skill in found:
            screen.answer(json.dumps(asdict(skill)) if screen.as_json else f"{skill.name}: {one_line(skill.task, 100)}")
        for complaint in complaints:
            screen.note(complaint)
        if not (found or complaints):
            screen.note(f"There are no skills in {library.folder}. /save keeps one.")
    elif not name or action not in ("show", "delete"):
        raise UsageError("Write `show NAME` or `delete NAME`.")
    elif action == "show":
        skill = library.get(name)
        screen.answer(json.dumps(asdict(skill)) if screen.as_json else f"# {one_line(skill.task, 500)}\n{skill.code}")
    else:
        library.delete(name)
        screen.note(f"Deleted {name}.")


async def _examine(team: Team, workers: list[Worker], model_source: str) -> list[Finding]:
    roles: dict[ModelSpec, list[str]] = {}
    for role in team.roles(workers):
        roles.setdefault(team.spec_of(role), []).append(role)
    kind = for_own_code()
    sandbox = Finding(f"Sandbox: {LABELS.get(kind, 'none, so code runs only after you approve it')}")
    if kind == "none":
        sandbox.details.append(why_none())
    models = (_model(spec, names, _source_of(team, names[0], model_source)) for spec, names in roles.items())
    examined = [*models, *map(_worker, workers)]
    return [sandbox, *await asyncio.gather(*examined)]


def _source_of(team: Team, role: str, model_source: str) -> str:
    team, role = team.holder_of(role)
    name = team.model_name_of(role)
    if name == DEFAULT_MODEL and model_source:
        return f"set by {model_source}"
    return f"set by the team {team.source}" if name in team.file.models else "the built-in default"


async def _model(spec: ModelSpec, roles: list[str], source: str) -> Finding:
    finding, pool = Finding(f"Model {spec.label}", [f"{spec.profile} prompts, for {', '.join(roles)}", source]), Pool()
    if spec.source == "hub" and not checkpoints.is_fetched(spec.name):
        finding.details.append("will be downloaded on first use")
    if spec.source in ("hub", "file"):
        try:
            finding.details.append(await asyncio.to_thread(llama_program.describe))
        except OrchestratorError as error:
            finding.problem = str(error)
    if isinstance(model := pool.get(spec), ServedModel):
        try:
            listed = await model.reach()
            if spec.provider == "llamacpp":  # it answers to any name
                finding.details.append(await _llama_server(model, listed or []))
            elif listed and not {spec.name, f"{spec.name}:latest"} & set(listed):
                finding.details.append(f"reached, but it does not list this name.{did_you_mean(spec.name, listed)}")
                if spec.provider == "ollama":
                    finding.details.append(f"to get it, run `ollama pull {spec.name}`")
        except OrchestratorError as error:
            finding.problem = str(error)
    await pool.close()
    return finding


async def _llama_server(model: ServedModel, listed: list[str]) -> str:
    window = await model.window()
    if window is None:
        raise UsageError("It does not answer at /props, as llama-server does. Check its address and its key.")
    return f"llama-server, with a window of {window:,} tokens, serving {', '.join(listed)}"


async def _worker(worker: Worker) -> Finding:
    finding = Finding(f"{worker.name} ({worker.options['type']}): {one_line(worker.description, 200)}")
    try:
        finding.details = await worker.check()
    except Exception as error:
        finding.problem = str(error) or type(error).__name__
    finally:
        await worker.close()
    for secret in filter(None, worker.secrets):
        finding.problem = finding.problem and finding.problem.replace(secret, "[secret]")
    return finding
