"""Keep an answer's question and query in ORCHESTRATOR.yaml, and know the question when it comes again."""

from pathlib import Path

from orchestrator.core.addressing import split_tag
from orchestrator.core.state import State
from orchestrator.data import folder_file
from orchestrator.engine.loop import keeper_of


def kept_query_for(message: str, state: State, workspace: Path) -> str:
    """It is empty unless the message is a kept question."""
    tag, request = split_tag(message)
    kept = folder_file.load(workspace).question(request)
    if kept is None or keeper_of(state, tag) is None:
        return ""
    return kept.sql
