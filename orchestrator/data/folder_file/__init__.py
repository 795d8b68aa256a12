"""ORCHESTRATOR.yaml: what the owner of a workspace knows about it, in the form that code enforces."""

from orchestrator.data.folder_file.entries import NAME, ColumnEntry, FolderFile, JoinEntry, KeptQuestion, TableEntry
from orchestrator.data.folder_file.loading import load
from orchestrator.data.folder_file.writing import add_join, keep_question, set_column, set_read, set_table

__all__ = [
    "NAME",
    "ColumnEntry",
    "FolderFile",
    "JoinEntry",
    "KeptQuestion",
    "TableEntry",
    "add_join",
    "keep_question",
    "load",
    "set_column",
    "set_read",
    "set_table",
]
