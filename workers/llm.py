"""A worker that is a model with instructions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator.plugin import Message, Outcome, ResultTable, StepContext, Worker, characters_in, fit, one_line

MOST_PARTS = 50  # past that an input is clipped, with a warning
MOST_STAGES = 3
MOST_MEASURES = 3
MOST_TIES = 3


class LlmWorker(Worker):
    description = "Writes, rewrites, translates and summarises the text that it is given. It cannot open files."
    repeatable = True
    supports_dry_run = True

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        self.writes = "description" not in options

    async def run(self, step: StepContext) -> Outcome:
        warnings = await _condense_inputs(step)
        system = step.render("llm/system", description=self.description, writes=self.writes)
        tables = step.tables if step.is_small_model else {}
        extremes = {name: _extremes(table) for name, (_, table) in tables.items()}
        # A team's own template may still ask for `rest`.
        task = Message("user", step.render("llm/task", extremes=extremes, rest=""))
        answer = await step.ask(system, [task], recall=step.direct)
        # Under the Planner each task stands alone. Addressed directly, this worker is the conversation.
        return Outcome(answer, warnings=warnings, memory=(task, Message("assistant", answer)) if step.direct else ())


def _extremes(table: ResultTable) -> list[tuple[str, str, str]]:
    """Each measure's name, with the rows where it is highest and lowest. A small model misjudges that from a table."""
    if len(table.rows) < table.total_rows:
        return []
    found = []
    for index, name in enumerate(table.columns[1:], 1):  # the first column names the rows
        labels: dict[float, list[str]] = {}
        for row in table.rows:
            if type(row[index]) in (int, float):
                labels.setdefault(row[index], []).append(one_line(str(row[0]), 60))
        if len(labels) > 1:
            highest, lowest = (f"{_some(labels[value])} ({value:.12g})" for value in (max(labels), min(labels)))
            found.append((name, highest, lowest))
    return found[:MOST_MEASURES]


def _some(labels: list[str]) -> str:
    return ", ".join(labels[:MOST_TIES]) + (f" and {len(labels) - MOST_TIES} more" if labels[MOST_TIES:] else "")


async def _condense_inputs(step: StepContext) -> tuple[str, ...]:
    """Replace each input that does not fit the prompt with notes on its parts, and those with notes on them."""
    room, goal = step.room_for_each, step.task
    long = [each for each in step.inputs if fit(each.result, room) != each.result]
    for each in long:
        goal = goal.replace(each.result, "...")
    warnings = []
    for each in long:
        text = each.result
        for _ in range(MOST_STAGES):
            if fit(text, room) == text or len(parts := _parts(text, step.window // 2)) > MOST_PARTS:
                break
            asked = (
                step.render("llm/part", goal=goal, part=part, number=n, count=len(parts))
                for n, part in enumerate(parts, 1)
            )
            text = "\n".join([await step.ask(step.render("llm/notes"), prompt) for prompt in asked])
        if text != each.result:
            step.condense(each, text)
            warnings.append(
                f'The result of "{one_line(each.task, 60)}" was too long for one prompt, so it was read in parts.'
            )
    return tuple(warnings)


def _parts(text: str, tokens: int) -> list[str]:
    """Split between lines, where there are any."""
    parts: list[str] = []
    while text and len(parts) <= MOST_PARTS:
        size = max(1, characters_in(tokens, text))
        end = size if len(text) <= size else text.rfind("\n", size // 2, size) + 1 or size
        parts.append(text[:end])
        text = text[end:]
    return parts
