"""What a reply to a request for a query amounts to."""

import re
from dataclasses import dataclass

from orchestrator.workers.marks import cannot_in

MISSING = "Missing:"

_BLOCK = re.compile(r"```[ \t]*(\w*)[ \t]*\n(.*?)```", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Reply:
    query: str = ""
    missing: str = ""  # what the data lacks
    cannot: str = ""  # the part of the task that the query leaves undone, or with no query all of it


def read_reply(text: str) -> Reply:
    """The last block counts, as earlier ones are drafts. A reply with none is taken for a bare query."""
    blocks = [body for language, body in _BLOCK.findall(text) if language.lower() in ("sql", "duckdb", "")]
    cannot = cannot_in(text)
    if blocks:
        return Reply(query=blocks[-1].strip(), cannot=cannot)
    for line in text.split("\n"):
        if line.lower().startswith(MISSING.lower()):
            return Reply(missing=line[len(MISSING) :].strip(" .") or "that")
    if cannot:
        return Reply(cannot=cannot)
    return Reply(query=text.strip())
