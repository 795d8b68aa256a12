"""A recorded session as a document or a program."""

from typing import Literal, get_args

from orchestrator.errors import UsageError
from orchestrator.session.export import documents, programs
from orchestrator.transcript.load import Recording

Format = Literal["md", "html", "ipynb", "py"]
FORMATS = get_args(Format)


def render(recording: Recording, format: str) -> str:
    writers = {"md": documents.markdown, "html": documents.page, "ipynb": programs.notebook, "py": programs.script}
    if format not in writers:
        raise UsageError(f"There is no format {format!r}. Choose one of: {', '.join(FORMATS)}.")
    return writers[format](recording)
