"""What the names of files say about which belong together, and the patterns that match them."""

import functools
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

_MONTH_NAMES = """
    january february march april may june july august september october november december
    januar februar märz maerz mai juni juli oktober dezember januari februari maart mei augustus
    janvier février fevrier mars avril juin juillet août aout septembre octobre novembre décembre decembre
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
    gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre
    janeiro fevereiro março maio junho julho setembro outubro novembro dezembro
    jan feb mar apr jun jul aug sep sept oct nov dec mär mrz okt dez
"""
_MONTHS = frozenset(_MONTH_NAMES.split())
_BEFORE_A_PERIOD = frozenset(["q", "h", "w", "wk", "kw", "fy", "week", "year", "month", "day"])
_ENDING = re.compile(r"(\.\w+\.(gz|bz2|xz|zip)|\.\w+)$", re.IGNORECASE)
_TOKEN = re.compile(r"[0-9]+|[A-Z][a-z]+(?=[A-Z])|[^\W\d_]+|/")
_REPEATED_DOWNLOAD = re.compile(r" ?\([0-9]{1,2}\)$")
_VERSION = re.compile(
    r"^copy of |[ _.(-]+(?:(?:v|ver|version|rev)[ _-]?[0-9]+"
    r"|(?:copy|final|old|new|backup|bak|draft|revised|corrected|updated|fixed)(?: ?[0-9])?)\)?(?![^\W_])",
    re.IGNORECASE,
)
_PERIOD = "#"
_WILDCARD = re.compile(r"\*\*/|\*|\?|\[[^]/]+\]|\{[^{}]*,[^{}]*\}")


@dataclass(frozen=True)
class Name:
    """A file's path, taken apart."""

    tokens: tuple[str, ...]  # its words, numbers and slashes, without its ending and any mark of a version
    is_version: bool  # as `orders_v2.csv` and `orders final.csv` are
    is_download: bool  # as `orders (1).csv` is, which may be a copy or the next month's

    @property
    def series(self) -> tuple[str, ...]:
        """It is the same for files whose names differ only in dates and numbers."""
        return tuple(_PERIOD if _is_period(token) else token for token in self.tokens)

    @property
    def is_dated(self) -> bool:
        return any(token in _MONTHS or re.match(r"(19|20)\d\d", token) for token in self.tokens)


@functools.lru_cache(maxsize=8192)
def name_of(path: str) -> Name:
    folder, slash, stem = _ENDING.sub("", unicodedata.normalize("NFC", path)).rpartition("/")
    stem, downloads = _REPEATED_DOWNLOAD.subn("", stem)
    stem, versions = _VERSION.subn("", stem)
    tokens = [token.casefold() for token in _TOKEN.findall(folder + slash + stem)]
    return Name(tuple(tokens), bool(versions), bool(downloads))


def shared_words(paths: Sequence[str]) -> list[str]:
    """What the files of one series share: the words of each folder, and then those of their own names."""
    tokens = name_of(paths[0]).tokens
    levels: list[list[str]] = [[]]
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        if token == "/":
            levels.append([])
        elif _is_part_of_a_word(token, levels[-1], paths):
            levels[-1][-1] += token
        elif not _is_period(token) and not (token in _BEFORE_A_PERIOD and following.isdigit()):
            levels[-1].append(token)
    return ["_".join(words) for words in levels if words]


def _is_part_of_a_word(token: str, before: Sequence[str], paths: Sequence[str]) -> bool:
    """As the number is in `covid19` or `s3`."""
    if not (before and token.isdigit() and len(token) < 4):
        return False
    return all(before[-1] + token in path.casefold() for path in paths)


def _is_period(token: str) -> bool:
    return token.isdigit() or token in _MONTHS


def is_pattern(text: str) -> bool:
    return _WILDCARD.search(text) is not None


def matches(path: str, pattern: str) -> bool:
    """A glob, in which `*` stays within one folder, `**/` is any folders, and `{a,b}` is either."""
    return path == pattern or _compiled(pattern).fullmatch(unicodedata.normalize("NFC", path)) is not None


def fixed_folder(pattern: str) -> str:
    """The folder that holds all that it can match."""
    folder, slash, _ = _WILDCARD.split(pattern)[0].rpartition("/")
    return folder + slash


