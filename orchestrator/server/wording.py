"""Text that was written for a model or a program, as the page's reader is shown it."""

import re

# The readers' notes end with the argument of `read_table` that would overrule them. Only code can use that.
_PYTHON_ADVICE = re.compile(r"\. (?:If letters look wrong, p|P)ass (?:its )?[a-z_]+=[^.;]*")


def without_python(note: str) -> str:
    return _PYTHON_ADVICE.sub("", note)
