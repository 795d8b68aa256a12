"""What the scripts that write a business's folder share: expectations, and the file of cases."""

import json
from pathlib import Path
from typing import Any

Groups = dict[str, list[tuple[Any, Any]]]  # by kind: a request or a list of turns, and what is expected

CANNOT = {"stop": ["Clarification", "AdditionalInformation"]}


def numbers(*values: float) -> dict[str, Any]:
    return {"numbers": [round(float(value), 2) for value in values], "tolerance": 0.051}


def highest(series: Any) -> dict[str, Any]:
    """It must be named, and the lowest must not, so that the whole table does not pass."""
    assert (series == series.max()).sum() == 1, f"There is a tie in {series}"
    return {"contains": [series.idxmax()], "lacks": [series.idxmin()]}


def write_cases(folder: Path, groups: Groups) -> None:
    """Writes cases.jsonl beside the folder. Each case gets all of the folder's files."""
    files = [f"{folder.name}/{file.name}" for file in sorted(folder.iterdir())]
    with folder.with_name("cases.jsonl").open("w") as cases:
        for group, pairs in groups.items():
            for number, (asked, expect) in enumerate(pairs, 1):
                turns = [asked] if isinstance(asked, str) else asked
                case = {"id": f"{group}-{number}", "group": group, "turns": turns, "files": files, "expect": expect}
                print(json.dumps(case), file=cases)
