"""Hold an answer against the text that it quotes."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from orchestrator.workers.knowledge.figures import (
    DURATIONS,
    Date,
    Figure,
    dates_in,
    figures_in,
    month_named,
    without_figures,
)

LEAST_SUPPORT = 0.5  # the share of an answer's wording that must be in what it quotes

_WORD = re.compile(r"\w+")
_STEM = 5  # characters: words that begin alike count as the same
_CLAUSE_END = re.compile(r"[.!?:;\n|]")
_PLACE = re.compile(r"\b(page|slide|passage|sentence) \d+|^\s*\d+[.)] ", re.IGNORECASE | re.MULTILINE)
# These have a capital for beginning a sentence, even alone or before a name.
_OPENERS = re.compile(
    "yes|no|not|none|never|always|only|both|each|every|all|any|the|an?|in|on|at|by|to|for|from|of|with|under|per|"
    "until|after|before|if|when|since|either|neither|it|mrs?|ms|dr"
)


def share(text: str, passage: str) -> float:
    """How much of `text` is in `passage`. Long words and figures count most, as short words are common anywhere."""
    known = {word[:_STEM] for word in _WORD.findall(passage.casefold())}
    total = found = 0
    for word in set(_WORD.findall(text.casefold())):
        weight = _weight(word)
        total += weight
        if word[:_STEM] in known:
            found += weight
    return found / max(total, 1)


def _weight(word: str) -> int:
    if word.isdigit():
        return max(len(word), _STEM) ** 2
    return len(word) ** 2


def has_wording(answer: str, quote: str) -> bool:
    """Any figure stands for any other here, however it is written. `unbacked` compares them."""
    return share(without_figures(plain(answer)), without_figures(plain(quote))) >= LEAST_SUPPORT


def unbacked(answer: str, quote: str, question: str, sources: Sequence[str]) -> list[str]:
    """The answer's dates, figures and names that the quote does not hold."""
    for source in sources:
        for name in filter(None, (source, PurePath(source).name)):
            answer = answer.replace(name, ";")
    answer = plain(_PLACE.sub(";", answer), keep_lines=True)
    quote, question = plain(quote), plain(question)

    stated = _stated(answer)
    missing = _missing_values(answer, quote)
    if len(missing) < len(stated):  # it may repeat the question's figures, but they cannot be all that it says
        titles = " ; ".join(PurePath(source).stem for source in sources)
        asked = f"{question} ; {titles}"
        missing = [text for text in missing if _missing_values(text, asked)]
    context = " ".join([quote, question, *sources])
    unknown_names = [name for name in _names(answer) if not _is_named(name, context)]
    return missing + unknown_names


def plain(text: str, *, keep_lines: bool = False) -> str:
    """Without marks of footnotes and of emphasis, and with single spaces."""
    text = re.sub("[¹²³⁰-⁹]", "", text)  # first, or they would be normalized into digits
    text = unicodedata.normalize("NFKC", text)
    text = re.sub(r"\^\d+|[*`]", "", text)
    if keep_lines:
        return re.sub(r"[^\S\n]+", " ", text)
    return re.sub(r"\s+", " ", text)


def _stated(text: str) -> list[str]:
    dates, rest = dates_in(text)
    figures = [figure.text for figure in figures_in(rest) if figure.is_certain]
    return [*dates, *figures]


def _missing_values(text: str, quote: str) -> list[str]:
    dates, rest = dates_in(text)
    dates_of_quote, rest_of_quote = dates_in(quote)
    quoted_dates = set().union(*dates_of_quote.values())
    quoted, outside_dates = figures_in(quote), figures_in(rest_of_quote)
    missing = [spelt for spelt, readings in dates.items() if not _has_date(readings, quoted_dates, quoted)]
    for figure in figures_in(rest):
        candidates = outside_dates if figure.unit else quoted
        if figure.is_certain and not has_figure(figure, candidates):
            missing.append(figure.text)
    return missing


def _has_date(readings: set[Date], quoted: set[Date], figures: Sequence[Figure]) -> bool:
    for year, month, day in readings:
        is_year_apart = any(year in figure.values for figure in figures)
        for other_year, other_month, other_day in quoted:
            has_year = year in (None, other_year) or (other_year is None and is_year_apart)
            if has_year and month == other_month and day in (None, other_day):
                return True
    return False


def has_figure(figure: Figure, quoted: Sequence[Figure]) -> bool:
    if not figure.unit:
        return any(figure.values & other.values for other in quoted)
    alike = [other for other in quoted if other.unit == figure.unit]
    if any(figure.amounts & other.amounts for other in alike):
        return True
    if figure.unit in DURATIONS and any(other.is_certain and other.size == figure.size for other in alike):
        return False  # "3 years" is not backed by "Clause 3: two years"
    # The unit may be in a table's heading, or in another language.
    return any(figure.values & other.values for other in quoted if not other.unit)


def _names(answer: str) -> Iterator[str]:
    """Words with a capital. One that begins a sentence counts if another follows, or if it is the whole answer."""
    text = without_figures(answer)
    is_one_word = len(_WORD.findall(text)) == 1
    for clause in _CLAUSE_END.split(text):
        words = _WORD.findall(clause)
        for place, word in enumerate(words):
            if len(word) < 2 or not word[0].isupper() or _OPENERS.fullmatch(word.casefold()):
                continue
            leads_a_name = len(words) > 1 and words[1][0].isupper()
            if place > 0 or leads_a_name or is_one_word or not word[1:].islower():
                yield word


def _is_named(name: str, text: str) -> bool:
    """Also with another ending, as "Germany" is by "German", or by its initials."""
    words = re.findall(r"[^\W\d_]+", text)
    wanted = _folded(name)
    for word in set(map(_folded, words)):
        shorter, longer = sorted((word, wanted), key=len)
        if word == wanted or (len(shorter) >= 4 and longer.startswith(shorter) and len(longer) - len(shorter) <= 2):
            return True
    month = month_named(name)
    if month:
        dates = set().union(*dates_in(text)[0].values())
        return month in map(month_named, words) or any(date[1] == month for date in dates)
    initials = "".join(word[0] for word in words if word[0].isupper())
    return name.isupper() and name in initials


def _folded(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if letter.isalpha())
