"""How a lesson is put to the user, and which answer agrees to it. No model has a say in either."""

import json
from typing import Any

from orchestrator.core.events import Lesson

_ANSWERS = {"yes": True, "y": True, "yes please": True, "no": False, "n": False, "no thanks": False}
NOT_SAVED = "What was proposed has not been saved, as the next message was not a plain yes."


def offer_of(lesson: Lesson, *findings: str) -> str:
    """All that would be written, with what code found when it tried that."""
    parts = [f"I can add this to {file_of(lesson)}:", as_written(lesson), " ".join(findings)]
    return "\n\n".join([*filter(None, parts), "Save it? Reply yes or no."])


def file_of(lesson: Lesson) -> str:
    return "ORCHESTRATOR.md" if lesson.kind == "note" else "ORCHESTRATOR.yaml"


def as_written(lesson: Lesson) -> str:
    if lesson.kind == "note":
        return fenced(f"- {lesson.value}", "text")
    import yaml

    entry = {"tables": {lesson.table: _keys_of(lesson)}}
    return fenced(yaml.safe_dump(entry, sort_keys=False, allow_unicode=True, width=1_000_000).strip(), "yaml")


def fenced(text: str, language: str) -> str:
    """In a block of code, which a page shows letter for letter."""
    fence = "```"
    while fence in text:
        fence += "`"
    return f"{fence}{language}\n{text}\n{fence}"


def options_of(lesson: Lesson) -> dict[str, Any]:
    """Of a lesson about reading."""
    try:
        return {lesson.name: json.loads(lesson.value)}
    except ValueError:
        return {lesson.name: lesson.value}


def answer_in(message: str) -> bool | None:
    """None unless the whole message is one of the answers that an offer asks for."""
    words = message.casefold().replace(",", " ").strip().rstrip(".!").split()
    return _ANSWERS.get(" ".join(words))


def _keys_of(lesson: Lesson) -> dict[str, Any]:
    if lesson.kind == "read":
        return {"read": options_of(lesson)}
    if lesson.kind == "filter":
        return {"where": lesson.value}
    return {"columns": {lesson.name: {"sql": lesson.value, "description": lesson.description}}}
