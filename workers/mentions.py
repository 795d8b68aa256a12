"""Find the files that a text speaks of."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from orchestrator.text import FILE_NAME

MOST_FILES = 6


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


def _base_name(path: str) -> str:
    return path.rpartition("/")[2]


def _stem(path: str) -> str:
    stem = _base_name(path).rpartition(".")[0]
    return stem if len(stem) > 3 else ""


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
