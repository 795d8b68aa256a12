"""What a model may reply when asked for a query, and what a reply amounts to."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

FORMS = ("direct", "steps", "tables")  # the ways of asking, which the attempts take in turn
MISSING = "Missing:"

_BLOCK = re.compile(r"```[ \t]*(\w*)[ \t]*\n(.*?)```", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Reply:
    query: str = ""
    missing: str = ""  # what the data lacks


def read_reply(text: str) -> Reply:
    """The last block counts, as earlier ones are drafts. A reply with none is taken for a bare query."""
    blocks = [body for language, body in _BLOCK.findall(text) if language.lower() in ("sql", "duckdb", "")]
    if blocks:
        return Reply(query=blocks[-1].strip())
    lacks = [line[len(MISSING) :] for line in text.split("\n") if line.lower().startswith(MISSING.lower())]
    return Reply(missing=lacks[0].strip(" .") or "that") if lacks else Reply(query=text.strip())


def grammar(form: str, tables: Sequence[str]) -> str:
    """Names in the query are left free: forced to a real column, a model passes it off for one that is lacking."""
    openings = {
        "direct": "",
        "tables": r'"From: " table (", " table){0,4} "\n"',
        "steps": r'"Steps: " [^\n`]{5,220} "\n"',
    }
    rules = {
        "root": f"{openings[form]} (query | missing)",
        "query": r'"```sql\n" ("SELECT " | "WITH ") [^`;]+ "\n```"',
        "missing": f'"{MISSING}" word{{1,4}}',
        "word": r'" " [^ \n`.,]{1,30}',
        "table": " | ".join(json.dumps(name, ensure_ascii=False) for name in tables),
    }
    return "\n".join(f"{name} ::= {rule}" for name, rule in rules.items())