@functools.lru_cache(maxsize=256)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(_as_expression(unicodedata.normalize("NFC", pattern).removeprefix("./")), re.DOTALL)


def _as_expression(pattern: str) -> str:
    plain = _WILDCARD.split(pattern)
    expression = re.escape(plain[0])
    for wildcard, text in zip(_WILDCARD.findall(pattern), plain[1:], strict=True):
        expression += _meaning_of(wildcard) + re.escape(text)
    return expression


def _meaning_of(wildcard: str) -> str:
    inner = wildcard[1:-1]
    if wildcard.startswith("{"):
        return f"(?:{'|'.join(map(_as_expression, inner.split(',')))})"
    if wildcard.startswith("["):
        is_negated = inner.startswith("!") and len(inner) > 1
        members = re.findall(r".-.|.", inner[1:] if is_negated else inner, re.DOTALL)
        return f"[{'^/' if is_negated else ''}{''.join(map(_in_class, members))}]"
    return {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}[wildcard]


def _in_class(member: str) -> str:
    if len(member) == 1:
        return re.escape(member)
    return "-".join(map(re.escape, sorted(member[::2])))


def pattern_for(paths: Sequence[str], others: Collection[str]) -> str:
    """The plainest pattern that matches all of `paths` and none of `others`."""
    paths = list(dict.fromkeys(paths))
    if len(paths) == 1:
        return paths[0]
    shapes = list(dict.fromkeys(re.sub("[0-9]", "?", _escaped(path)) for path in paths))
    for pattern in (_starred(paths), _either(shapes)):
        is_whole = all(matches(path, pattern) for path in paths)
        if is_whole and not any(matches(other, pattern) for other in others):
            return pattern
    return _either([_escaped(path) for path in paths])


def _starred(paths: Sequence[str]) -> str:
    levels = []
    for names in zip(*(path.split("/") for path in paths), strict=False):
        if len(set(names)) == 1 and not names[0].isdigit():
            levels.append(_escaped(names[0]))
            continue
        start, _, end = _common_ends(names)
        # A year that all share is left open too, so that the pattern still holds next January.
        start = re.sub(r"(?<![^\W_])[0-9][0-9_. -]*$|[0-9]+$", "", start)
        end = re.sub(r"^[0-9_. -]*[0-9](?![^\W_])", "", end)
        levels.append(f"{_escaped(start)}*{_escaped(end)}")
    return "/".join(levels)


def _either(patterns: Sequence[str]) -> str:
    if len(patterns) == 1:
        return patterns[0]
    start, middles, end = _common_ends(patterns)
    return f"{start}{{{','.join(middles)}}}{end}"


def _common_ends(texts: Sequence[str]) -> tuple[str, list[str], str]:
    """How all begin, what each has then, and how all end. No word or number is cut."""
    pieces = [re.findall(r"\[.\]|[0-9]+|[^\W\d_]+|.", text, re.DOTALL) for text in texts]
    first = _count_shared(pieces)
    last = _count_shared([each[first:][::-1] for each in pieces])
    middles = ["".join(each[first : len(each) - last]) for each in pieces]
    return "".join(pieces[0][:first]), middles, "".join(pieces[0][len(pieces[0]) - last :])


def _count_shared(lists: Sequence[Sequence[str]]) -> int:
    count = 0
    for pieces in zip(*lists, strict=False):
        if len(set(pieces)) > 1:
            break
        count += 1
    return count


def _escaped(name: str) -> str:
    return re.sub(r"[{},]", "?", re.sub(r"[*?[]", r"[\g<0>]", name))


def column_key(name: object) -> str:
    """A heading that was typed again in another month may differ in case and spacing."""
    return " ".join(str(name).casefold().split())


def file_column(columns: Collection[str]) -> str:
    """The name of the column that says which file a row is from."""
    taken = set(map(column_key, columns))
    name = "file"
    while name in taken:
        name = f"source_{name}"
    return name


def have_columns_of_one_table(one: Collection[str], other: Collection[str]) -> bool:
    """A later file may have gained or lost some."""
    shared = set(map(column_key, one)) & set(map(column_key, other))
    fewer, more = sorted([len(one), len(other)])
    return len(shared) * 2 > more or (len(shared) == fewer > 1 and fewer * 3 >= more)
