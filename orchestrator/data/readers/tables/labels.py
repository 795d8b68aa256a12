"""The words with which a table labels a total or an average."""

import enum
import re
from typing import Any

import numpy as np
import pandas as pd

_SUBTOTALS = (
    "sub ?totals?|sub ?totale|sub ?totaal|grand ?totals?|sous total|total g[eé]n[eé]ral|totale? (?:geral|generale)"
    "|zwischensumme|gesamtsumme|gesamtergebnis|endsumme|eindtotaal|delsumma|v[aä]lisumma|mezisoučet|ara toplam"
    "|genel toplam|итого|подытог|общий итог"
)
_TOTALS = (
    "totals?|totale[sn]?|totali|totaux|totaal|totalt|totais|sum|summe|summa|suma|soma|somme|gesamt|insgesamt"
    "|gesamtbetrag|zusammen|i alt|yhteensä|razem|ogółem|łącznie|celkem|spolu|összesen|ukupno|skupaj|kokku|iš viso"
    "|toplam|jumlah|tổng|tổng cộng|всего|итог|всього|разом|усього|общо|σύνολο|المجموع|الإجمالي|סה כ|कुल|รวม"
    "|συνολο|مجموع|جمع|جمع کل|totalsum|totalsumma|σ|∑"
)
_UNSPACED_TOTALS = "合计|合計|总计|總計|総計|小计|小計|共计|汇总|總和|합계|총계|소계"
# Languages that write "total cost" as one word, and abbreviations that are also words.
_COMPOUNDS = r"gesamt\w+|\w+summe|\w{4,}total|totaal\w+|\w+totaal|^tot$|^ttl$"
_WHOLES = "year to date|ytd|all|alle|overall|ensemble|todos|tous|tutti|combined|ergebnis|計|계"
_MEANS = "average|avg|mean|durchschnitt|mittelwert|moyenne|promedio|^m[eé]dia|gemiddelde?|średnia|среднее|平均值?|평균"
_STATISTICS = "median|min|max|minimum|maximum|count|anzahl|std|st ?dev|std dev|standard deviation"
_ALL = [_SUBTOTALS, _TOTALS, _UNSPACED_TOTALS, _WHOLES, _MEANS, _STATISTICS, "^tot|^ttl"]
_HINT = re.compile("|".join(_ALL).replace(" ", ".?"))
_SPACED_OUT = re.compile(r"\w(?:\s+\w)+:?")  # as in "T O T A L"
_LONGEST = 80
_FEW_ROWS = 100
_END_ROWS = 5000


class Label(enum.IntEnum):
    NONE = 0
    STATISTIC = 1  # "Median", but "Max" is also a name
    MEAN = 2
    WHOLE = 3  # "All regions"
    PHRASE = 4  # "North total", but also "Total Energies"
    TOTAL = 5  # the word alone, which is also a firm and a kind of eclipse
    CERTAIN = 6  # "Subtotal", which is nothing else


_PATTERNS = {
    Label.CERTAIN: re.compile(rf"^(?:{_SUBTOTALS}|{_UNSPACED_TOTALS})$"),
    Label.TOTAL: re.compile(rf"^(?:{_TOTALS})$"),
    Label.MEAN: re.compile(rf"\b(?:{_MEANS})\b"),
    Label.PHRASE: re.compile(rf"\b(?:{_SUBTOTALS}|{_TOTALS}|{_COMPOUNDS})\b|{_UNSPACED_TOTALS}"),
    Label.WHOLE: re.compile(rf"^(?:{_WHOLES})\b"),
    Label.STATISTIC: re.compile(rf"^(?:{_STATISTICS})$"),
}


def label_of(cell: Any) -> Label:
    if not isinstance(cell, str) or len(cell) > _LONGEST:
        return Label.NONE
    if _SPACED_OUT.fullmatch(cell):
        cell = "".join(cell.split())
    if not _HINT.search(cell.lower()):
        return Label.NONE
    words = re.sub(r"[\s_*:：.=\"'()\[\]–-]+", " ", cell.lower()).strip()
    for label, pattern in _PATTERNS.items():
        if pattern.search(words):
            return label
    return Label.NONE


def in_column(values: Any) -> Any:
    """Each cell's label. A long column is searched only if its ends hold a total's."""
    if len(values) > 2 * _END_ROWS:
        ends = pd.concat([values.head(_END_ROWS), values.tail(_END_ROWS)])
        if in_column(ends).max() < Label.MEAN:
            return np.zeros(len(values), dtype=np.int8)
    if len(values) <= _FEW_ROWS:
        return np.array([label_of(cell) for cell in values.tolist()], dtype=np.int8)
    codes, distinct = pd.factorize(values)
    labels = [*map(label_of, distinct.tolist()), Label.NONE]  # a gap has the code -1
    return np.array(labels, dtype=np.int8)[codes]
