"""The doubt about a file whose few accents fit more than one encoding."""

from ..files import has
from .reading import Doubt, OtherReading

_NEAR = 0.5  # of the best confidence
_MOST_RIVALS = 2


def doubts_about(data: bytes, chosen: str) -> list[Doubt]:
    """`data` is the part of the file by which its encoding was chosen."""
    if chosen.startswith("utf") or not has("chardet"):
        return []
    import chardet

    guesses = chardet.detect_all(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) or 1)
    least = _NEAR * max(guess["confidence"] for guess in guesses)
    words = data.decode(chosen, errors="replace").split()
    others: dict[str, OtherReading] = {}
    for guess in guesses:
        encoding = guess["encoding"]
        if encoding and guess["confidence"] >= least and len(others) < _MOST_RIVALS:
            text = data.decode(encoding, errors="replace")
            if text.split() != words and "\ufffd" not in text[:-1]:
                others.setdefault(text, OtherReading(f"as {encoding}", {"encoding": encoding}))
    if not others:
        return []
    why = f"its letters fit several encodings, and some may be wrong in {chosen}, which was taken"
    return [Doubt(why, others=list(others.values()))]
