"""Find the files and other names that a text spells out."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from orchestrator.text import FILE_NAME

MOST_FILES = 6
MOST_PATHS = 100

_IN_A_NAME = r"0-9a-z_\u00c0-\u052f-"  # not \w: Chinese and Japanese put no space around a name


def is_named(name: str, text: str) -> bool:
    return bool(_end_of(_folded(name), _folded(text)))


def files_named(text: str, files: Sequence[str]) -> list[str]:
    """Those of `files` that `text` names, by path or by name, in its order."""
    text = _folded(text)
    named: dict[int, str] = {}  # by where the mention ends; the longest spelling there wins
    for spellings in (files, [file.rpartition("/")[2] for file in files]):
        for name, file in sorted(zip(map(_folded, spellings), files, strict=True), key=lambda pair: -len(pair[0])):
            if "." in file and (end := _end_of(name, text)):
                named.setdefault(end, file)
    return list(dict.fromkeys(named[end] for end in sorted(named)))[:MOST_FILES]


def files_missing(text: str, files: Sequence[str]) -> dict[str, str | None]:
    """Names in `text` that look like files and are none of `files`, each with the nearest that is."""
    known = {_folded(file): file for file in files}
    missing: dict[str, str | None] = {}
    for name in FILE_NAME.findall(text)[:MOST_FILES]:
        wanted = _folded(name).removeprefix("./")
        is_there = any(
            f"/{file}".endswith((f"/{wanted}", f" {wanted}")) or _end_of(file, wanted) == len(wanted) for file in known
        )
        if not is_there:
            close = difflib.get_close_matches(wanted, list(known)[:5000], n=1, cutoff=0.8)
            missing[name] = known[close[0]] if close else None
    return missing


def _end_of(name: str, text: str) -> int:
    found = name and name in text and re.search(rf"(?<![{_IN_A_NAME}]){re.escape(name)}(?![{_IN_A_NAME}]|\.\w)", text)
    return found.end() if found else 0


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def paths_in(text: str) -> list[str]:
    """What may be the paths of files: names with a known ending, to the start of their word or quotation."""
    quoted = re.findall(r"""(?<!\w)(?=(["'`])([^"'`\n]{1,1000})\1)""", text)
    words = [*(inner for _, inner in quoted), *(word.strip("\"'`()[]<>,;:!?").rstrip(".") for word in text.split())]
    named = (word for word in words if len(word) <= 1000 and FILE_NAME.fullmatch(f"x.{word.rpartition('.')[2]}"))
    return [word for word in dict.fromkeys(named) if "." in word][:MOST_PATHS]


def outside_workspace(names: Sequence[str]) -> str:
    return (
        f"Only the workspace can be read, and this is outside it: {', '.join(names)}. "
        "Copy it in, or name a folder that holds it with --workspace."
    )
