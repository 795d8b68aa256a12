"""Usage: tables.py CASES RESULTS [--slice START::STEP]. Scores answers against labelled rows, with their `check`.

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


def read(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def is_stated(cell: Any, message: str) -> bool:
    text = " ".join(str(cell).split()).casefold()
    try:
        value = float(text.replace(",", ""))
    except ValueError:
        return bool(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", " ".join(message.split()).casefold()))
    return any(abs(float(figure) - value) < 0.0051 for figure in re.findall(r"-?\d+(?:\.\d+)?", message))


def is_right(result: Any, gold: list[list[Any]]) -> bool:
    cells = (cell for row in gold for cell in row if cell not in (None, ""))
    has_rows = not result["tables"] or result["tables"][-1]["total_rows"] == len(gold)
    return result["stop"] == "Completed" and has_rows and all(is_stated(cell, result["message"]) for cell in cells)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--slice", default="::")
    arguments, options = parser.parse_known_args()
    home, results = arguments.cases.resolve().parent, arguments.results
    cases = read(arguments.cases)[slice(*(int(part) if part else None for part in arguments.slice.split(":")))]
    with (requests := results.with_suffix(".requests")).open("w") as file:
        for case in cases:
            source = home / case["table"] if "table" in case else home.parent / f"spider/db/{case['db']}.sqlite"
            print(json.dumps({"id": case["id"], "turns": case["turns"], "files": [str(source)]}), file=file)
    places = ["-o", results, "--sessions", results.with_suffix(".sessions")]
    subprocess.run(["orchestrator", "batch", requests, *places, "--jobs", "1", *options], stdout=subprocess.DEVNULL)

    by_id = {result["id"]: result for result in read(results)}
    marks = [(is_right(by_id[case["id"]], case["gold_rows"]), by_id[case["id"]]["check"]) for case in cases]
    confirmed = [right for right, check in marks if check == "confirmed"]
    print(f"{sum(right for right, _ in marks)} of {len(marks)} right")
    print(f"{len(confirmed)} confirmed, of which {confirmed.count(False)} wrong")


if __name__ == "__main__":
    main()
