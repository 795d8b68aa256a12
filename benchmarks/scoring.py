"""The figures that answers.py and tables.py print: what is right, and whether `check` and `readings` can be trusted."""

import json
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Judge = Callable[[Any, Any], bool]  # whether a case's result is right


@dataclass(frozen=True)
class Mark:
    id: str | int
    is_table_question: bool
    is_table_answer: bool
    is_right: bool
    is_offered: bool  # the right result is shown, or is among the readings
    is_confirmed: bool
    seconds: float


def read(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]


def as_picked(result: Any, reading: Any) -> Any:
    """The result with this reading as its answer. A reading has no message, so its cells stand for one."""
    lines = []
    for table in reading["tables"][-1:]:
        for row in table["rows"]:
            lines.append(" | ".join(str(cell) for cell in row if cell is not None))
    return result | {"stop": "Completed", "message": "\n".join(lines), "tables": reading["tables"]}


def mark(case: Any, result: Any, judge: Judge) -> Mark:
    is_right = judge(case, result)
    rivals = [as_picked(result, reading) for reading in result.get("readings", [])]
    return Mark(
        id=case["id"],
        is_table_question=case.get("table_question", True),
        is_table_answer=bool(result["tables"]),
        is_right=is_right,
        is_offered=is_right or any(judge(case, rival) for rival in rivals),
        is_confirmed=result["check"] == "confirmed",
        seconds=result["seconds"],
    )


def show_share(label: str, flags: list[bool]) -> None:
    percent = f" ({sum(flags) / len(flags):.0%})" if flags else ""
    print(f"{label}: {sum(flags)} of {len(flags)}{percent}")


def show_ids(label: str, marks: list[Mark]) -> None:
    print(f"{label}: {' '.join(str(each.id) for each in marks) or 'none'}")


def report(cases: list[Any], results: Path, judge: Judge) -> None:
    """A run that is not finished is scored as far as it got."""
    latest = {result["id"]: result for result in read(results)}
    marks = [mark(case, latest[case["id"]], judge) for case in cases if case["id"] in latest]
    if not marks:
        raise SystemExit(f"{results} has no result for any of these cases.")
    if len(marks) < len(cases):
        print(f"Left out, with no result yet: {len(cases) - len(marks)} of {len(cases)}")
    misses = [each for each in marks if not each.is_right]
    show_share("Right", [each.is_right for each in marks])
    show_share("Table answers that are confirmed", [each.is_confirmed for each in marks if each.is_table_answer])
    show_share("Wrong among the confirmed", [not each.is_right for each in marks if each.is_confirmed])
    show_share(
        "Table questions with the right result shown or among the readings",
        [each.is_offered for each in marks if each.is_table_question],
    )
    print(f"Median seconds for a case, with all its turns: {statistics.median(each.seconds for each in marks):.1f}")
    show_ids("Misses", misses)
    show_ids("Misses that were confirmed", [each for each in misses if each.is_confirmed])
    show_ids("Misses with the right result among the readings", [each for each in misses if each.is_offered])
