"""Choose the files that the coder is shown for a task, and look into them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from orchestrator.plugin import (
    Sandbox,
    StepContext,
    files_missing,
    files_named,
    is_named,
    is_table,
    of_series_named,
    patterns_named,
)

_LISTED_FILES = 30
_MOST_SHOWN = 6
_RECENT_TURNS = 4
_PATTERN = re.compile(r"\S*\*\S*")  # whose end may look like the name of a file


async def preview(step: StepContext, files: Sequence[str], sandbox: Sandbox) -> dict[str, Any]:
    """The kernel's variables and the catalogue's account of each file that the task names; or else a list of files."""
    combined = await sandbox.combined(step)
    named = _named_outright(step, files)
    was_asked_for = _was_asked_for(step, named)
    if not named and not (step.inputs and step.tables):
        named = _wholes_named(step.task, combined)
        named += _tables_named_by_stem(step.task, [name for name in files if combined.get(name) not in named])
    if named and not step.direct:
        was_asked_for = True  # the Planner chose from the tables' columns
    in_folder = [] if named else _in_folder_named(step.task, files)
    in_folder = _as_wholes(in_folder, combined)
    offered = _as_wholes(files, combined)
    shown = named or in_folder[:1]
    is_chosen = in_folder or step.inputs or was_asked_for
    if step.model_profile.guesses_silently and not is_chosen and all(map(is_table, named)):
        shown = list(dict.fromkeys([*named, *await _likely_tables(step, offered)]))[:_MOST_SHOWN]
    seen = await sandbox.peek(step, shown)
    listing: list[str] = []
    if not named:
        listing = await _pick(step, "files", in_folder or offered, _LISTED_FILES)
    return seen | {
        "missing": files_missing(_PATTERN.sub("", step.task), files),
        "listing": listing,
        "is_sample": bool(in_folder),
        "is_named": bool(named) and shown == named,
    }


async def _pick(step: StepContext, kind: str, names: Sequence[str], most: int) -> list[str]:
    return await step.pick(kind, {name: name for name in names}, most)


def _named_outright(step: StepContext, files: Sequence[str]) -> list[str]:
    """By the task, or else by the user's request, or else by the results that the step is given."""
    results = "\n".join(earlier.result[:2000] for earlier in step.inputs)
    return _named_in(step.task, files) or _named_in(step.request, files) or files_named(results, files)


def _named_in(text: str, files: Sequence[str]) -> list[str]:
    return [*patterns_named(text, files), *files_named(_PATTERN.sub("", text), files)]


def _as_wholes(files: Sequence[str], combined: Mapping[str, str]) -> list[str]:
    """With one pattern in place of the parts of each combined table."""
    return list(dict.fromkeys(combined.get(name, name) for name in files))


def _wholes_named(text: str, combined: Mapping[str, str]) -> list[str]:
    return _as_wholes(of_series_named(list(combined), text), combined)[:_MOST_SHOWN]


def _tables_named_by_stem(text: str, files: Sequence[str]) -> list[str]:
    """Only a hint, since "data" or "sales" may be meant as an ordinary word."""
    return [name for name in files if is_table(name) and is_named(PurePosixPath(name).stem, text)][:_MOST_SHOWN]


def _was_asked_for(step: StepContext, files: Sequence[str]) -> bool:
    earlier = [turn.message for turn in step.earlier_turns[-_RECENT_TURNS:]]
    text = "\n".join([*earlier, step.request])
    return bool(files_named(text, files) or _tables_named_by_stem(text, files))


def _in_folder_named(text: str, files: Sequence[str]) -> list[str]:
    folders: set[str] = set()
    for file in files:
        folders.update(_folders_of(file))
    named = {folder for folder in folders if is_named(folder, text)}
    return [file for file in files if named.intersection(_folders_of(file))]


def _folders_of(file: str) -> list[str]:
    return file.split("/")[:-1]


async def _likely_tables(step: StepContext, files: Sequence[str]) -> list[str]:
    """Where nobody has chosen a table, the coder sees several, unless it recalls them."""
    recalled = "\n".join(message.content for exchange in step.memory for message in exchange)
    tables = [name for name in files if is_table(name) and not is_named(name, recalled)]
    return await _pick(step, "tables", tables, _MOST_SHOWN)
