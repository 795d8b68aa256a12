"""A recorded session as a document or a program."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, get_args

from orchestrator.core.events import ResultTable
from orchestrator.data import spreadsheets
from orchestrator.errors import UsageError
from orchestrator.session.export import documents, programs
from orchestrator.session.export.earlier import write_export
from orchestrator.session.export.plan import export_plan
from orchestrator.session.output import was_read
from orchestrator.session.plans import Params
from orchestrator.transcript.load import Recording

Format = Literal["md", "html", "report", "ipynb", "py", "csv", "yaml"]
FORMATS = (*get_args(Format), "xlsx")
_NOT_WRITTEN = (
    "pdf",
    "doc",
    "docx",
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
        "report": documents.report,
        "ipynb": programs.notebook,
        "py": programs.script,
        "csv": lambda each: spreadsheets.as_csv(_last_table(each), each.folder),
        "yaml": lambda each: export_plan(each, params).text,
    }
    if format not in writers:
        raise UsageError(f"There is no format {format!r} for text. Choose one of: {', '.join(writers)}.")
    return writers[format](recording)


def as_bytes(recording: Recording, format: str) -> bytes:
    if format == "xlsx":
        return spreadsheets.as_workbook(_last_table(recording), recording.folder)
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
        data = as_bytes(recording, format)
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


def _last_table(recording: Recording) -> ResultTable:
    for turn in reversed(recording.state.turns):
        tables = [step.outcome.table for step in turn.graph.work() if step.outcome.table]
        if tables:
            return tables[-1].for_user
    raise UsageError("No query in this session gave a table. Ask a question about your tables first.")
