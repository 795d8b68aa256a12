"""Ask about your files in plain words; get a planned, executed and recorded answer.

The names below are the whole public API. Every other module may change between releases.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from orchestrator.approval import Approval
    from orchestrator.checklist import Checklist
    from orchestrator.errors import OrchestratorError
    from orchestrator.events import Outcome
    from orchestrator.history.replay import Replay
    from orchestrator.models.scripted import ScriptedModel
    from orchestrator.recorded import Transcript
    from orchestrator.result import Result
    from orchestrator.session import Session
    from orchestrator.worker import StepContext, StepError, Worker

__version__ = "0.1.0"
__all__ = [
    "Approval",
    "Checklist",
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
    "Approval": "approval",
    "Checklist": "checklist",
    "OrchestratorError": "errors",
    "Outcome": "events",
    "Replay": "history.replay",
    "Result": "result",
    "ScriptedModel": "models.scripted",
    "Session": "session",
    "StepContext": "worker",
    "StepError": "worker",
    "Transcript": "recorded",
    "Worker": "worker",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'orchestrator' has no attribute {name!r}")
    return getattr(importlib.import_module(f"orchestrator.{_HOMES[name]}"), name)
