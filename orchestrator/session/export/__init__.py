"""A recorded session as a document or a program."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, get_args

from orchestrator.core.events import ResultTable
from orchestrator.data import spreadsheets
from orchestrator.errors import UsageError
from orchestrator.session.export import documents, programs, report_text
from orchestrator.session.export.earlier import write_export
from orchestrator.session.export.plan import export_plan
from orchestrator.session.export.report import report_of, standing_answers
from orchestrator.session.output import was_read
from orchestrator.session.plans import Params
from orchestrator.text import clip
from orchestrator.transcript.load import Recording

Format = Literal["md", "html", "report", "ipynb", "py", "csv", "yaml"]
BINARY_FORMATS = ("docx", "xlsx")
FORMATS = (*get_args(Format), *BINARY_FORMATS)
_LONGEST_NOTE = 2000  # characters
_NOT_WRITTEN = (
    "pdf",
    "doc",
    "odt",
    "rtf",
    "ppt",
    "pptx",
    "xls",
    "ods",
)  # no program would open our text as one


def render(recording: Recording, format: str, params: Params | None = None) -> str:
    _check_params(format, params)
    writers: dict[str, Callable[[Recording], str]] = {
        "md": documents.markdown,
        "html": documents.page,
        "report": report_text.page,
        "ipynb": programs.notebook,
        "py": programs.script,
        "csv": lambda each: spreadsheets.as_csv(_last_table(each), each.folder),
        "yaml": lambda each: export_plan(each, params).text,
    }
    if format not in writers:
        raise UsageError(f"There is no format {format!r} for text. Choose one of: {', '.join(writers)}.")
    return writers[format](recording)


def _as_bytes(recording: Recording, format: str, ending: str) -> bytes:
    if format == "xlsx":
        return spreadsheets.workbook_of(_sheets(recording), recording.folder)
    if format == "docx" or (format, ending) == ("report", "docx"):
        from orchestrator.session.export import word

        return word.document(report_of(recording))
    if ending == "docx":
        raise UsageError(f"Word could not open {format} as .docx. Leave out the format, or choose another name.")
    if (format, ending) == ("report", "md"):
        return report_text.markdown(recording).encode(errors="replace")
    return render(recording, format).encode(errors="replace")


def save(recording: Recording, target: Path, format: str | None, params: Params | None = None) -> tuple[str, ...]:
    """With no format, by the file's ending. It replaces an earlier export, and nothing else.

    For a plan file, it returns notes on what will stay fixed from run to run.
    """
    ending = target.suffix[1:].lower().replace("yml", "yaml")
    if ending in _NOT_WRITTEN:
        raise UsageError(f"A session cannot be exported as .{ending}. The formats are: {', '.join(FORMATS)}.")
    if target == recording.path:
        raise UsageError("That file is the transcript itself. Choose another.")
    if target.is_file() and was_read(recording, target):
        raise UsageError(
            f"{target} is one of the files that this session read, so it was left as it is. Choose another."
        )
    format = format or (ending if ending in FORMATS else "md")
    _check_params(format, params)
    notes: tuple[str, ...] = ()
    if format == "yaml":
        plan = export_plan(recording, params)
        data, notes = plan.text.encode(errors="replace"), plan.notes
    else:
        data = _as_bytes(recording, format, ending)
    try:
        if target.exists() and not target.is_file():  # a pipe or a device, which must stay one
            target.write_bytes(data)
        else:
            write_export(target, data)
    except OSError as error:
        raise UsageError(f"Cannot write {target}: {error.strerror}. Choose another file.") from None
    return notes


def _check_params(format: str, params: Params | None) -> None:
    if params and format != "yaml":
        raise UsageError("Only a plan file has parameters. Export to a file whose name ends in .yaml.")


def _sheets(recording: Recording) -> list[spreadsheets.Sheet]:
    """One for each table of the report, the latest first. With no such table, the last that any step gave."""
    sheets: list[spreadsheets.Sheet] = []
    for entry in reversed(standing_answers(recording)):
        note = "\n".join([entry.question, entry.verdict, *entry.warnings, *entry.how])
        for table in reversed(entry.tables):
            if all(sheet.table != table for sheet in sheets):
                sheets.append(spreadsheets.Sheet(table, entry.question, clip(note, _LONGEST_NOTE)))
    return sheets or [spreadsheets.Sheet(_last_table(recording))]


def _last_table(recording: Recording) -> ResultTable:
    for turn in reversed(recording.state.turns):
        tables = [step.outcome.table for step in turn.graph.work() if step.outcome.table]
        if tables:
            return tables[-1].for_user
    raise UsageError("No query in this session gave a table. Ask a question about your tables first.")
