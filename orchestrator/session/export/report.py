"""What a report holds, whatever its format: the answers of a session that still stand."""

import re
from dataclasses import dataclass, replace

from orchestrator.core.answer import Part, cell_text
from orchestrator.core.cells import shown_rows
from orchestrator.core.events import Check, ResultTable
from orchestrator.core.graph import StepState
from orchestrator.core.offers import explanation, headline
from orchestrator.core.privacy import how_for_user
from orchestrator.core.result import basis_of
from orchestrator.core.state import State, Turn
from orchestrator.core.state.jobs import Action
from orchestrator.engine.grounding import reports_results
from orchestrator.session.export.documents import TurnSection, moment, sections_of
from orchestrator.text import counted, one_line, some
from orchestrator.transcript.load import Recording
from orchestrator.transcript.titles import read_title

MOST_ROWS = 200  # of a table
_MOST_DATED = 6  # sources. More are only named
_VERDICTS = {
    "confirmed": "The checks on this answer found nothing against it.",
    "disputed": "There is a doubt about this answer. Read the notes below before you rely on it.",
    "unchecked": "This answer was worked out once, and not checked a second time.",
}
_PICKED = "This way of reading the question was picked by the person who asked it."
_BARE_NUMBER = re.compile(r"(?<![\w.,/#`-])-?\d+(?:\.\d+)?(?![\w/`-]|[.,]\d)")


@dataclass(frozen=True, slots=True)
class Entry:
    """A question with its answer."""

    turn: Turn
    question: str
    parts: tuple[Part, ...]
    tables: tuple[ResultTable, ...]  # all that it rests on, the final one last
    pictures: dict[str, str]  # data URLs, by file name
    check: Check
    how: tuple[str, ...]
    warnings: tuple[str, ...]
    notes: tuple[str, ...]  # its other readings, its sources, and the files that it made

    @property
    def verdict(self) -> str:
        pick = self.turn.opening.pick
        if pick and self.check == "confirmed":
            return f"{_PICKED} {pick.reading.difference}".rstrip()
        return _VERDICTS[self.check]

    @property
    def actions(self) -> list[Action]:
        return [action for action in self.turn.actions if action.has_effects]


@dataclass(frozen=True, slots=True)
class Report:
    title: str
    date: str
    entries: tuple[Entry, ...]
    closing: str

    @property
    def has_headings(self) -> bool:
        """A lone question that is the title is not said twice."""
        return [entry.question for entry in self.entries] != [self.title]


def report_of(recording: Recording) -> Report:
    entries = standing_answers(recording)
    closing = f"Made with Orchestrator from session {recording.id}. Its queries and code may be a language model's."
    if not entries:
        return Report("Report", "", (), f"No question has been answered yet. {closing}")
    title = read_title(recording.folder) or one_line(entries[0].question, 120)
    return Report(title, moment(entries[-1].turn.opening.at), tuple(entries), closing)


def standing_answers(recording: Recording) -> list[Entry]:
    entries: list[Entry] = []
    unclear: list[str] = []  # the requests about which the user has just been asked back
    for section in sections_of(recording):
        turn = section.turn
        if _is_answer(recording.state, section):
            entry = _entry(section, " — ".join([*unclear, turn.request]))
            entries = _with_pick(entries, entry) if turn.opening.pick else _with_answer(entries, entry)
        if turn.ending and turn.ending.stop == "Clarification" and not (turn.is_held or turn.ending.lesson):
            unclear.append(turn.request)
        else:
            unclear = []
    return entries


def _is_answer(state: State, section: TurnSection) -> bool:
    """It rests on a step, or it sums up earlier results. What does neither is small talk."""
    turn = section.turn
    if section.result.stop != "Completed" or turn.opening.is_consent:
        return False
    return bool(basis_of(turn)) or reports_results(state, turn)


def _with_answer(entries: list[Entry], new: Entry) -> list[Entry]:
    """It replaces an answer to the same question. The same words after another question may ask something else."""
    kept = []
    for entry in entries:
        is_same_words = entry.question.casefold().split() == new.question.casefold().split()
        is_same_shape = [table.columns for table in entry.tables] == [table.columns for table in new.tables]
        if not (is_same_words and (entry is entries[-1] or (is_same_shape and entry.tables))):
            kept.append(entry)
    return [*kept, new]


