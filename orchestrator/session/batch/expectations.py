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
        if key in _LISTS and any(type(each) not in _LISTS[key] for each in _listed(value)):
            return f"`expect.{key}` must be {'text' if _LISTS[key] is _TEXT else 'a number'}, or a list of such."
    if any(stop not in REASONS for stop in _listed(expect.get("stop", []))):
        return f"`expect.stop` must be among {', '.join(REASONS)}."
    if type(tolerance := expect.get("tolerance", 0)) not in _FIGURE or tolerance < 0:
        return "`expect.tolerance` must be a number, 0 or more."
    if not isinstance(values := expect.get("values", {}), dict):
        return '`expect.values` must map patterns to values, as in {"mean=(.*)": 2.5}.'
    for pattern in values:
        try:
            if re.compile(pattern).groups != 1:
                return f"The pattern {pattern} needs exactly one group in parentheses, around the value."
        except re.error as error:
            return f"The pattern {pattern} is not a regular expression: {error}."
    return None


def shortfalls(expect: dict[str, Any], result: dict[str, Any]) -> Iterator[str]:
    message, tolerance = result["message"], expect.get("tolerance", TOLERANCE)

    def wanted(key: str) -> list[Any]:
        return _listed(expect.get(key, []))

    if result["stop"] not in (stops := wanted("stop") or ["Completed"]):
        yield f"ended in {result['stop']}, not {' or '.join(stops)}"
    yield from (f"does not say {text!r}" for text in wanted("contains") if not _says(message, text))
    yield from (f"says {text!r}" for text in wanted("lacks") if _says(message, text))
    figures = [figure.replace(",", "") for figure in _NUMBER.findall(message)]
    for number in wanted("numbers"):
        if not any(_equal(figure, number, tolerance) for figure in figures):
            yield f"does not give {number}"
    for pattern, value in expect.get("values", {}).items():
        if not (found := re.findall(pattern, message)):
            yield f"has nothing like {pattern}"
        elif not _equal(found[-1], value, tolerance):
            yield f"gives {found[-1]!r}, not {value!r}"
    used = {step["send_to"] for step in result["plan"]} - {USER}
    if "workers" in expect and used != set(wanted("workers")):
        yield f"went to {', '.join(sorted(used)) or 'no worker'}, not {', '.join(wanted('workers')) or 'no worker'}"
    written = {Path(path).name: Path(path) for path in result["artifacts"] if Path(path).is_file()}
    missing = [name for name in (*wanted("artifacts"), *wanted("identical")) if not fnmatch.filter(written, name)]
    yield from (f"wrote no {name}" for name in missing)
    twins = [written[name] for pattern in wanted("identical") for name in fnmatch.filter(written, pattern)]
    if len({path.read_bytes().strip() for path in twins}) > 1:
        yield f"{' and '.join(path.name for path in twins)} differ"


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _says(message: str, text: str) -> bool:
    """In any case, and not as part of a longer word or number: 720 is not in 7205, nor in 720.5."""
    before = r"(?<!\w)(?<!\d[.,](?=\d))" if text[:1].isalnum() else ""
    after = r"(?!\w)(?!(?<=\d)[.,]\d*[1-9])" if text[-1:].isalnum() else ""
    return re.search(before + re.escape(text) + after, message, re.IGNORECASE) is not None


def _equal(found: str, value: Any, tolerance: float) -> bool:
    try:
        return found == str(value) or abs(float(found) - float(value)) <= tolerance
    except (ValueError, TypeError, OverflowError):
        return False
