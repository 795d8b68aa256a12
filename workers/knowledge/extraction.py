"""A Reader's step with an `output`: each field's value, with the quote and the page that back it."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from orchestrator.plugin import Outcome, StepContext, Unreadable, as_text, fields_of, one_line
from orchestrator.workers.knowledge.backing import share
from orchestrator.workers.knowledge.claims import Claim, Runs, claims_about
from orchestrator.workers.knowledge.excerpts import excerpts
from orchestrator.workers.knowledge.fields import PAGE, QUOTE, UNIT, Field, backs, dates_of, figure_for, unit_of
from orchestrator.workers.knowledge.figures import dates_in
from orchestrator.workers.knowledge.folder import FolderDocuments, Sentence
from orchestrator.workers.knowledge.quotes import Quote, occurrences, whole

_ROOM_FOR_FIELD = 400  # characters of a document, at the least
_HOW = "A model read each value from its document. Code found the quote and its page, and checked the value against it."
_HOW_JUDGED = "A yes, a no or a choice is the model's judgement of its quote."
_HOW_CUT = "Of a long document, the model was shown only the start and the passages nearest to each field."


@dataclass(frozen=True, slots=True)
class Finding:
    value: Any = None
    quote: Quote | None = None
    page: int | None = None
    why_empty: str = ""


async def extract(step: StepContext, documents: FolderDocuments, fields: Sequence[Field]) -> Outcome:
    """A document that cannot be read still gives its row, so that no table passes over one in silence."""
    found = await step.look("documents", lambda: _read(step, documents, fields))
    runs = [[Sentence(**each) for each in run] for run in found["runs"]]
    warnings = [f"Not read: {why}." for why in found["unread"][:10]]
    findings = {field.name: Finding() for field in fields}
    if runs:
        claims = await claims_about(step, fields, runs)
        findings = {field.name: finding_for(field, claims.get(field.name), runs) for field in fields}
        warnings += _about_gaps(findings, runs, is_cut=found["is_cut"])
    elif not warnings:
        warnings.append("There is no document to read the fields from.")

    how = [_HOW]
    if any(field.kind in ("boolean", "choice") for field in fields):
        how.append(_HOW_JUDGED)
    if found["is_cut"]:
        how.append(_HOW_CUT)
    values = {name: each.value for name, each in findings.items() if each.quote}
    return Outcome(
        "\n".join(_line(name, finding) for name, finding in findings.items()),
        data=values,
        added_fields=_beside_values(step, fields, findings),
        warnings=tuple(warnings),
        how=tuple(how),
    )


async def _read(step: StepContext, documents: FolderDocuments, fields: Sequence[Field]) -> dict[str, Any]:
    room = step.model_profile.sentences.within(step.window)
    room = max(room, min(_ROOM_FOR_FIELD * len(fields), step.window))
    name = await documents.own_document(step)
    unread: list[str] = []
    runs: list[list[Sentence]] = []
    is_cut = False
    if name is None:
        sentences, unread = await documents.sentences(step, room, " ".join(field.words for field in fields))
        runs = [[sentence] for sentence in sentences]
    else:
        try:
            runs = [await documents.whole(step, name)]
        except Unreadable as why:
            unread.append(f"{name}: {why}")
        is_cut = bool(runs) and sum(len(sentence.text) for sentence in runs[0]) > room
        if is_cut:
            runs = await asyncio.to_thread(excerpts, runs[0], fields, room, step.embedder.if_available())
    return {"runs": [[*map(asdict, run)] for run in runs], "unread": unread, "is_cut": is_cut}


def finding_for(field: Field, claim: Claim | None, runs: Runs) -> Finding:
    if claim is None:
        return Finding()
    said = f'"{one_line(as_text(claim.said), 60)}"'
    values = [value for value in claim.values if field.allows(value)]
    if not values:
        return Finding(why_empty=f"{said} does not fit its type")
    if len(values) > 1 and field.kind == "date":
        values = _in_order_of_document(values, runs)
    if len(values) > 1:
        return Finding(why_empty=f"{said} can be read as {' or '.join(map(str, values))}")
    [value] = values
    quoted = list(occurrences(claim.quote, runs))
    if claim.quote and not quoted:
        return Finding(why_empty=f"the model's quote for {said} is not in the document")
    for quote in (*quoted, *_other_quotes(field, value, quoted, runs)):
        # Its whole sentence is checked too, since "200 a month" is also a part of "1,200 a month".
        if backs(quote.text, field, value) and backs(quote.context, field, value):
            backing = [each for each in quote.sentences if backs(each.text, field, value)]
            return Finding(value, quote, (backing or quote.sentences)[0].page)
    return Finding(why_empty=f"the model said {said}, and has no quote that backs that")


def _other_quotes(field: Field, value: Any, quoted: Sequence[Quote], runs: Runs) -> Iterator[Quote]:
    """The sentence around the quote. Failing that, one that is more about the field, or the only one with the value."""
    if field.kind in ("boolean", "choice"):
        return
    yield from (Quote(quote.context, quote.sentences) for quote in quoted[:1])
    to_beat = share(field.words, quoted[0].context) if quoted else 0
    backing = [sentence for run in runs for sentence in run if backs(sentence.text, field, value)]
    backing.sort(key=lambda sentence: share(field.words, sentence.text), reverse=True)
    if not backing:
        return
    is_alone = not quoted and (len(backing) == 1 or field.kind == "text")
    if is_alone or share(field.words, backing[0].text) > to_beat:
        yield whole(backing[0])


def _in_order_of_document(values: list[Any], runs: Runs) -> list[Any]:
    """Of the readings of a date such as 03/04/2026, the one in the order that the document's other dates must have."""
    orders = set()  # whether the day comes first
    spellings = dates_in(" ; ".join(sentence.text for run in runs for sentence in run))[0]
    ambiguous = ""
    for spelt in spellings:
        dates = dates_of(spelt)
        if [date.isoformat() for date in sorted(dates)] == values:
            ambiguous = spelt
        elif len(spellings[spelt]) > 1 and len(dates) == 1:
            orders.add(_first_number(spelt) == dates.pop().day)
    if len(orders) != 1 or not ambiguous:
        return values
    return [value for value in values if (int(value[-2:]) == _first_number(ambiguous)) in orders]


