"""The marks that stand for a missing value. Among text they are values, such as a region called NA."""

from .reading import GAP_MARKS

_ERRORS = """
    #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #N/A #SPILL! #CALC! #ERROR! #FIELD! #GETTING_DATA Err:502 Err:503
    #WERT! #BEZUG! #ZAHL! #NV #VALEUR! #NOM? #NOMBRE! #NUL! #¡DIV/0! #¡VALOR! #¡REF! #¿NOMBRE? #¡NUM! #¡NULO! #N/D
    #VALOR! #NOME? #NÚM! #NULO! #VALORE! #RIF! #DEEL/0! #DELING.DOOR.0! #WAARDE! #VERW! #NAAM? #GETAL! #N/B #LEEG!
    #DIVISION/0! #VÄRDEFEL! #REFERENS! #NAMN? #SAKNAS! #VÆRDI! #VERDI! #NAVN? #I/T #JAKO/0! #ARVO! #VIITTAUS! #PUUTTUU!
    #DZIEL/0! #ARG! #ADR! #NAZWA? #LICZBA! #N/D! #HODNOTA! #SAYI/0! #DEĞER! #BAŞV! #YOK
    #ДЕЛ/0! #ЗНАЧ! #ССЫЛКА! #ИМЯ? #ЧИСЛО! #ПУСТО! #Н/Д
"""
_SIGNS = "- -- --- \u2013 \u2014 \u2212 . .. ... .... … · : / * ** *** **** ***** ? ?? (-) (.) (..) (:) \u00d7"
_ABBREVIATIONS = """
    x (x) [x] [c] [z] [u] [w] (d) (s) (z) (na) na n/a n.a n.a. n.d. n/d nd n.p. np n.s. n/m n.v. k.a. s.o. s/d н/д
    null none nan nat missing unknown suppressed
"""

_SPELT_OUT = ["not available", "not applicable", "no data", "n. a.", "k. a.", ": c", ": u", ": z"]
_WORDS = [*_ABBREVIATIONS.split(), *_SPELT_OUT]

MARKS = frozenset().union(
    GAP_MARKS,
    _ERRORS.split(),
    _SIGNS.split(),
    ["\\N", "k.A.", "k. A.", "NaT"],
    *(map(spell, _WORDS) for spell in (str.lower, str.upper, str.title, str.capitalize)),
)
