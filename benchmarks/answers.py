"""Usage: answers.py CASES RESULTS. Scores what `orchestrator eval CASES -o RESULTS` left, with `check` and `readings`.

Each case needs an `id`. It is a table question unless its group is `documents`, `several` or `cannot`, or its own
`table_question` says otherwise. Keep the sessions until this has run, since it looks there for the files of an answer.
"""

import argparse
from pathlib import Path
from typing import Any

from scoring import read, report

from orchestrator.session.batch.expectations import shortfalls

OTHER_GROUPS = ("documents", "several", "cannot")


def is_right(case: Any, result: Any) -> bool:
    return not any(shortfalls(case["expect"], result))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("results", type=Path)
    arguments = parser.parse_args()
    cases = read(arguments.cases)
    for case in cases:
        case.setdefault("table_question", case.get("group") not in OTHER_GROUPS)
    report(cases, arguments.results, is_right)


if __name__ == "__main__":
    main()
