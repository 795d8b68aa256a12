"""Small operations on text that several layers share."""

import re
from collections.abc import Sequence

FILE_NAME = re.compile(
    r"(?<![\w./-])[\w./-]{0,200}\w\.(?:csv|tsv|xls[xm]?|ods|jsonl?|db|duckdb|sqlite3?|parquet|zip"
    r"|txt|md|pdf|html|docx|pptx|odt|png|jpe?g|svg)\b",
    re.IGNORECASE,
)
SURROGATE = re.compile("[\ud800-\udfff]")
_TOKEN = re.compile(r"[A-Za-z]{1,6}|\S|\n")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """With control characters spelt out, so that no terminal obeys them."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def clip(text: str, limit: int) -> str:
    """At most about `limit` characters: the head and the tail, and a mark saying how much is missing."""
    if len(text) <= limit:
        return text
    head, tail = limit * 2 // 3, limit // 3
    return f"{text[:head]}\n[... {len(text) - head - tail:,} characters left out ...]\n{text[len(text) - tail :]}"


def one_line(text: str, limit: int) -> str:
    """The text on one line, cut to `limit` characters."""
    line = " ".join(text.split())
    if len(line) <= limit:
        return line
    return line[: limit - 3] + "..."


def well_formed(text: str) -> str:
    """Without lone surrogates, which UTF-8 cannot hold."""
    return SURROGATE.sub("\ufffd", text)


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def estimate_tokens(text: str) -> int:
    """A count on the high side for most tokenizers, which spend a token on each digit and sign."""
    return _TOKEN.subn("", text)[1]


def counted(number: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    if number == 1:
        return f"{number} {noun}"
    return f"{number:,} {noun}s"


def some(names: Sequence[str]) -> str:
    listed = ", ".join(names[:20])
    if len(names) > 20:
        return f"{listed} and {len(names) - 20:,} more"
    return listed


def fit(text: str, tokens: int) -> str:
    """Clipped to about so many tokens."""
    if len(text) <= tokens:
        return text
    return clip(text, characters_in(tokens, text))


def characters_in(tokens: int, text: str) -> int:
    """How many of this text's characters make so many tokens."""
    sample = text[: tokens * 8]
    return tokens * len(sample) // max(1, estimate_tokens(sample))


def shares(sizes: Sequence[int], room: int) -> int:
    """The most that each may take, so that all fit in `room`. What the small ones leave goes to the large."""
    for number, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - number)
        if size > share:
            return share
        room -= size
    return max(sizes, default=0)


def dollars(amount: float) -> str:
    if amount >= 1 or not amount:
        return f"${amount:,.2f}"
    if amount >= 0.0001:
        return f"${amount:.4f}"
    return "under $0.0001"
