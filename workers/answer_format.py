"""Read the format that a task spells out for its answer, so that a small model has only the blanks to fill.

Left to copy a format, it drops marks and whole fields, and a program that reads the answer needs them all.
"""

import re

MOST_BLANKS = 12

_STARTS = re.compile(r"\b(?:format|in (?:the|this) form|(?:answer|reply) (?:as|like))\b:?\s*", re.IGNORECASE)
_BRACKETED = re.compile(r"<[^<>\s][^<>\n]*>|\{[\w ]+\}")
_MARK = r"""[^\w\s{}"'`\\,;.]"""
_LABELLED = re.compile(rf"(?<![^\s,;])({_MARK}*)([^\W\d]\w*)(=?[(\[]|=)(?=\S)")
_MATES = {"(": ")", "[": "]"}
_DIGITS = {word: str(n) for n, word in enumerate(("one", "two", "three", "four", "five", "six"), 1)}
_PRECISION = re.compile(rf"\b(\d|{'|'.join(_DIGITS)})[ -](?:decimal|digit|place)")
_LIST = r"(?:\[.*\]|(?:list|sorted)\(.*\)|.*\.to_?list\(\))"


Form = tuple[str, ...]  # the text before, between and after the blanks


def form_in(task: str) -> Form | None:
    """One with blanks such as `Total: <sum>`, or with labels such as `total=sum` or `total(sum)`."""
    for start in reversed(list(_STARTS.finditer(task))[-5:]):
        text = task[start.end() :][:3000]
        pieces = _around_brackets(text) or _around_labels(text)
        if 1 < len(pieces) <= MOST_BLANKS + 1:
            return tuple(pieces)
    return None


def with_blanks_tidied(code: str, task: str) -> str:
    """Round as the task says, if it gives one precision. A list in brackets brings its own."""
    lists = re.findall(rf"^(\w+) = {_LIST}$", code, re.MULTILINE)

    def once(blank: re.Match[str]) -> str:
        return f"{{{blank[1]}}}" if blank[1] in lists or re.fullmatch(_LIST, blank[1]) else blank[0]

    body, newline, last = code.rpartition("\n")
    asked = {_DIGITS.get(word, word) for word in _PRECISION.findall(task.casefold())}
    if len(asked) == 1:
        last = re.sub(r":\.\df\}", f":.{asked.pop()}f}}", last)
    return body + newline + re.sub(r"\[\{([^{}]+)\}\]", once, last)


def _around_brackets(text: str) -> list[str]:
    quoted = re.match(r"""(["'`])(.+?)\1(?!:)""", text)
    line = quoted[2] if quoted else re.split(r"\n|\.(?:\s|$)|,? where\b", text)[0]
    return _BRACKETED.split(line) if _BRACKETED.search(line) and "</" not in line else []


def _around_labels(text: str) -> list[str]:
    """The labels that are marked like the first. The words around them explain, and are left out."""
    fields = _LABELLED.findall(text)
    if not fields or not (fields[0][0] or _LABELLED.match(text)) or set(fields[0][0]) & set("([<"):
        return []
    lead, _, marks = fields[0]
    closing = "".join(_MATES.get(mark, "") for mark in reversed(marks))
    labels = dict.fromkeys(label for before, label, after in fields if (before, after) == (lead, marks))
    return " ".join(f"{lead}{label}{marks}\0{closing}" for label in labels).split("\0")
