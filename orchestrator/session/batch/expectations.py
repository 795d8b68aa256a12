"""What a case expects, and where a result falls short of it. No model judges anything."""

import fnmatch
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from orchestrator.core.plan import REASONS, USER
from orchestrator.errors import did_you_mean

TOLERANCE = 1e-6

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:[eE][-+]?\d+)?")
_TEXT, _FIGURE = (str,), (int, float)
_LISTS: dict[str, tuple[type, ...]] = {
    "stop": _TEXT,
    "contains": _TEXT,
    "lacks": _TEXT,
    "numbers": _FIGURE,
    "workers": _TEXT,
    "artifacts": _TEXT,
    "identical": _TEXT,
}
_KEYS = (*_LISTS, "values", "tolerance")


def fault_in(expect: Any) -> str | None:
    if not isinstance(expect, dict) or not expect:
        return 'It expects nothing. Add, say, "expect": {"contains": "Paris"}.'
    for key, value in expect.items():
        if key not in _KEYS:
            return f"`expect` has no key {key}.{did_you_mean(key, _KEYS)} The keys: {', '.join(_KEYS)}."
        if key in _LISTS and not _holds_only(value, _LISTS[key]):
            kind = "text" if _LISTS[key] is _TEXT else "a number"
            return f"`expect.{key}` must be {kind}, or a list of such."
    if any(stop not in REASONS for stop in _wanted(expect, "stop")):
        return f"`expect.stop` must be among {', '.join(REASONS)}."
    tolerance = expect.get("tolerance", 0)
    if type(tolerance) not in _FIGURE or tolerance < 0:
        return "`expect.tolerance` must be a number, 0 or more."
    return _fault_in_values(expect.get("values", {}))


def _holds_only(value: Any, types: tuple[type, ...]) -> bool:
    return all(type(each) in types for each in _listed(value))


def _fault_in_values(values: Any) -> str | None:
    if not isinstance(values, dict):
        return '`expect.values` must map patterns to values, as in {"mean=(.*)": 2.5}.'
    for pattern in values:
        try:
            if re.compile(pattern).groups != 1:
                return f"The pattern {pattern} needs exactly one group in parentheses, around the value."
        except re.error as error:
            return f"The pattern {pattern} is not a regular expression: {error}."
    return None


def shortfalls(expect: dict[str, Any], result: dict[str, Any]) -> Iterator[str]:
    stops = _wanted(expect, "stop") or ["Completed"]
    if result["stop"] not in stops:
        yield f"ended in {result['stop']}, not {' or '.join(stops)}"
    yield from _in_wording(expect, result["message"])
    yield from _in_figures(expect, result["message"])
    yield from _in_workers(expect, result["plan"])
    yield from _in_files(expect, result["artifacts"])


def _in_wording(expect: dict[str, Any], message: str) -> Iterator[str]:
    for text in _wanted(expect, "contains"):
        if not _says(message, text):
            yield f"does not say {text!r}"
    for text in _wanted(expect, "lacks"):
        if _says(message, text):
            yield f"says {text!r}"


def _in_figures(expect: dict[str, Any], message: str) -> Iterator[str]:
    tolerance = expect.get("tolerance", TOLERANCE)
    figures = [figure.replace(",", "") for figure in _NUMBER.findall(message)]
    for number in _wanted(expect, "numbers"):
        if not any(_equal(figure, number, tolerance) for figure in figures):
            yield f"does not give {number}"
    for pattern, value in expect.get("values", {}).items():
        found = re.findall(pattern, _without_separators(message)) or re.findall(pattern, message)
        if not found:
            yield f"has nothing like {pattern}"
        elif not _equal(found[-1], value, tolerance):
            yield f"gives {found[-1]!r}, not {value!r}"


def _in_workers(expect: dict[str, Any], plan: list[dict[str, Any]]) -> Iterator[str]:
    used = {step["send_to"] for step in plan} - {USER}
    wanted = _wanted(expect, "workers")
    if "workers" in expect and used != set(wanted):
        yield f"went to {_names(sorted(used))}, not {_names(wanted)}"


def _names(workers: list[str]) -> str:
    return ", ".join(workers) or "no worker"


def _in_files(expect: dict[str, Any], artifacts: list[str]) -> Iterator[str]:
    written = {path.name: path for path in map(Path, artifacts) if path.is_file()}
    for pattern in _wanted(expect, "artifacts") + _wanted(expect, "identical"):
        if not fnmatch.filter(written, pattern):
            yield f"wrote no {pattern}"
    twins: list[str] = []
    for pattern in _wanted(expect, "identical"):
        twins += fnmatch.filter(written, pattern)
    contents = {written[name].read_bytes().strip() for name in twins}
    if len(contents) > 1:
        yield f"{' and '.join(twins)} differ"


def _wanted(expect: dict[str, Any], key: str) -> list[Any]:
    return _listed(expect.get(key, []))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _says(message: str, text: str) -> bool:
    """In any case, and not as part of a longer word or number: 720 is not in 7205, nor in 720.5."""
    before = r"(?<!\w)(?<!\d[.,](?=\d))" if text[:1].isalnum() else ""
    after = r"(?!\w)(?!(?<=\d)[.,]\d*[1-9])" if text[-1:].isalnum() else ""
    pattern = re.compile(before + re.escape(text) + after, re.IGNORECASE)
    return bool(pattern.search(message) or pattern.search(_without_separators(message)))


def _without_separators(message: str) -> str:
    return _NUMBER.sub(lambda figure: figure[0].replace(",", ""), message)


def _equal(found: str, value: Any, tolerance: float) -> bool:
    try:
        return found in (str(value), _without_separators(str(value))) or abs(float(found) - float(value)) <= tolerance
    except (ValueError, TypeError, OverflowError):
        return False
