"""The figures and dates of a text, as values, so that "two years" and "24 months" are the same."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal

_COUNTING = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen",
    "- first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth",
    "- - zwei drei vier fünf sechs sieben acht neun zehn - zwölf - vierzehn fünfzehn",
    "- - deux trois quatre cinq - - huit neuf dix onze douze - quatorze quinze",
    "- - dos tres cuatro cinco seis siete ocho nueve diez - doce - catorce quince",
)
_TENS = "- - twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: number for words in _COUNTING for number, word in enumerate(words.split()) if word != "-"}
_NUMBERS |= {word: number * 10 for number, word in enumerate(_TENS.split()) if word != "-"}
_NUMBERS |= {"once": 1, "twice": 2, "dreißig": 30, "trente": 30, "treinta": 30}
_ALSO_PLAIN_WORDS = {"one", "once", "first", "second", "third"}  # as in "no one" and "third party"
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "bn": 10**9}

# Each spelling, with the unit that it is measured in and how many of those it is.
_UNITS = {
    r"years?|yrs?": ("month", 12),
    r"months?": ("month", 1),
    r"weeks?": ("minute", 10080),
    r"days?": ("minute", 1440),
    r"hours?|hrs?": ("minute", 60),
    r"minutes?": ("minute", 1),
    r"%|per ?cent": ("%", 1),
    r"€|eur|euros?": ("€", 1),
    r"\$|usd|dollars?": ("$", 1),
    r"£|gbp|pounds?": ("£", 1),
}
DURATIONS = ("month", "minute")

_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "jan feb mar apr may jun jul aug sep oct nov dec",
    "januar februar märz april mai juni juli august sept oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
)
_MONTHS = {name: number for names in _MONTH_NAMES for number, name in enumerate(names.split(), 1)}

_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?(?![\d:])"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\b\.?"
_YEAR = r"(?P<year>\d{4})\b"
_DATES = [
    re.compile(rf"\b{form}", re.IGNORECASE)
    for form in (
        rf"{_YEAR}[-/](?P<month>\d\d?)[-/]{_DAY}",
        r"(?P<day>\d\d?)(?P<either>[-/.])(?P<month>\d\d?)(?P=either)(?P<year>\d{4}|\d\d)\b",
        rf"{_DAY}\.?[ -](?:day )?(?:of |de )?{_MONTH}(?:,?[ -](?:de )?{_YEAR})?",
        rf"{_MONTH} (?:the )?{_DAY}(?:,? {_YEAR})?",
        rf"{_MONTH},? {_YEAR}",
    )
]
_WORD = "|".join([*_NUMBERS, *_SCALES])
_SCALE = "|".join(_SCALES)
_FIGURE = re.compile(
    r"(?P<before>[€$£]|\b(?:eur|usd|gbp))? ?"
    r"(?:(?P<digits>\d{1,3}(?:[ '’]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)*)(?::00|st|nd|rd|th)?"
    rf"(?: ?(?P<scale>{_SCALE}|{'|'.join(_SHORT_SCALES)})\b)?"
    rf"|\b(?P<words>(?:{_WORD})\b(?:(?:[ -]|(?:(?<=hundred)|(?<=thousand)) and )(?:{_WORD})\b)*)"
    r"|\b(?P<article>an?)(?= (?:year|month|week|day|hour)\b))"
    rf"(?:\)?[ -]?(?:(?:business|working|calendar|full) )?(?P<after>{'|'.join(_UNITS)})(?![^\W\d]))?",
    re.IGNORECASE,
)
_RANGE = re.compile(r"\s*(-|–|\(|to|and|or)\s*")

Date = tuple[int | None, int, int | None]  # the year, month and day


@dataclass(frozen=True, slots=True)
class Figure:
    text: str
    values: frozenset[Decimal]  # more than one if it can be read in two ways, as 1.200 can
    unit: str = ""
    size: int = 1  # of the unit as written, in `unit`
    is_certain: bool = True  # that it is meant as a figure

    @property
    def amounts(self) -> set[Decimal]:
        return {value * self.size for value in self.values}


def dates_in(text: str) -> tuple[dict[str, set[Date]], str]:
    """The readings of each date, by its spelling, and the rest of the text."""
    dates: dict[str, set[Date]] = {}

    def take(found: re.Match[str]) -> str:
        parts = found.groupdict()
        name = parts["month"].casefold()
        month = int(name) if name.isdigit() else _MONTHS.get(name, 0)
        day = int(parts["day"]) if parts.get("day") else None
        year = int(parts["year"]) if parts["year"] else None
        if year is not None and year < 100:
            year += 2000
        dates[found[0]] = {(year, month, day)}
        if parts.get("either") and day:
            dates[found[0]].add((year, day, month))
        return " ; "

    for pattern in _DATES:
        text = pattern.sub(take, text)
    return dates, text


def month_named(word: str) -> int | None:
    return _MONTHS.get(word.casefold())


def figures_in(text: str) -> list[Figure]:
    figures: list[Figure] = []
    end = 0
    for found in _FIGURE.finditer(text):
        figure = _figure(found)
        if figures and not figures[-1].unit and _RANGE.fullmatch(text, end, found.start()):  # "2 to 3 years"
            figures[-1] = replace(figures[-1], unit=figure.unit, size=figure.size)
        figures.append(figure)
        end = found.end()
    return figures


def without_figures(text: str) -> str:
    return _FIGURE.sub(" 0 ", dates_in(text)[1].replace(" ; ", " 0 "))


def _figure(found: re.Match[str]) -> Figure:
    spelt = found["after"] or found["before"] or ""
    unit, size = next((unit for form, unit in _UNITS.items() if re.fullmatch(form, spelt, re.IGNORECASE)), ("", 1))
    words = (found["words"] or "").lower()
    if found["digits"]:
        values = _readings(found["digits"])
        scale = (found["scale"] or "").lower()
        scaled = {value * (_SCALES | _SHORT_SCALES).get(scale, 1) for value in values}
        values = values | scaled if scale == "m" and not unit else scaled  # metres, or millions
    else:
        values = {Decimal(_counted(words) if words else 1)}
    is_certain = not found["article"] and bool(unit or words not in _ALSO_PLAIN_WORDS)
    return Figure(found[0].strip(), frozenset(values), unit, size, is_certain)


def _readings(digits: str) -> set[Decimal]:
    digits = re.sub("[ '’]", "", digits)
    if re.fullmatch(r"[1-9]\d{0,2}(,\d\d\d?)*,\d{3}(\.\d+)?", digits):
        return {Decimal(digits.replace(",", ""))}
    readings = set()
    if re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+(,\d+)?", digits):
        readings.add(Decimal(digits.replace(".", "").replace(",", ".")))
    if re.fullmatch(r"\d+([.,]\d+)?", digits):
        readings.add(Decimal(digits.replace(",", ".")))
    # What is left is a label, such as the clause 4.2.1, and can only equal itself.
    return readings or {-Decimal(re.sub(r"\D", "000", digits))}


def _counted(words: str) -> int:
    total = group = 0
    for word in re.split("[ -]", words):
        scale = _SCALES.get(word, 1)
        group += _NUMBERS.get(word, 0)
        if scale > 1:
            group = max(group, 1) * scale
        if scale >= 1000:
            total, group = total + group, 0
    return total + group
