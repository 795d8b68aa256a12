"""Get runnable Python out of a model's reply, and find the files that a task is about."""

import ast
import difflib
import re
import textwrap
import unicodedata
import warnings
from collections.abc import Sequence

from orchestrator.events import Message
from orchestrator.text import FILE_NAME

MOST_FILES = 6

_BLOCK = re.compile(r"^[ \t]*(`{3,})[ \t]*(\w*)[^\n`]*\n(.*?)(?:^[ \t]*\1|\1[ \t]*\Z)", re.DOTALL | re.MULTILINE)
_LOADS = re.compile(r"""^df = read_table\((['"])(.+?)\1\)""", re.MULTILINE)
_HOUSEKEEPING = re.compile(r"\b(?:copy|delete|erase|move|remove|rename) (?:the |my )?(?:file )?['\"`]?", re.I)
_ASKS_FOR_CHANGE = re.compile(
    r"\b(add|clean|convert|create|delete|drop|exclude|fill|filter|join|keep|merge|only|remove|rename|replace|sort)\b",
    re.I,
)


def code_in(reply: str) -> str | None:
    """The reply's Python blocks, or the reply itself if it is bare code. None if it holds none, or an unclosed one."""
    blocks = _BLOCK.findall(reply)
    if "```" in _BLOCK.sub("", reply):
        blocks = _BLOCK.findall(re.sub(r"(?<=\S)[ \t]*(```py)", r"\n\1", reply))  # opened in mid-line
        if not blocks or reply.count("```") % 2:
            return None
    python = [body for _, language, body in blocks if language.lower().startswith(("py", "ipython"))]
    chosen = python or [body for _, language, body in blocks if not language]
    if chosen:
        return "\n".join(textwrap.dedent(body).strip("\n") for body in chosen).rstrip() or None
    tree = parse(reply)
    is_program = tree and any(isinstance(node, ast.Call | ast.Assign | ast.Import) for node in ast.walk(tree))
    return reply if is_program else None


def commands_in(reply: str) -> str | None:
    blocks = [body for _, language, body in _BLOCK.findall(reply) if language.lower() in ("bash", "sh", "shell", "")]
    return textwrap.dedent(blocks[0]).strip() or None if blocks and "```" not in _BLOCK.sub("", reply) else None


def parse(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def files_named(text: str, files: Sequence[str]) -> list[str]:
    """Those of `files` that `text` names, by path, by name or by a distinctive name without its ending."""
    text = _folded(text)

    def end_of(name: str) -> int:
        found = name in text and re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-]|\.\w)", text)
        return found.end() if found else 0

    for spellings in ((str, _base_name), (_stem,)):
        named: dict[int, str] = {}  # by where the mention ends; the longest spelling there wins
        for spelling in spellings:
            for name, file in sorted(
                ((_folded(spelling(file)), file) for file in files), key=lambda pair: -len(pair[0])
            ):
                if "." in file and name and (end := end_of(name)):
                    named.setdefault(end, file)
        if named:
            return list(dict.fromkeys(named[end] for end in sorted(named)))[:MOST_FILES]
    return []


def files_missing(text: str, files: Sequence[str]) -> dict[str, str | None]:
    """Names in `text` that look like files and are none of `files`, each with the nearest that is."""
    known = {_folded(file): file for file in files}
    missing: dict[str, str | None] = {}
    for name in FILE_NAME.findall(text)[:MOST_FILES]:
        wanted = _folded(name).removeprefix("./")
        if not any(f"/{file}".endswith((f"/{wanted}", f" {wanted}")) or wanted.endswith(f"/{file}") for file in known):
            close = difflib.get_close_matches(wanted, list(known)[:5000], n=1, cutoff=0.8)
            missing[name] = known[close[0]] if close else None
    return missing


def files_in_folder_named(text: str, files: Sequence[str]) -> list[str]:
    words = set(re.findall(r"[\w-]+", _folded(text)))
    return [file for file in files if words.intersection(_folded(file).split("/")[:-1])]


def table_to_reload(memory: Sequence[Sequence[Message]]) -> list[str]:
    """The file behind `df`, unless a task since it was read asked for a change to the data.

    A small model overwrites columns on its way to an answer, and a follow-up would then build on the wreck.
    """
    for task, *_, reply in reversed(memory):
        if _ASKS_FOR_CHANGE.search(task.content.rpartition("Task:")[2]):
            break
        if loaded := _LOADS.search(reply.content):
            return [loaded[2]]
    return []


def texts_just_named(memory: Sequence[Sequence[Message]], files: Sequence[str]) -> list[str]:
    """The text files of the latest task, where a value that was never given a name can still be found."""
    task = memory[-1][0].content.rpartition("Task:")[2] if memory else ""
    return [name for name in files_named(task, files) if name.endswith(".txt")]


def is_housekeeping(task: str) -> bool:
    """Whether it is about a file as a whole, and not about what the file holds."""
    found = _HOUSEKEEPING.search(task)
    return bool(found and FILE_NAME.match(task, found.end()))


def _base_name(path: str) -> str:
    return path.rpartition("/")[2]


def _stem(path: str) -> str:
    stem = _base_name(path).rpartition(".")[0]
    return stem if len(stem) > 3 else ""


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
