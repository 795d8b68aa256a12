"""`config`, and the user's defaults for a command's options."""

import json
import os
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from orchestrator.errors import UsageError, did_you_mean

FORMAT = 1
KEYS = {"model": "embedded", "base-url": "", "team": "default", "sessions": "sessions"}  # with their built-in values
_SECRET_WORDS = ("key", "token", "secret", "password", "sig")


@dataclass(frozen=True, slots=True)
class Setting:
    value: str
    source: str  # a variable's name, or the file's path


def config(arguments: Namespace) -> int:
    from orchestrator.cli.ui.screen import Screen

    screen, key = Screen(), (arguments.key or "").replace("_", "-")
    if arguments.action:
        stored = _stored()
        if key not in KEYS:
            is_secret = any(word in key.lower() for word in _SECRET_WORDS)
            hint = (
                " Keys stay in the environment, such as in ORCHESTRATOR_API_KEY."
                if is_secret
                else did_you_mean(key, KEYS)
            )
            raise UsageError(f"There is no setting {key!r}.{hint} The settings: {', '.join(KEYS)}.")
        if (arguments.action == "set") != bool(arguments.value):
            raise UsageError("Write `config set KEY VALUE` or `config unset KEY`.")
        stored.pop(key, None)
        _store(stored | ({key: _checked(key, arguments.value)} if arguments.value else {}))
    found = {name: settings().get(name) or Setting(value, "built in") for name, value in KEYS.items()}
    if arguments.json:
        screen.answer(
            json.dumps({name: {"value": each.value or None, "source": each.source} for name, each in found.items()})
        )
    for name, each in () if arguments.json else found.items():
        screen.answer(f"{name:<10}{each.value or 'none'}  ({each.source})")
    return 0


def settings() -> dict[str, Setting]:
    found = {key: Setting(value, str(_path())) for key, value in _stored().items()}
    for key in KEYS:
        if value := os.environ.get(variable := f"ORCHESTRATOR_{key.upper().replace('-', '_')}"):
            found[key] = Setting(value, variable)
    return found


def remember_model(name: str) -> None:
    _store(_stored() | {"model": _checked("model", name)})


def apply_defaults(arguments: Namespace) -> None:
    """Fill in what neither a flag, the session nor the team says. Also notes in `model_source` who chose the model."""
    found = settings()
    if not arguments.sessions:
        arguments.sessions = found["sessions"].value if "sessions" in found else KEYS["sessions"]
    arguments.model_source = "--model" if arguments.model else ""
    if arguments.session or "id" in arguments or not arguments.takes_defaults:
        return
    if not arguments.team and "team" in found:
        arguments.team = found["team"].value
    model, address = found.get("model"), found.get("base-url")
    if model and not arguments.model and "--model" in arguments.options and not _names_a_model(arguments.team):
        arguments.model, arguments.model_source = model.value, model.source
    if address and arguments.model and not arguments.base_url and _needs_address(arguments.model):
        arguments.base_url = address.value


def _names_a_model(team: str | None) -> bool:
    from orchestrator.core.roles import DEFAULT_MODEL
    from orchestrator.team.loading import load_team

    return DEFAULT_MODEL in load_team(team).file.models


def _needs_address(model: str) -> bool:
    """A name such as ollama:NAME says by itself where it runs."""
    from orchestrator.models.spec import ModelEntry, parse

    try:
        parse(ModelEntry(model), Path())
    except UsageError:
        return True
    return False


def _checked(key: str, value: str) -> str:
    """Paths are made absolute, since the default applies in every folder."""
    from orchestrator.models.spec import ModelEntry, parse
    from orchestrator.team.loading import load_team

    if key == "base-url":
        parse(ModelEntry("any", value), Path())
        address = urlsplit(value)
        if address.username or any(
            word in name.lower() for name, _ in parse_qsl(address.query) for word in _SECRET_WORDS
        ):
            raise UsageError("That address seems to hold a key, which is never stored. Put it in ORCHESTRATOR_API_KEY.")
    if key == "team":
        return load_team(value).source
    is_path = key == "sessions" or (value.lower().endswith(".gguf") and not value.startswith("hf:"))
    return os.path.abspath(os.path.expanduser(value)) if is_path else value


def _path() -> Path:
    import platformdirs

    return platformdirs.user_config_path("orchestrator", appauthor=False) / "config.json"


def _stored() -> dict[str, str]:
    try:
        data = json.loads(_path().read_bytes())
        if data.pop("format", FORMAT) > FORMAT:
            raise UsageError(f"{_path()} was written by a later release. Upgrade Orchestrator, or delete the file.")
        if not all(key in KEYS and isinstance(value, str) for key, value in data.items()):
            raise ValueError(f"it may hold only text for {', '.join(KEYS)}")
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return {}
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise UsageError(f"{_path()} cannot be used: {error}. Fix it or delete it.") from None
    return dict(data)


def _store(values: dict[str, str]) -> None:
    from orchestrator.transcript.file import write_whole

    write_whole(_path().resolve(), json.dumps({"format": FORMAT, **values}, indent=2).encode() + b"\n")
