"""The numbers that Word puts before paragraphs. The file holds only the rules for them."""

import re
from typing import Any

from .layout import count_item, numeral, whole_number
from .markup import attribute, find, is_on, value

_STYLES = {"decimalZero": "01", "lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}


class Numbering:
    def __init__(self, numbering: Any, styles: Any) -> None:
        self._lists = _by(numbering, "num", "numId")
        self._definitions = _by(numbering, "abstractNum", "abstractNumId")
        self._styles = _by(styles, "style", "styleId")
        self._counts: dict[str | None, dict[int, int]] = {}  # lists with one definition count on from each other
        self._begun: set[tuple[str | None, str]] = set()

    def label(self, paragraph: Any) -> str:
        """Call it once for each paragraph, in order."""
        list_id, depth = self._place(paragraph)
        instance = self._lists.get(list_id)
        definition_id = self._definition_id(instance)
        overrides = _by(instance, "lvlOverride", "ilvl")
        levels = _by(self._definitions.get(definition_id), "lvl", "ilvl")
        for key, override in overrides.items():
            if find(override, "lvl") is not None:
                levels[key] = find(override, "lvl")
        if depth is None:
            depth = _depth_of_style(levels, value(paragraph, "pPr/pStyle"))
        if depth not in levels:
            return ""

        counts = self._counts.setdefault(definition_id, {})
        restart = value(overrides.get(depth), "startOverride")
        if restart is not None and (list_id, depth) not in self._begun:
            counts[int(depth)] = int(restart) - 1
        self._begun.add((list_id, depth))
        _count(counts, levels, int(depth))
        return _written(counts, levels, levels[depth])

    def _place(self, paragraph: Any) -> tuple[str | None, str | None]:
        """Its list and its level, which it may have from its style, or from one that its style is based on."""
        list_id = value(paragraph, "pPr/numPr/numId")
        depth = value(paragraph, "pPr/numPr/ilvl")
        name = value(paragraph, "pPr/pStyle")
        seen = set()
        while list_id is None and name in self._styles and name not in seen:
            seen.add(name)
            style = self._styles[name]
            list_id = value(style, "pPr/numPr/numId")
            depth = depth or value(style, "pPr/numPr/ilvl")
            name = value(style, "basedOn")
        return list_id, depth

    def _definition_id(self, instance: Any) -> str | None:
        own = value(instance, "abstractNumId")
        style = self._styles.get(value(self._definitions.get(own), "numStyleLink"))
        linked = self._lists.get(value(style, "pPr/numPr/numId"))
        return value(linked, "abstractNumId") or own


def _by(parent: Any, name: str, key: str) -> dict[str | None, Any]:
    if parent is None:
        return {}
    return {attribute(child, key) or "": child for child in parent.iterchildren(f"{{*}}{name}")}


def _depth_of_style(levels: dict[str | None, Any], style: str | None) -> str:
    for depth, level in levels.items():
        if depth and style and value(level, "pStyle") == style:
            return depth
    return "0"


def _count(counts: dict[int, int], levels: dict[str | None, Any], depth: int) -> None:
    running_on = {}
    for deeper, count in counts.items():
        restarts_after = whole_number(value(levels.get(str(deeper)), "lvlRestart"), deeper)
        if deeper > depth >= restarts_after:
            running_on[deeper] = count
    for outer in range(depth):
        counts.setdefault(outer, _start(levels.get(str(outer))))
    count_item(counts, depth, _start(levels[str(depth)]))
    counts.update(running_on)


def _start(level: Any) -> int:
    return whole_number(value(level, "start"), 1)


def _written(counts: dict[int, int], levels: dict[str | None, Any], own: Any) -> str:
    if value(own, "numFmt") == "bullet":
        return ""

    def number(mark: re.Match[str]) -> str:
        depth = int(mark[1]) - 1
        kind = value(levels.get(str(depth)), "numFmt") or ""
        if kind in ("none", "bullet") or depth not in counts:
            return ""
        return numeral(counts[depth], "1" if is_on(own, "isLgl") else _STYLES.get(kind, "1"))

    return re.sub(r"%(\d)", number, value(own, "lvlText") or "")
