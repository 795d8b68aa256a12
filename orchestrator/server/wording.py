"""Text that was written for a model or a program, as the page's reader is shown it."""

import re

# The readers' notes end with the argument of `read_table` that would overrule them. Only code can use that.
_PYTHON_ADVICE = re.compile(r"\. (?:If letters look wrong, p|P)ass (?:its )?[a-z_]+=[^.;]*")


def for_reader(task: str) -> str:
    """With words in place of what is filled in when the step runs."""
    task = re.sub(r"\{result:(\d+)\.([^{}]+)\}", r"‹\2 from step \1›", task)
    task = re.sub(r"\{result:(\d+)\}", r"‹the result of step \1›", task)
    return task.replace("{item}", "‹each item›")


def without_python(note: str) -> str:
    return _PYTHON_ADVICE.sub("", note)
