"""A worker that is a model with instructions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orchestrator.plugin import (
    Message,
    Outcome,
    ResultTable,
    StepContext,
    Worker,
    as_text,
    characters_in,
    fit,
    one_line,
)

MOST_PARTS = 50  # past that an input is clipped, with a warning
MOST_STAGES = 3
MOST_MEASURES = 3
MOST_TIES = 3


class LlmWorker(Worker):
    description = "Writes, rewrites, translates and summarises the text that it is given. It cannot open files."
    gives_only_text = True
    repeatable = True
    supports_dry_run = True

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        self.writes = "description" not in options

    async def run(self, step: StepContext) -> Outcome:
        warnings = await _condense_inputs(step)
        system = step.render("llm/system", description=self.description, writes=self.writes)
        extremes = {}
        if step.model_profile.misreads_tables:
            extremes = {name: _extremes(table) for name, (_, table) in step.tables.items()}
        task = Message("user", step.render("llm/task", extremes=extremes))
        data = None
        if step.output is None:
            answer = await step.ask(system, [task], recall=step.direct)
        else:
            data = await step.ask_for_output(system, task.content, recall=step.direct)
            answer = as_text(data)
        # Under the Planner each task stands alone. Addressed directly, this worker is the conversation.
        memory = (task, Message("assistant", answer)) if step.direct else ()
        return Outcome(answer, warnings=warnings, memory=memory, data=data)


def _extremes(table: ResultTable) -> list[tuple[str, str, str]]:
    """Each measure's name, with the rows where it is highest and lowest."""
    if len(table.rows) < table.total_rows:
        return []
    found = []
    for index, name in enumerate(table.columns[1:], 1):  # the first column names the rows
        labels: dict[float, list[str]] = {}
        for row in table.rows:
            if type(row[index]) in (int, float):
                labels.setdefault(row[index], []).append(one_line(str(row[0]), 60))
        if len(labels) > 1:
            found.append((name, _rows_with(max(labels), labels), _rows_with(min(labels), labels)))
    return found[:MOST_MEASURES]


def _rows_with(value: float, labels: Mapping[float, list[str]]) -> str:
    tied = labels[value]
    names = ", ".join(tied[:MOST_TIES])
    if len(tied) > MOST_TIES:
        names += f" and {len(tied) - MOST_TIES} more"
    return f"{names} ({value:.12g})"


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
            if fit(text, room) == text:
                break
            parts = _parts(text, step.window // 2)
            if len(parts) > MOST_PARTS:
                break
            text = await _notes_on(step, parts, goal)
        if text != each.result:
            step.condense(each, text)
            warnings.append(
                f'The result of "{one_line(each.task, 60)}" was too long for one prompt, so it was read in parts.'
            )
    return tuple(warnings)


async def _notes_on(step: StepContext, parts: list[str], goal: str) -> str:
    notes = []
    for number, part in enumerate(parts, 1):
        prompt = step.render("llm/part", goal=goal, part=part, number=number, count=len(parts))
        notes.append(await step.ask(step.render("llm/notes"), prompt))
    return "\n".join(notes)


def _parts(text: str, tokens: int) -> list[str]:
    """Split between lines, where there are any."""
    parts: list[str] = []
    while text and len(parts) <= MOST_PARTS:
        size = max(1, characters_in(tokens, text))
        end = size if len(text) <= size else text.rfind("\n", size // 2, size) + 1 or size
        parts.append(text[:end])
        text = text[end:]
    return parts
