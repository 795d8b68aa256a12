"""Ask a model for the fields of a document, in one call. What it says is not yet checked."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.plugin import BadReply, Message, StepContext, StepError, json_in, object_schema
from orchestrator.workers.knowledge.fields import QUOTE, Field, values_in
from orchestrator.workers.knowledge.folder import Sentence

Runs = Sequence[Sequence[Sentence]]

_NONE = "none"
_LINE = re.compile(r"\[(\d{1,4})\] *(.+)")
_TYPES = {"number": "number", "boolean": "boolean"}
_LONGEST_WORDS = {"number": 40, "date": 40, "list": 300}  # characters


@dataclass(frozen=True, slots=True)
class Claim:
    said: Any  # as the model wrote it
    values: Sequence[Any]  # what that may mean
    quote: str  # empty if it gave none


async def claims_about(step: StepContext, fields: Sequence[Field], runs: Runs) -> dict[str, Claim]:
    """By field. One that the model did not find is left out."""
    if step.model_profile.needs_grammar:
        return await _in_lines(step, fields, [sentence for run in runs for sentence in run])
    return await _in_json(step, fields, runs)


async def _in_json(step: StepContext, fields: Sequence[Field], runs: Runs) -> dict[str, Claim]:
    """A value of the wrong type is sent back. Any that is still wrong at the end empties only its own field."""
    system = step.render("reader/fields", fields=fields)
    conversation = [Message("user", step.render("reader/document", runs=runs))]
    schema = _reply_schema(fields)
    claims, complaint = None, ""
    for _ in range(step.attempts):
        text = await step.ask(system, conversation, schema=schema, vary=len(conversation) > 1)
        try:
            claims = _read_json(text, fields)
            _check_types(claims, fields)
            break
        except BadReply as error:
            complaint = str(error)
            conversation += [Message("assistant", text), Message("user", step.render("complaint", complaint=error))]
    if claims is None:
        raise StepError(f"The model gave no usable reply in {step.attempts} attempts. The last: {complaint}")
    return claims


def _reply_schema(fields: Sequence[Field]) -> dict[str, Any]:
    """Each quote comes before its value, so that the value is written from it."""
    properties: dict[str, Any] = {}
    definitions: dict[str, Any] = {}
    for field in fields:
        properties[field.name + QUOTE] = {"type": ["string", "null"]}
        if field.kind in ("list", "object") or field.choices:
            own = dict(field.schema)
            definitions |= {key: own.pop(key) for key in ("$defs", "definitions") if key in own}
            properties[field.name] = {"anyOf": [own, {"type": "null"}]}
        else:
            properties[field.name] = {"type": [_TYPES.get(field.kind, "string"), "null"]}
    return object_schema(**properties) | definitions


def _read_json(text: str, fields: Sequence[Field]) -> dict[str, Claim]:
    names = [field.name for field in fields]
    reply = json_in(text, names)
    if reply and reply.keys().isdisjoint(names):
        raise BadReply(f"It has none of the fields {', '.join(names)}.")
    claims = {}
    for field in fields:
        said, quote = reply.get(field.name), reply.get(field.name + QUOTE)
        if said is None or said == "":
            continue
        values: Sequence[Any] = [said]
        if isinstance(said, str) and field.kind in ("number", "date") and not field.allows(said):
            values = values_in(said, field)
        claims[field.name] = Claim(said, values, quote if isinstance(quote, str) else "")
    return claims


def _check_types(claims: dict[str, Claim], fields: Sequence[Field]) -> None:
    for field in fields:
        claim = claims.get(field.name)
        if claim and not any(map(field.allows, claim.values)):
            raise BadReply(f"`{field.name}` must be null, or fit {json.dumps(field.schema)}.")


async def _in_lines(step: StepContext, fields: Sequence[Field], sentences: Sequence[Sentence]) -> dict[str, Claim]:
    """A small model names a sentence and copies a few words, which takes a fifth of the tokens of a quote."""
    prompt = step.render("reader/numbered", fields=fields, sentences=sentences)
    reply = await step.ask(step.render("reader/lines", none=_NONE), prompt, grammar=_grammar(fields, len(sentences)))
    lines = reply.split("\n")
    claims = {}
    for field in fields:
        label = f"{field.name}:"
        answer = next((line.removeprefix(label).strip() for line in lines if line.startswith(label)), "")
        found = _LINE.fullmatch(answer)
        if not found or found[2].strip().casefold() == _NONE:
            continue
        words, number = found[2].strip(), int(found[1])
        quote = sentences[number - 1].text if 1 <= number <= len(sentences) else ""
        claims[field.name] = Claim(words, values_in(words, field), quote)
    return claims


def _grammar(fields: Sequence[Field], sentences: int) -> str:
    lines = []
    for field in fields:
        words = rf"[^\n]{{1,{_LONGEST_WORDS.get(field.kind, 100)}}}"
        if field.kind in ("boolean", "choice"):
            words = f"({' | '.join(map(_literal, field.choices or ('yes', 'no')))})"
        lines.append(f'{_literal(field.name + ":")} (" {_NONE}" | " [" number "] " {words})')
    root = r' "\n" '.join(lines)
    numbers = " | ".join(f'"{number}"' for number in range(1, sentences + 1))
    return f"root ::= {root}\nnumber ::= {numbers}"


def _literal(text: Any) -> str:
    return json.dumps(str(text), ensure_ascii=False)
