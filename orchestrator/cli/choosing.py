"""Before the embedded model's first download, offer the others that are at hand. Nothing here opens a connection."""

import os
import shutil
import sys
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from orchestrator.cli.config import remember_model
from orchestrator.errors import StorageError, UsageError

if TYPE_CHECKING:
    from orchestrator.cli.ui.screen import Screen
    from orchestrator.models.spec import ModelSpec

_CALLING_A_MODEL = ("chat:chat", "turns:run", "serve:serve", "batch:batch", "evaluate:evaluate")
_FOR_OLLAMA = "ollama:qwen3"
_WHAT_IS_SENT = (
    "A model is sent your requests and notes, the names of your files and columns, sample values, "
    "passages of your documents, and the results of steps."
)


@dataclass(frozen=True, slots=True)
class Offer:
    model: str
    terms: str


def choose_model(arguments: Namespace) -> None:
    if not _would_download_unasked(arguments):
        return
    offers = at_hand()
    if len(offers) == 1:
        return
    from orchestrator.cli.ui.screen import Screen

    screen = Screen()
    screen.note(f"Choose a model. {_WHAT_IS_SENT}", "")
    for number, offer in enumerate(offers, 1):
        screen.note(f"{number}. {offer.model}", "bold")
        screen.note(f"   {offer.terms}", "")
    arguments.model, arguments.model_source = _ask(screen, offers), "your choice"
    try:
        remember_model(arguments.model)
    except (OSError, StorageError) as error:
        screen.note(f"The choice could not be saved, so you will be asked again: {error}", "yellow")
    else:
        screen.note("Remembered. To change it, run `orchestrator config set model NAME`.")


def at_hand() -> list[Offer]:
    """By the environment alone."""
    from orchestrator.models.services import HOSTED

    terms = "Small, and runs on this machine, so nothing leaves it. It downloads 6.2 GB once, from Hugging Face."
    offers = [Offer("embedded", terms)]
    if shutil.which("ollama"):
        spec = _spec_of(_FOR_OLLAMA)
        where = "Nothing leaves this machine" if spec.is_loopback else f"All that goes to {_host_of(spec)}"
        offers.append(Offer(_FOR_OLLAMA, f"Runs in your Ollama, after `ollama pull {spec.name}`. {where}."))
    for provider, service in HOSTED.items():
        if os.environ.get(service.key_variable, "").strip():
            model = f"{provider}:{service.suggested_model}"
            where = f"All that goes to {_host_of(_spec_of(model))}"
            offers.append(Offer(model, f"{where}, and {service.title} bills the key in {service.key_variable}."))
    return offers


def _would_download_unasked(arguments: Namespace) -> bool:
    if arguments.handler not in _CALLING_A_MODEL or getattr(arguments, "stdio", False):
        return False
    if arguments.model or arguments.base_url or arguments.session:
        return False
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        return False
    from orchestrator.core.plan import PLANNER
    from orchestrator.models import checkpoints
    from orchestrator.models.spec import EMBEDDED
    from orchestrator.team.loading import load_team

    if checkpoints.is_fetched(EMBEDDED):
        return False
    team = load_team(arguments.team)
    return team.model_name_of(PLANNER) not in team.file.models


def _ask(screen: "Screen", offers: list[Offer]) -> str:
    from orchestrator.models.spec import check_available

    numbered = {str(number): offer.model for number, offer in enumerate(offers, 1)}
    while True:
        typed = screen.ask("A number, or another model's name (Enter for 1): ")
        if typed is None:
            raise KeyboardInterrupt
        model = numbered.get(typed or "1", typed)
        if model.isdecimal():
            screen.note(f"The numbers go from 1 to {len(offers)}.", "red")
            continue
        try:
            check_available(_spec_of(model))
        except UsageError as error:
            screen.note(str(error), "red")
        else:
            return model


def _spec_of(model: str) -> "ModelSpec":
    from orchestrator.models.spec import ModelEntry, parse

    return parse(ModelEntry(model), Path.cwd())


def _host_of(spec: "ModelSpec") -> str:
    return urlsplit(spec.base_url).netloc
