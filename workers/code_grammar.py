"""The shape that a small local model's Python must have, as a grammar for llama.cpp.

It rules out comments and empty lines, which cost the embedded model a tenth of a second a token, and a third import:
once it has begun a list of imports, it does not stop.
"""

import json
from collections.abc import Collection

from orchestrator.workers.answer_format import Form

MOST_IMPORTS = 2

_IMPORTS = ("import", "from")
_NAMES = '"importan" | "imports" | "from_"'  # which only begin like one


def code_grammar(form: Form | None) -> str:
    """With a form, the code's one `print` is its last line, and only the blanks are open."""
    banned = ["#", "`", " ", *_IMPORTS, *(["print("] if form else [])]
    return "\n".join(
        [
            f"root ::= line* (import line*){{0,{MOST_IMPORTS}}} {_filled(form)}",
            rf'import ::= " "* ({" | ".join(map(_literal, _IMPORTS))}) " " [^\n]+ "\n"',
            rf'line ::= " "* ({_unlike(banned)} | {_NAMES}) [^\n]* "\n"',
        ]
    )


def _filled(form: Form | None) -> str:
    if form is None:
        return '"```"'
    pieces = (_literal(piece)[1:-1].replace("{", "{{").replace("}", "}}") for piece in form)
    texts = ('print(f"' + "{\0}".join(pieces) + '")\n```').split("\0")
    return r' [^{}"\n]+ '.join(map(_literal, texts))


def _unlike(starts: Collection[str]) -> str:
    """The first characters of a line that begins with none of `starts`."""
    firsts = sorted({start[0] for start in starts})
    choices = [rf"[^{''.join(firsts)}\n]"]
    for first in firsts:
        rests = [start[1:] for start in starts if start[0] == first]
        if all(rests):
            choices.append(f"{_literal(first)} {_unlike(rests)}")
    return f"({' | '.join(choices)})"


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
