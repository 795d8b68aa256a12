"""The reply as one short line, such as `bar Region; Total sales`, for a model that pays for every token.

Where the table leaves no choice of columns, the line is the kind alone.
"""

import json
import re

from orchestrator.plugin import BadReply, ResultTable, one_line
from orchestrator.workers.chart.orders import Order, holds_numbers

_MOST_COLUMNS = 8
_LONGEST_NAME = 28
_FORMATS = {"excel": ".xlsx", "csv": ".csv"}
_ENDING = r"\.(?i:csv|xlsx|png)"
# Only a name in quotes may hold spaces.
_FILE_NAME = re.compile(rf"""(?<=\W["'`])\w[\w .()-]{{0,60}}{_ENDING}(?=["'`])|\w[\w.-]{{0,60}}{_ENDING}\b""")


class LineForm:
    def __init__(self, table: ResultTable, words: str, inputs: set[str]) -> None:
        """`words` are the task and the request. A file that they name is offered, unless it is among the `inputs`."""
        self._table = table
        named = [name for name in dict.fromkeys(_FILE_NAME.findall(words)) if name not in inputs]
        self._pictures = [name for name in named if name.lower().endswith(".png")]
        self._files = [name for name in named if name not in self._pictures]
        others, measures = _offered_columns(table)
        self._indexes: dict[str, int] = {}  # by the name that the model sees
        for index in sorted([*others, *measures]):
            name = one_line(table.headings[index].replace(";", ","), _LONGEST_NAME)
            if name in self._indexes or not name:
                name = f"{name} {index + 1}"
            self._indexes[name] = index
        self._measures = [name for name, index in self._indexes.items() if index in measures]
        self._others = [name for name in self._indexes if name not in self._measures]

    @property
    def columns(self) -> str:
        return "; ".join(self._indexes)

    @property
    def grammar(self) -> str:
        choices = [_either(self._files or list(_FORMATS))]
        if self._table.rows:
            choices += self._charts()
        rules = [f"root ::= {' | '.join(choices)}"]
        if self._measures:
            rules.append(f"measure ::= {_either(self._measures)}")
        return "\n".join(rules)

    def read(self, line: str) -> Order:
        line = line.strip()
        if line in self._files:
            return {"kind": "file", "name": line}
        if line in _FORMATS:
            return {"kind": "file", "ending": _FORMATS[line]}
        kind, _, rest = line.partition(" ")
        names = rest.split("; ") if rest else self._obvious(kind)
        x, *y = map(self._column_called, names)
        return {"kind": kind, "x": x, "y": y, "name": next(iter(self._pictures), None)}

    def _column_called(self, name: str) -> str:
        if not name:
            return ""
        if name not in self._indexes:
            raise BadReply(f"There is no column {name}.")
        return self._table.columns[self._indexes[name]]

    def _charts(self) -> list[str]:
        if self._table.total_rows == 1 and not self._others:
            return ['"bar"']
        if len(self._indexes) == 1 and self._measures:
            return ['"histogram"']
        if len(self._indexes) == 1:
            return ['"bar" | "line" | "pie"']
        if not self._measures:
            return [f'("bar " | "line " | "pie ") {_either(self._others)}']
        if len(self._indexes) == 2 and self._others:
            return ['"bar" | "line" | "pie" | "scatter" | "histogram"']
        charts = ['"histogram " measure']
        for x in self._indexes:
            measures = [name for name in self._measures if name != x]
            if not measures:
                continue
            start, y = _literal(f"{x}; "), _either(measures)
            more = ""
            if len(measures) > 1:
                more = f' ("; " {y}){{0,{len(measures) - 1}}}'
            charts += [f'("bar " | "line ") {start} {y}{more}', f'("pie " | "scatter ") {start} {y}']
        return charts

    def _obvious(self, kind: str) -> list[str]:
        """The columns that a kind alone stands for, with x first."""
        if kind == "histogram":
            return self._measures[:1] or [""]
        return [next(iter(self._others), ""), *self._measures]


def _offered_columns(table: ResultTable) -> tuple[list[int], list[int]]:
    """The indexes of those that label the rows, and of those that can be drawn."""
    others, measures = [], []
    for index in range(len(table.columns)):
        if holds_numbers(table, index) and index not in table.code_columns:
            measures.append(index)
        else:
            others.append(index)
    if not measures and len(others) > 1:  # what seemed a code may be all that there is to draw
        measures = [index for index in others[1:] if holds_numbers(table, index)]
        others = [index for index in others if index not in measures]
    others = others[: max(_MOST_COLUMNS // 2, _MOST_COLUMNS - len(measures))]
    return others, measures[: _MOST_COLUMNS - len(others)]


def _either(texts: list[str]) -> str:
    return f"({' | '.join(map(_literal, texts))})"


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
