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
    """Whether `text` spells out `name`."""
    return bool(_end_of(_folded(name), _folded(text)))


def files_named(text: str, files: Sequence[str]) -> list[str]:
    """Those of `files` that `text` names, by path or by name, in its order."""
    text = _folded(text)
    named: dict[int, str] = {}  # by where the mention ends; the longest spelling there wins
    bare_names = [file.rpartition("/")[2] for file in files]
    for spellings in (files, bare_names):
        pairs = zip(map(_folded, spellings), files, strict=True)
        for name, file in sorted(pairs, key=lambda pair: -len(pair[0])):
            if "." not in file:
                continue
            end = _end_of(name, text)
            if end:
                named.setdefault(end, file)
    in_order = [named[end] for end in sorted(named)]
    return list(dict.fromkeys(in_order))[:MOST_FILES]


def files_missing(text: str, files: Sequence[str]) -> dict[str, str | None]:
    """Names in `text` that look like files and are none of `files`, each with the nearest that is."""
    known = {_folded(file): file for file in files}
    missing: dict[str, str | None] = {}
    for name in FILE_NAME.findall(text)[:MOST_FILES]:
        wanted = _folded(name).removeprefix("./")
        if not any(_may_mean(wanted, file) for file in known):
            close = difflib.get_close_matches(wanted, list(known)[:5000], n=1, cutoff=0.8)
            missing[name] = known[close[0]] if close else None
    return missing


def _may_mean(mention: str, file: str) -> bool:
    """A mention may lack the file's folders or first words, or have more in front."""
    if f"/{file}".endswith((f"/{mention}", f" {mention}")):
        return True
    return _end_of(file, mention) == len(mention)


def _end_of(name: str, text: str) -> int:
    """Where the first mention of `name` ends, or 0 if there is none."""
    if not name or name not in text:
        return 0
    found = re.search(rf"(?<![{_IN_A_NAME}]){re.escape(name)}(?![{_IN_A_NAME}]|\.\w)", text)
    return found.end() if found else 0


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def paths_in(text: str) -> list[str]:
    """What may be the paths of files: names with a known ending, to the start of their word or quotation."""
    quoted = re.findall(r"""(?<!\w)(?=(["'`])([^"'`\n]{1,1000})\1)""", text)
    candidates = [inner for _, inner in quoted]
    for word in text.split():
        candidates.append(word.strip("\"'`()[]<>,;:!?").rstrip("."))
    paths = filter(_has_known_ending, dict.fromkeys(candidates))
    return list(paths)[:MOST_PATHS]


def _has_known_ending(word: str) -> bool:
    if len(word) > 1000 or "." not in word:
        return False
    ending = word.rpartition(".")[2]
    return FILE_NAME.fullmatch(f"x.{ending}") is not None


def outside_workspace(names: Sequence[str]) -> str:
    return (
        f"Only the workspace can be read, and this is outside it: {', '.join(names)}. "
        "Copy it in, or name a folder that holds it with --workspace."
    )
