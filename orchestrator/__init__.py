"""Ask about your files in plain words; get a planned, executed and recorded answer.

The names below and those of `orchestrator.plugin` are the whole public API. Every other module may change.
"""

import importlib
from typing import TYPE_CHECKING

from orchestrator.version import __version__ as __version__

if TYPE_CHECKING:
    from orchestrator.core.checklist import Checklist
    from orchestrator.core.events import Outcome
    from orchestrator.core.result import Result
    from orchestrator.engine.approval import Approval, Correction
    from orchestrator.engine.step import StepContext
    from orchestrator.engine.worker import Worker
    from orchestrator.errors import EditedSince, OrchestratorError, StepError
    from orchestrator.models.scripted import ScriptedModel
    from orchestrator.session.api import Session
    from orchestrator.session.recorded import Transcript
    from orchestrator.session.replay import Replay

__all__ = [
    "Approval",
    "Checklist",
    "Correction",
    "EditedSince",
    "OrchestratorError",
    "Outcome",
    "Replay",
    "Result",
    "ScriptedModel",
    "Session",
    "StepContext",
    "StepError",
    "Transcript",
    "Worker",
]

# Imported on first use, so that `orchestrator --help` does not wait for them.
_HOMES = {
    "Approval": "engine.approval",
    "Checklist": "core.checklist",
    "Correction": "engine.approval",
    "EditedSince": "errors",
    "OrchestratorError": "errors",
    "Outcome": "core.events",
    "Replay": "session.replay",
    "Result": "core.result",
    "ScriptedModel": "models.scripted",
    "Session": "session.api",
    "StepContext": "engine.step",
    "StepError": "errors",
    "Transcript": "session.recorded",
    "Worker": "engine.worker",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'orchestrator' has no attribute {name!r}")
    return getattr(importlib.import_module(f"orchestrator.{_HOMES[name]}"), name)
