"""What the user consents to with an approval: what the worker may touch, and the files that its code names."""

import ast
import fnmatch
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.core.syntax import statements_in
from orchestrator.engine.worker import Worker
from orchestrator.plugin.sandbox import Sandbox
from orchestrator.sandbox.folders import Folders

_MOST_LITERALS = 500
_LONGEST_PATH = 1000  # characters


@dataclass(frozen=True, slots=True)
class Reach:
    language: str  # of the text; empty for a call
    powers: tuple[str, ...]  # sentences
    named: tuple[str, ...] = ()  # the workspace's files that the text names, by path, pattern or folder
    changeable: tuple[str, ...] = ()  # all that it could change or delete there


def reach_of(worker: Worker, text: str, folders: Folders, files: Sequence[str]) -> Reach:
    """`files` are those of the workspace."""
    named = _files_named(_literals(worker.language, text), files, folders.workspace)
    box = getattr(worker, "sandbox", None)
    if not isinstance(box, Sandbox):
        return Reach(worker.language, (_power_of_tool(worker),), named)
    grants = box.grants(folders)
    if grants["unconfined"]:
        power = "It has no sandbox. It can read, change and delete whatever you can, and use the network."
        return Reach(worker.language, (power,), named, tuple(files))
    writable = grants["writable"]
    network = "It can use the network, and so send out what it reads." if box.network else "It has no network."
    changeable = tuple(file for file in files if any(_is_inside(file, folder) for folder in writable))
    return Reach(worker.language, (_power_over_files(writable), network), named, changeable)


def _power_over_files(writable: Sequence[str]) -> str:
    if not writable:
        return "It can read the files in your folder, but cannot change them."
    if "." in writable:
        places = ["your whole folder", *(name for name in writable if os.path.isabs(name))]
    else:
        places = [f"{name}/" for name in writable]
    return f"It can read your folder, and change or delete files in {' and '.join(places)}. Undo brings them back."


def _power_of_tool(worker: Worker) -> str:
    if worker.language == "sql":
        return "It can read your tables, but cannot change them."
    if worker.language == "chart":
        return "It draws or saves an earlier result, inside this session."
    if worker.options.get("type") == "http":
        return f"It sends this request to {worker.options['base_url']}. Undo cannot take that back."
    return "It runs outside the sandbox, and can do whatever that tool does. Undo cannot take that back."


def _literals(language: str, text: str) -> list[str]:
    if language == "python":
        found = list(_python_literals(text))
    elif language == "bash":
        found = _shell_words(text)
    else:
        found = re.findall(r"""["']([^"'\n]+)["']""", text)
    return [each for each in dict.fromkeys(found) if 0 < len(each) < _LONGEST_PATH][:_MOST_LITERALS]


def _python_literals(code: str) -> Iterator[str]:
    for statement in statements_in(code):
        for node in ast.walk(statement):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


def _shell_words(script: str) -> list[str]:
    words = shlex.shlex(script, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    try:
        return list(words)
    except ValueError:  # a quote is left open, as in a here-document
        return script.split()


def _files_named(literals: Sequence[str], files: Sequence[str], workspace: Path) -> tuple[str, ...]:
    named: set[str] = set()
    for literal in literals:
        path = os.path.normpath(literal).removeprefix(f"{workspace}/")
        named.update(fnmatch.filter(files, path))
        if path != ".":
            named.update(file for file in files if _is_inside(file, path) or file.endswith(f"/{path}"))
    return tuple(sorted(named))


def _is_inside(file: str, folder: str) -> bool:
    return folder in (".", file) or file.startswith(f"{folder}/")
