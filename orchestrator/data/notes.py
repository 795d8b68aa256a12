"""ORCHESTRATOR.md: what the user wants every role to know about a workspace."""

from pathlib import Path

from orchestrator.data.readers.files import Refused, text_of
from orchestrator.errors import UsageError
from orchestrator.sandbox.listing import Listing
from orchestrator.text import well_formed

NOTES = "ORCHESTRATOR.md"
LONGEST = 4000  # characters


def notes_in(listing: Listing) -> str:
    """Through the listing, so that a link to a private file is not followed."""
    return _read(listing.root / NOTES).strip() if NOTES in listing.folders[""].files else ""


def remember(workspace: Path, text: str) -> Path:
    file, line = workspace / NOTES, well_formed(" ".join(text.split()))
    if not line:
        raise UsageError("Say what to remember, as in: revenue leaves out returned orders.")
    if file.is_symlink():
        raise UsageError(f"{file} is a link. Add the line to its target yourself.")
    before = _read(file) if file.exists() else ""
    if f"- {line}" not in before.splitlines():
        after = "\n".join([*before.splitlines(), f"- {line}", ""])
        _check_length(file, after)
        (partial := file.with_name(f".{NOTES}.partial")).write_text(after, encoding="utf-8")
        partial.replace(file)
    return file


def _read(file: Path) -> str:
    try:
        with file.open("rb") as opened:
            text = text_of(opened.read(LONGEST * 8))
    except (Refused, OSError) as why:
        raise UsageError(f"{file} cannot be read: {why}. Save it as text, or move it away.") from None
    _check_length(file, text)
    return text


def _check_length(file: Path, text: str) -> None:
    if len(text) > LONGEST:
        raise UsageError(f"{file} goes into every prompt, and may hold {LONGEST:,} characters. Shorten it.")
