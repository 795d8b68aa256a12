"""What a column's name says: how it reads as words, and whether its numbers only name things."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+|#")
_IDENTIFIER = re.compile(r"\w+")
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID$)")
_SPELT = {"id": "ID", "avg": "average", "pct": "%", "sku": "SKU", "url": "URL", "vat": "VAT"}
_CURRENCIES = ("usd", "eur", "gbp", "chf", "jpy")
# As the last word of a heading, these mark a number that is no amount.
_CODE_WORDS = {
    *("id", "key", "code", "no", "nr", "num", "number", "#", "ref", "sku", "ean", "upc", "isbn", "pin"),
    *("zip", "zipcode", "postcode", "plz", "phone", "account", "year", "yr", "jahr"),
}
_BEFORE_AMOUNT = {"per", "total", "sum", "avg", "average", "count"}


def as_words(name: str) -> str:
    """`total_revenue` is `Total revenue`. A heading that a person wrote keeps its spelling."""
    if not _IDENTIFIER.fullmatch(name):
        if name.split(" ")[0].isalpha() and name.islower():
            return name[:1].upper() + name[1:]
        return name
    words = [_as_word(word) for word in _CAMEL.sub("_", name).split("_") if word]
    if not words:
        return name
    first, *rest = words
    if first.islower():
        first = first.capitalize()
    return " ".join([first, *map(_as_later_word, rest)])


def in_sentence(label: str) -> str:
    """Without its capital, unless that belongs to an abbreviation."""
    return label[:1].lower() + label[1:] if label[1:2].islower() else label


def names_a_code(name: str) -> bool:
    """Whether it is the heading of years, ids, codes or keys."""
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or _BEFORE_AMOUNT.intersection(words[:-1]) or words[:2] == ["number", "of"]:
        return False
    return words[-1] in _CODE_WORDS or words[0] in ("id", "year")


def _as_word(word: str) -> str:
    if word in _CURRENCIES:
        return word.upper()
    return _SPELT.get(word, word)


def _as_later_word(word: str) -> str:
    if word.istitle() and len(word) > 1:
        return word.lower()
    return word
