"""Have a reader compare the files of each series. What it finds is kept until one of them changes."""

import asyncio
import contextlib
import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from orchestrator.data.cache import profiles_folder
from orchestrator.data.parts.series import Series
from orchestrator.data.pool import reader_for
from orchestrator.data.reader_process import FILE_SECONDS, ReaderDied
from orchestrator.sandbox.listing import Listing
from orchestrator.transcript.file import write_whole


async def compared(listing: Listing, every: Sequence[Series], versions: Mapping[str, str]) -> list[Series]:
    """`versions` has, by file, a text that changes whenever what is read from it may."""
    done = []
    for series in every:
        job = job_for(series, listing.root)
        identity = [(versions[file], part) for file, part in series.places], series.roles, job["title"]
        path = profiles_folder() / f"{hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]}.json"
        try:
            found = json.loads(path.read_bytes())
        except (OSError, ValueError):
            found = await _asked(listing, job)
            if "error" not in found or found.get("is_lasting"):
                with contextlib.suppress(OSError):
                    write_whole(path, json.dumps(found).encode())
        done.append(series.compared(found))
    return done


def job_for(series: Series, root: Path) -> dict[str, Any]:
    files = []
    for (file, part), role in zip(series.places, series.roles, strict=True):
        files.append({"path": str(root / file), "part": part, "role": role})
    return {"files": files, "title": "_".join(series.words).casefold()}


async def _asked(listing: Listing, job: dict[str, Any]) -> dict[str, Any]:
    try:
        async with reader_for(listing, ()) as reader, asyncio.timeout(FILE_SECONDS):
            return dict(await reader.do("compare", **job))
    except TimeoutError:
        return {"error": f"that takes over {FILE_SECONDS} s", "is_lasting": True}
    except ReaderDied as why:
        return {"error": f"they stopped the reader ({why})"}
