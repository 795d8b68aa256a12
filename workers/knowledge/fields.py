"""The fields that a Reader is to fill, and whether a quote backs the value of one."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from orchestrator.plugin import BadReply, as_text, check_json, fields_of
from orchestrator.workers.knowledge.backing import has_figure, has_wording, plain, unbacked
from orchestrator.workers.knowledge.figures import DURATIONS, Figure, dates_in, figures_in

Kind = Literal["text", "number", "date", "boolean", "choice", "list", "object"]
QUOTE, PAGE, UNIT = "_quote", "_page", "_unit"

_KINDS: dict[str, Kind] = {
    "number": "number",
    "integer": "number",
    "boolean": "boolean",
    "array": "list",
    "object": "object",
}
_CLAUSE_NUMBER = re.compile(r"^(?:\w+ )?\d{1,2}(?:\.\d\d?)*[.)] (?=\w)|^\d{1,2}(?:\.\d\d?)+ (?=[A-Z][a-z])")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DURATIONS = {1: "minutes", 60: "hours", 1440: "days", 10080: "weeks"}
_CURRENCIES = {"€": "EUR", "£": "GBP"}
_CURRENCY_CODE = re.compile(r"\b[A-Z]{3}\b")


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    kind: Kind
    description: str
    choices: tuple[Any, ...]
    schema: dict[str, Any]  # its own, with the definitions that it may refer to

    @property
    def words(self) -> str:
        return f"{self.name.replace('_', ' ')} {self.description}".strip()

    @property
    def unit(self) -> Figure | None:
        """One of the unit that its name ends in, as `notice_days` does. `fee_per_month` is no length of time."""
        last = self.name.rpartition("_")[2]
        figure = figures_in(f"1 {last}")[0]
        if not figure.unit or (figure.unit in DURATIONS and not last.endswith("s")):
            return None
        return figure

    def allows(self, value: Any) -> bool:
        try:
            check_json(value, self.schema)
        except BadReply:
            return False
        return self.kind != "date" or _as_date(value) is not None


def fields_in(schema: dict[str, Any]) -> list[Field]:
    """Those that the model is asked for. A quote, a page, or the unit of a number is for code to fill."""
    parts = fields_of(schema, schema)
    definitions: dict[str, Any] = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    fields = [_field(name, part if isinstance(part, dict) else {}, definitions) for name, part in parts.items()]
    derived = {field.name + ending for field in fields for ending in (QUOTE, PAGE)}
    derived |= {field.name + UNIT for field in fields if field.kind == "number"}
    return [field for field in fields if field.name not in derived]


def _field(name: str, part: dict[str, Any], definitions: dict[str, Any]) -> Field:
    rules = _without_null(part, definitions)
    types = rules.get("type", [])
    kinds = [_KINDS[each] for each in ([types] if isinstance(types, str) else types) if each in _KINDS]
    choices = tuple(choice for choice in rules.get("enum", ()) if choice is not None)
    kind: Kind = "text"
    if kinds:
        kind = kinds[0]
    elif choices:
        kind = "choice"
    elif rules.get("format") == "date":
        kind = "date"
    return Field(name, kind, str(rules.get("description", "")), choices, part | definitions)


def _without_null(part: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """The rules of an optional field, or of one that is defined elsewhere, as pydantic writes those."""
    options = [each for each in part.get("anyOf", ()) if isinstance(each, dict) and each.get("type") != "null"]
    rules = options[0] | part if options else part
    section, _, name = rules.get("$ref", "").removeprefix("#/").partition("/")
    defined = definitions.get(section, {}).get(name)
    return defined | rules if isinstance(defined, dict) else rules


def backs(quote: str, field: Field, value: Any) -> bool:
    """A yes, a no or a choice is a judgement, so code can only see that the quote names no other choice."""
    if isinstance(value, list | dict):
        parts = value.values() if isinstance(value, dict) else value
        return all(backs(quote, field, part) for part in parts if part is not None)
    if isinstance(value, bool):
        return True
    if isinstance(value, int | float):
        return figure_for(quote, field, value) is not None
    if field.kind == "choice":
        named = [choice for choice in field.choices if _has_words(quote, as_text(choice))]
        return value in named or not named
    if _as_date(value):
        return _as_date(value) in dates_of(quote)
    return (_has_words(quote, value) or has_wording(value, quote)) and not unbacked(value, quote, "", ())


def _has_words(quote: str, words: str) -> bool:
    before, after = (r"(?<!\w)", r"(?!\w)") if words.isascii() else ("", "")  # some scripts have no spaces
    return bool(re.search(before + re.escape(plain(words)) + after, plain(quote), re.IGNORECASE))


def amounts_in(text: str) -> list[Figure]:
    """Its figures, but for those of dates and the number of the clause."""
    return figures_in(dates_in(_CLAUSE_NUMBER.sub("", plain(text)))[1])


def figure_for(quote: str, field: Field, value: float) -> Figure | None:
    """The quote's figure that is this number, in the field's unit if it has one."""
    if value < 0 and not re.search(r"[-−–(]", quote):
        return None
    number, unit = abs(Decimal(str(value))), field.unit
    for figure in amounts_in(quote):
        if figure.unit == "%" and number * 100 in figure.values and not unit:
            return figure
        wanted = Figure("", frozenset([number]), unit.unit, unit.size) if unit else Figure("", frozenset([number]))
        if has_figure(wanted, [figure]):
            return figure
    return None


def unit_of(figure: Figure, quote: str) -> str | None:
    """As the quote has it, so that 3 months are never taken for 3 days."""
    if figure.unit == "month":
        return "years" if figure.size == 12 else "months"
    if figure.unit == "minute":
        return _DURATIONS[figure.size]
    if figure.unit:
        return _CURRENCIES.get(figure.unit, figure.unit)
    before, _, after = plain(quote).partition(figure.text)
    codes = _CURRENCY_CODE.findall(f"{before[-4:]} {after[:5]}")
    return codes[0] if codes else None


def dates_of(text: str) -> set[datetime.date]:
    """Every reading of each whole date in it."""
    found = set()
    for readings in dates_in(plain(text))[0].values():
        for year, month, day in readings:
            date = _as_date(f"{year}-{month:02}-{day:02}") if year and day else None
            if date:
                found.add(date)
    return found


def _as_date(value: Any) -> datetime.date | None:
    if not (isinstance(value, str) and _ISO_DATE.fullmatch(value)):
        return None
    try:
        return datetime.date.fromisoformat(value)
    except ValueError:
        return None


def values_in(words: str, field: Field) -> Sequence[Any]:
    """What words that were copied from a document may mean as this field. More than one leaves it open."""
    if field.kind == "date":
        return [date.isoformat() for date in sorted(dates_of(words))]
    if field.kind == "boolean":
        return [words.casefold() in ("yes", "true")]
    if field.kind == "list":
        return [[part.strip() for part in words.split(";") if part.strip()]]
    if field.kind == "number":
        return _numbers_in(words, field)
    return [words]


def _numbers_in(words: str, field: Field) -> list[int | float]:
    figures = amounts_in(words)
    figures = [figure for figure in figures if figure.unit] or figures
    if not figures:
        return []
    figure, unit = figures[0], field.unit
    values = figure.values
    if unit and unit.unit == figure.unit:
        values = frozenset(amount / unit.size for amount in figure.amounts)
    sign = -1 if re.match(r"[-−]", words) else 1
    return [sign * (int(value) if value == int(value) else float(value)) for value in sorted(values)]
