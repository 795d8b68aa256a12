"""What a small model may write as a query: SQL's words and the tables' names, in any order."""

import json
import re
import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from orchestrator.workers.sql.replies import MISSING

_STARTS = ("SELECT", "WITH")
_KEYWORDS = """
    SELECT WITH FROM WHERE GROUP BY HAVING ORDER ASC DESC LIMIT OFFSET DISTINCT AS AND OR NOT IN IS NULL LIKE ILIKE
    BETWEEN EXISTS CASE WHEN THEN ELSE END JOIN LEFT INNER ON UNION ALL ANY INTERSECT EXCEPT FILTER OVER PARTITION
    INTERVAL TRUE FALSE INTEGER INT DOUBLE FLOAT REAL DECIMAL TEXT VARCHAR TIMESTAMP CURRENT_DATE rowid
""".split()  # noqa: SIM905
_AGGREGATES = "COUNT SUM AVG MIN MAX MEDIAN MODE STDDEV VARIANCE CORR QUANTILE_CONT STRING_AGG".split()  # noqa: SIM905
_FUNCTIONS = """
    ROUND ABS FLOOR CEIL SQRT POWER COALESCE NULLIF
    GREATEST LEAST CAST TRY_CAST LOWER UPPER LENGTH TRIM REPLACE SUBSTR SUBSTRING SPLIT_PART CONCAT
    YEAR QUARTER MONTH WEEK DAY HOUR MINUTE DATE DAYNAME MONTHNAME STRFTIME DATE_DIFF DATEDIFF DATE_TRUNC EXTRACT
    RANK ROW_NUMBER LAG LEAD
""".split()  # noqa: SIM905
_CLAUSES = ("SELECT", "FROM", "WHERE", "GROUP", "HAVING", "ORDER")
_ALIASES = [*string.ascii_lowercase, "t1", "t2", "t3", "T1", "T2", "T3", "total", "sub"]
_SIGNS = " ,()*=<>!+/%.|:-"
_TOKEN = re.compile(r"'[^'\n]*'?|\w+|.", re.DOTALL)


@dataclass(frozen=True)
class Vocabulary:
    words: frozenset[str]

    @classmethod
    def of(cls, names: Iterable[str]) -> "Vocabulary":
        functions = [*_AGGREGATES, *_FUNCTIONS]
        return cls(frozenset([*_KEYWORDS, *functions, *map(str.lower, functions), *_ALIASES, *names]))

    def allows(self, start: str) -> bool:
        """Whether a query can begin so."""
        if any(first.startswith(start) for first in _STARTS):
            return True
        if not start.startswith(_STARTS):
            return False
        *whole, last = _TOKEN.findall(start)
        if not all(map(self._is_token, whole)) or _misplaces_aggregate([*whole, last]):
            return False
        return last[0] == "'" or self._is_token(last) or bool(self._endings(last))

    def is_whole(self, reply: str) -> bool:
        """Whether a query could end there."""
        return " FROM " in reply and self.allows(f"{reply} ") and reply.count("'") % 2 == 0

    def grammar(self, start: str = "") -> str:
        """For llama.cpp: what may follow `start`."""
        rules = {
            "root": self._root(start),
            "rest": "(sign word?)*",
            "sign": f'[{_SIGNS}] | "\'" text',
            "text": "[^'\\n]* \"'\"",
            "word": f"{_tree_of(self.words)} | [0-9]+",
            "lack": '(" " [^ \\n`.,:]+){1,4}',
        }
        return "\n".join(f"{name} ::= {rule}" for name, rule in rules.items())

    def _root(self, start: str) -> str:
        if not start.startswith(_STARTS):
            choices = [f"{_literal(first[len(start) :])} rest" for first in _STARTS if first.startswith(start)]
            if not start:
                choices.append(f"{_literal(MISSING)} lack")
            return " | ".join(choices)
        last = _TOKEN.findall(start)[-1]
        if start.count("'") % 2:
            return "text word? rest"
        if last.isdecimal():
            return "[0-9]* rest"
        if last[0] in _SIGNS or last[0] == "'":
            return "word? rest"
        return f"{_tree_of(self._endings(last))} rest"

    def _endings(self, start: str) -> list[str]:
        return [word[len(start) :] for word in self.words if word.startswith(start)]

    def _is_token(self, token: str) -> bool:
        if token[0] == "'":
            return len(token) > 1 and token[-1] == "'"
        return token in self.words or token in _SIGNS or (token.isascii() and token.isdecimal())


def _misplaces_aggregate(tokens: Sequence[str]) -> bool:
    """As in WHERE COUNT(*) > 1 and MAX(COUNT(*)). However such a query goes on, it is not worth a try."""
    places = [""]  # for each open bracket, the clause or the aggregate that it is in
    previous = ""
    for token in tokens:
        if token in _CLAUSES:
            places[-1] = token
        elif token == "(" and previous.upper() in _AGGREGATES:
            if places[-1] in ("WHERE", "GROUP", "aggregate"):
                return True
            places.append("aggregate")
        elif token == "(":
            places.append(places[-1])
        elif token == ")" and len(places) > 1:
            places.pop()
        previous = token
    return False


def _tree_of(words: Iterable[str]) -> str:
    """Words that begin alike share a rule, which llama.cpp follows much faster than a flat list."""
    by_first: dict[str, list[str]] = {}
    for word in sorted(words):
        by_first.setdefault(word[:1], []).append(word)
    choices = []
    for first, group in by_first.items():
        if len(group) == 1:
            choices.append(_literal(group[0]))
        else:
            choices.append(f"{_literal(first)} {_tree_of(word[1:] for word in group)}")
    return f"({' | '.join(choices)})"


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