def _first_number(date: str) -> int:
    return int(date[:2].rstrip("-/."))


def _about_gaps(findings: dict[str, Finding], runs: Runs, *, is_cut: bool) -> list[str]:
    sources = {run[0].source for run in runs}
    place = sources.pop() if len(sources) == 1 else "The documents"
    warnings = [f"{place}: {name} is empty, as {each.why_empty}." for name, each in findings.items() if each.why_empty]
    absent = [name for name, each in findings.items() if not (each.quote or each.why_empty)]
    if absent:
        where = " in the passages that were read" if is_cut else ""
        warnings.append(f"{place}: nothing was found{where} for {', '.join(absent)}.")
    return warnings


def _beside_values(step: StepContext, fields: Sequence[Field], findings: dict[str, Finding]) -> dict[str, Any]:
    """What the `output` need not allow: the empty fields, the units, and each quote and page."""
    added: dict[str, Any] = {name: None for name, finding in findings.items() if not finding.quote}
    wanted = fields_of(step.output, step.output or {})
    for field in fields:
        finding = findings[field.name]
        if field.kind == "number" and field.name + UNIT in wanted:
            added[field.name + UNIT] = _unit(field, finding)
        added[field.name + QUOTE] = finding.quote.text if finding.quote else None
        added[field.name + PAGE] = finding.page
    return added


def _unit(field: Field, finding: Finding) -> str | None:
    if finding.quote is None:
        return None
    figure = figure_for(finding.quote.context, field, finding.value)
    return unit_of(field.unit or figure, finding.quote.context) if figure else None


def _line(name: str, finding: Finding) -> str:
    if finding.quote is None:
        return f"{name}: (empty)"
    place = finding.quote.sentences[0].source
    if finding.page:
        place += f", page {finding.page}"
    return f'{name}: {as_text(finding.value)} ({place}: "{finding.quote.text}")'
