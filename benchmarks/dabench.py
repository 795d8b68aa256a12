"""Turn a DABench folder into cases for `orchestrator eval`, on standard output."""

import argparse
import json
import re
from pathlib import Path
from typing import Any


def read(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds da-dev-questions.jsonl, da-dev-labels.jsonl, da-dev-tables/")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="a sample: every Nth question")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    labels = {label["id"]: label["common_answers"] for label in read(folder / "da-dev-labels.jsonl")}
    for question in read(folder / "da-dev-questions.jsonl")[:: arguments.every]:
        name = question["file_name"]
        case = {
            "id": question["id"],
            "group": question["level"],
            "request": f"Use {name}. {question['question']}\n{question['constraints']}\nFormat: {question['format']}",
            "files": [str(folder / "da-dev-tables" / name)],
            "expect": {"values": {rf"@{re.escape(key)}\[(.*?)\]": value for key, value in labels[question["id"]]}},
        }
        print(json.dumps(case))


if __name__ == "__main__":
    main()
