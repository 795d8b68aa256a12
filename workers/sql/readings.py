"""Choose the other readings that an unsure answer offers."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.plugin import MOST_READINGS, Message, Outcome, Reading
from orchestrator.workers.sql.asking import Asking
from orchestrator.workers.sql.verdict import Attempt, Trials, Verdict, agree, same_result

_HAS_RIVALS = "The question can be read in more than one way."


async def with_readings(trials: Trials, verdict: Verdict, outcome: Outcome, asking: Asking) -> Outcome:
    """`outcome` is the chosen query's, and has the readings that the checks know of."""
    question = asking.question
    of_files = []
    of_checks = []
    for reading in outcome.readings:
        if reading.file:
            of_files.append(replace(reading, memory=(question, verdict.chosen.recalled)))
        else:
            reply = Message("assistant", asking.as_recalled(reading.query))
            of_checks.append(replace(reading, memory=(question, reply)))

    room = MOST_READINGS - 1 if of_files else MOST_READINGS  # no rival crowds out a doubt about a file
    rivals = [] if verdict.check == "confirmed" else await _rivals(trials, verdict, question, room)
    of_question = list(rivals)
    for reading in of_checks:
        if not any(same_result(reading.table, other.table) for other in of_question):
            of_question.append(reading)

    readings = (*of_question[:room], *of_files)[:MOST_READINGS]
    if not rivals:
        return replace(outcome, readings=readings)
    reasons = () if verdict.warnings else (_HAS_RIVALS,)
    return replace(outcome, readings=readings, check="disputed", warnings=(*reasons, *outcome.warnings))


async def _rivals(trials: Trials, verdict: Verdict, question: Message, most: int) -> list[Reading]:
    shown = [verdict.chosen]
    readings: list[Reading] = []
    for rival in verdict.rivals:
        if len(readings) == most:
            break
        if not _is_new(rival, shown):
            continue
        shown.append(rival)
        reading = await trials.as_reading(rival.query, verdict.chosen.query)
        if reading:
            readings.append(replace(reading, memory=(question, rival.recalled)))
    return readings


def _is_new(attempt: Attempt, shown: Sequence[Attempt]) -> bool:
    return attempt.outcome.table is not None and not any(agree(attempt, other) for other in shown)
