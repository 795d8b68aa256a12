"""Usage: tables.py CASES RESULTS [--only DB,DB] [--without DB,DB] [--slice START::STEP] [options for batch].

Scores answers against labelled rows, with their `check` and `readings`. The slice is taken last.
CASES has `id`, `turns` and `gold_rows` on each line, and a `table` beside it or a `db` in ../spider/db. That suits
Spider, SParC and WikiTableQuestions. An answer is right if its last table has as many rows as the label, and every
labelled cell is in the message. It runs the `orchestrator` on your PATH, and goes on where it stopped.
"""

import argparse
import json
import re
import subprocess
from pathlib import Path
from typing import Any

from scoring import read, report

FIGURE = re.compile(r"-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?")
T_IN_A_TIME = re.compile(r"(?<=\d{4}-\d\d-\d\d)T(?=\d\d:\d\d)")


def plain(text: str) -> str:
    return " ".join(T_IN_A_TIME.sub(" ", text).split()).casefold()


def is_stated(cell: Any, message: str) -> bool:
    text = plain(str(cell))
    try:
        value = float(text.replace(",", ""))
    except ValueError:
        return bool(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", plain(message)))
    return any(abs(float(figure.replace(",", "")) - value) < 0.0051 for figure in FIGURE.findall(message))


def is_right(case: Any, result: Any) -> bool:
    gold = case["gold_rows"]
    cells = (cell for row in gold for cell in row if cell not in (None, ""))
    has_rows = not result["tables"] or result["tables"][-1]["total_rows"] == len(gold)
    return result["stop"] == "Completed" and has_rows and all(is_stated(cell, result["message"]) for cell in cells)


def names(text: str) -> list[str]:
    return text.split(",")


def chosen(cases: list[Any], arguments: argparse.Namespace) -> list[Any]:
    unknown = {*arguments.only, *arguments.without} - {case.get("db") for case in cases}
    if unknown:
        raise SystemExit(f"No case is about {', '.join(sorted(unknown))}. Name databases as the cases' `db` does.")
    if arguments.only:
        cases = [case for case in cases if case.get("db") in arguments.only]
    cases = [case for case in cases if case.get("db") not in arguments.without]
    return cases[slice(*(int(part) if part else None for part in arguments.slice.split(":")))]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("cases", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--only", type=names, default=[])
    parser.add_argument("--without", type=names, default=[])
    parser.add_argument("--slice", default="::")
    arguments, options = parser.parse_known_args()
    home, results = arguments.cases.resolve().parent, arguments.results
    cases = chosen(read(arguments.cases), arguments)
    requests = results.with_suffix(".requests")
    with requests.open("w") as file:
        for case in cases:
            source = home / case["table"] if "table" in case else home.parent / f"spider/db/{case['db']}.sqlite"
            print(json.dumps({"id": case["id"], "turns": case["turns"], "files": [str(source)]}), file=file)
    places = ["-o", results, "--sessions", results.with_suffix(".sessions")]
    subprocess.run(["orchestrator", "batch", requests, *places, "--jobs", "1", *options], stdout=subprocess.DEVNULL)
    report(cases, results, is_right)


if __name__ == "__main__":
    main()
