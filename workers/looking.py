"""Choose the files that the coder is shown for a task, and look into them."""

import re
from collections.abc import Sequence
from typing import Any

from orchestrator.workers.mentions import MOST_FILES, files_in_folder_named, files_missing, files_named

from orchestrator.events import Message
from orchestrator.kernel.kernel import Kernel
from orchestrator.relevance import most_relevant
from orchestrator.text import FILE_NAME
from orchestrator.worker import StepContext

_LISTED_FILES = 30
_THE_SAME = re.compile(r"\bsame\b|^\W*(?:\w+ ){1,2}that\b", re.IGNORECASE)
_LOADS = re.compile(r"""^df = read_table\((['"])(.+?)\1\)""", re.MULTILINE)
_HOUSEKEEPING = re.compile(r"\b(?:copy|delete|erase|move|remove|rename) (?:the |my )?(?:file )?['\"`]?", re.I)
_ASKS_FOR_CHANGE = re.compile(
    r"\b(add|clean|convert|create|delete|drop|exclude|fill|filter|join|keep|merge|only|remove|rename|replace|sort)\b",
    re.I,
)


async def look(step: StepContext, files: Sequence[str], kernel: Kernel) -> dict[str, Any]:
    """The kernel's variables and the start of each file that the task is about; or else a list of files."""
    named = (
        files_named(step.task, files)
        or files_named(step.request, files)
        or files_named("\n".join(earlier.result[:2000] for earlier in step.inputs), files)
    )
    in_folder = [] if named else files_in_folder_named(step.task, files)
    listing = in_folder or files
    if step.profile == "compact":
        if not (named or in_folder):
            named = await _implied(step, files, kernel)
        if _is_housekeeping(step.task):
            named, listing = [], named or listing  # shown a table's columns, it deletes one of those
    return await kernel.look(named or in_folder[:1]) | {
        "missing": files_missing(step.task, files),
        "listing": [] if named else listing[:_LISTED_FILES],
        "is_sample": bool(in_folder),
    }


async def _implied(step: StepContext, files: Sequence[str], kernel: Kernel) -> list[str]:
    """The files that a small model needs to see for a task that names none."""
    if not step.memory:
        return [] if FILE_NAME.search(step.task) else await _tables_spoken_of(step.task, files, kernel)
    if _THE_SAME.search(step.task):  # a table loaded afresh would draw it away from the last result
        return _texts_just_named(step.memory, files)
    return [name for name in _table_to_reload(step.memory) if name in files]


async def _tables_spoken_of(task: str, files: Sequence[str], kernel: Kernel) -> list[str]:
    """Of a few tables, the one whose columns the task mentions. Shown only its name, a small model invents them."""
    tables = [name for name in files if name.lower().endswith((".csv", ".tsv"))]
    if not 0 < len(tables) <= MOST_FILES:
        return []
    headers = [
        " ".join(column["name"] for table in file["tables"] for column in table["columns"])
        for file in (await kernel.look(tables))["files"]
    ]
    return [tables[n] for n in most_relevant(task, headers, 1, least_shared=1)]


def _table_to_reload(memory: Sequence[Sequence[Message]]) -> list[str]:
    """The file behind `df`, unless a task since it was read asked for a change to the data.

    A small model overwrites columns on its way to an answer, and a follow-up would then build on the wreck.
    """
    for task, *_, reply in reversed(memory):
        if _ASKS_FOR_CHANGE.search(task.content.rpartition("Task:")[2]):
            break
        if loaded := _LOADS.search(reply.content):
            return [loaded[2]]
    return []


def _texts_just_named(memory: Sequence[Sequence[Message]], files: Sequence[str]) -> list[str]:
    """The text files of the latest task, where a value that was never given a name can still be found."""
    task = memory[-1][0].content.rpartition("Task:")[2]
    return [name for name in files_named(task, files) if name.endswith(".txt")]


def _is_housekeeping(task: str) -> bool:
    """Whether it is about a file as a whole, and not about what the file holds."""
    found = _HOUSEKEEPING.search(task)
    return bool(found and FILE_NAME.match(task, found.end()))
