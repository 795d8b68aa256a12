"""ORCHESTRATOR.yaml: what the owner of a workspace knows about it, in the form that code enforces."""

from orchestrator.data.folder_file.entries import NAME, ColumnEntry, FolderFile, JoinEntry, KeptQuestion, TableEntry
from orchestrator.data.folder_file.loading import load
from orchestrator.data.folder_file.writing import keep_question, set_column, set_filter, set_read

__all__ = [
    "NAME",
    "ColumnEntry",
    "FolderFile",
    "JoinEntry",
    "KeptQuestion",
    "TableEntry",
    "keep_question",
    "load",
    "set_column",
    "set_filter",
    "set_read",
]