def _with_pick(entries: list[Entry], new: Entry) -> list[Entry]:
    """It replaces the result that it is a reading of, all that was made of that, and any earlier pick for it."""
    assert new.turn.opening.pick
    written_in = new.turn.opening.pick.written_in
    kept = []
    for entry in entries:
        pick = entry.turn.opening.pick
        if entry.turn.number != written_in[0] and not (pick and pick.written_in == written_in):
            kept.append(entry)
            continue
        rest = [] if pick else _steps_apart_from(entry.turn, written_in[1])
        if rest:
            kept.append(_cut_down(entry, rest))
        else:
            new = replace(new, question=entry.question)
    return [*kept, new]


def _steps_apart_from(turn: Turn, step_id: int) -> list[StepState]:
    steps = basis_of(turn)
    replaced = {step.node.key for step in steps if step.node.id == step_id}
    for step in steps:
        if any(link.key in replaced for link in step.node.links):
            replaced.add(step.node.key)
    return [step for step in steps if step.node.key not in replaced]


def _cut_down(entry: Entry, steps: list[StepState]) -> Entry:
    """To the results of these steps, without the prose that told of the others too."""
    parts, how, warnings, files = [], list[str](), list[str](), list[str]()
    for step in steps:
        outcome = step.outcome
        if outcome.table and not outcome.artifacts:
            parts.append(Part("table", "", outcome.table.for_user))
        else:
            parts.append(Part("output", outcome.output))
        how += how_for_user(outcome)
        warnings += outcome.warnings
        files += outcome.artifacts
    standing = [part.table for part in parts]
    return replace(
        entry,
        parts=tuple(parts),
        tables=tuple(table for table in entry.tables if table in standing),
        pictures={name: picture for name, picture in entry.pictures.items() if name in files},
        how=tuple(how),
        warnings=tuple(warnings),
        notes=tuple(note for note in entry.notes if note.startswith("Source")),
    )


def _entry(section: TurnSection, question: str) -> Entry:
    result = section.result
    tables = _tables(section.turn)
    parts = [_with_formatted_numbers(part, tables) for part in result.parts]
    shown = [(part.table.columns, part.table.rows) for part in parts if part.table]
    first_table = next((index for index, part in enumerate(parts) if part.table), len(parts))
    unshown = [table for table in tables if table.total_rows > 1 and (table.columns, table.rows) not in shown]
    parts[first_table:first_table] = [Part("table", "", table) for table in unshown]
    notes = tuple(_notes(section))
    return Entry(
        section.turn, question, tuple(parts), tables, section.pictures, result.check, result.how, result.warnings, notes
    )


def _tables(turn: Turn) -> tuple[ResultTable, ...]:
    tables: list[ResultTable] = []
    for step in basis_of(turn):
        parts = [step] if step.outcome.table else step.children or []
        for part in parts:
            table = part.outcome.table
            if table and table.for_user not in tables:
                tables.append(table.for_user)
    return tuple(tables)


def _with_formatted_numbers(part: Part, tables: tuple[ResultTable, ...]) -> Part:
    """A long number that prose copied from a table is written as the table shows it."""
    if part.kind != "prose":
        return part
    forms: dict[str, str] = {}
    for table in tables:
        for row, texts in zip(table.rows, shown_rows(table, MOST_ROWS), strict=False):
            for cell, text in zip(row, texts, strict=True):
                if type(cell) in (int, float) and len(cell_text(cell)) > 4:  # a shorter one may be a year
                    forms |= {repr(cell): text, cell_text(cell): text}
    return replace(part, text=_BARE_NUMBER.sub(lambda found: forms.get(found[0], found[0]), part.text))


def _notes(section: TurnSection) -> list[str]:
    result = section.result
    notes = [f"Another reading: {headline(result, each)}. {explanation(each)}" for each in result.readings]
    sources = section.sources
    if len(sources) > _MOST_DATED:
        notes.append(f"Sources: {some(sorted(sources))}")
    else:
        for name, date in sources.items():
            notes.append(f"Source: {name}, last changed on {moment(date)}" if date else f"Source: {name}")
    notes += [f"Also made: {name}" for name in section.turn.artifacts if name not in section.pictures]
    return notes


def number_columns(table: ResultTable) -> list[bool]:
    """Whether each column holds only numbers, and so is set to the right."""
    columns = []
    for index in range(len(table.columns)):
        kinds = {type(row[index]) for row in table.rows[:MOST_ROWS] if row[index] is not None}
        columns.append(bool(kinds) and kinds <= {int, float})
    return columns


def row_count(table: ResultTable) -> str:
    shown = min(len(table.rows), MOST_ROWS)
    if shown < table.total_rows:
        return f"The first {shown:,} of {counted(table.total_rows, 'row')}"
    return counted(shown, "row")
