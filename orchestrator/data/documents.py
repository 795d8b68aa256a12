"""Find documents, and get their text."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.data.credentials import why_credential
from orchestrator.data.readers import documents
from orchestrator.data.readers.files import Refused
from orchestrator.data.readers.withholding import Rules, Screen, Withheld, is_unhidden
from orchestrator.errors import Unreadable, UsageError, did_you_mean
from orchestrator.sandbox.listing import is_private


def is_document(name: str) -> bool:
    """Also the kinds that are refused, so that the user hears of them."""
    return name.lower().endswith((*documents.READERS, *documents.UNSUPPORTED))


def documents_in(paths: Sequence[Path]) -> list[Path]:
    for path in paths:
        if not path.exists():
            nearby = (other.name for other in path.parent.glob("*"))
            raise UsageError(f"{path} does not exist.{did_you_mean(path.name, nearby) or ' Check the path.'}")
    files: list[Path] = []
    for path in paths:
        if path.is_dir():
            files += _walk(path)
        else:
            files.append(path)
    return list(dict.fromkeys(files))


def why_secret(file: Path, unhide: Sequence[str]) -> str | None:
    """Why a document must stay out of a knowledge base. `unhide` names files from the current folder."""
    name = Rules().name_of(file)
    if is_unhidden(unhide, name) or not file.is_file():
        return None
    why = why_credential(str(file.resolve()))
    if why:
        return f"{why}. If that is a mistake, name it under `unhide` in the team file"
    if documents.shows_tables(file) and file.stat().st_size <= documents.LARGEST_DOCUMENT:
        try:
            for _, text in documents.pages_in(file.read_bytes(), file.suffix.lower()):
                Screen(name, unhide).check_text(text, may_be_prose=True)
        except Withheld as refusal:
            return str(refusal)
        except (Refused, OSError):  # whoever reads it will say so
            return None
    return None


def pages_in(data: bytes, suffix: str) -> list[tuple[int | None, str]]:
    """Each page's number and text. A kind of file that has no pages gives one, with no number. Raises Unreadable."""
    try:
        return documents.pages_in(data, suffix)
    except Refused as why:
        raise Unreadable(str(why)) from None


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        if "transcript.jsonl" in names or "pyvenv.cfg" in names:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not is_private(name))
        yield from (Path(parent, name) for name in sorted(names) if is_document(name) and not is_private(name))
