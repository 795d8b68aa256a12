"""Ask about your files in plain words; get a planned, executed and recorded answer.

The names below are the whole public API. Every other module may change between releases.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from orchestrator.approval import Approval
    from orchestrator.errors import OrchestratorError
    from orchestrator.history.replay import Replay
    from orchestrator.models.scripted import ScriptedModel
    from orchestrator.recorded import Transcript
    from orchestrator.result import Result
    from orchestrator.session import Session

__version__ = "0.1.0"
__all__ = ["Approval", "OrchestratorError", "Replay", "Result", "ScriptedModel", "Session", "Transcript"]

# Imported on first use, so that `orchestrator --help` does not wait for them.
_HOMES = {
    "Approval": "approval",
    "OrchestratorError": "errors",
    "Replay": "history.replay",
    "Result": "result",
    "ScriptedModel": "models.scripted",
    "Session": "session",
    "Transcript": "recorded",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'orchestrator' has no attribute {name!r}")
    return getattr(importlib.import_module(f"orchestrator.{_HOMES[name]}"), name)
