"""Usage: serve.py MARK CACHE

Do the host's jobs one after another. Each line of input is a job, and each line of output that begins with MARK is an
answer, since libraries may print too. The first says only that the imports are done.
"""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

from . import comparing, documents, holding, profile, queries, sealing
from .files import Refused


def _do(job: str, given: dict[str, Any], cache: Path) -> Any:
    match job:
        case "describe":
            return profile.describe(Path(given["path"]), cache)
        case "compare":
            return comparing.compare(cache=cache, **given)
        case "examine":
            return sealing.examine(Path(given["path"]), Path(given["folder"]))
        case "hold file":
            return holding.of_file(Path(given["path"]))
        case "hold result":
            return holding.of_result(Path(given["path"]))
        case "nothing":  # its answer shows that the process has started
            return None
        case "pages":
            return _pages(Path(given["path"]))
        case "query":
            return queries.run(cache=cache, **given)
    raise ValueError(f"There is no job {job!r}.")


def _pages(file: Path) -> dict[str, Any]:
    try:
        return {"pages": documents.pages_of(file)}
    except (Refused, OSError) as why:
        return {"error": str(why)}


def main(mark: str, cache: str) -> None:
    warnings.simplefilter("ignore")
    print(f"\n{mark}null", flush=True)
    for line in sys.stdin:
        job, given = json.loads(line)
        answer = json.dumps(_do(job, given, Path(cache)), default=str)
        print(f"\n{mark}{answer}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
