"""From a file to its tables, by the kind of file."""

import contextlib
import functools
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from .. import stand_ins
from ..files import DECOMPRESSORS, TABLE_SUFFIXES, Refused, check_expansion, check_zip, has, start_of
from ..withholding import Screen, account_in, plain_start
from . import delimited, records, sheets
from .reading import Parts, Reading

_BY_SUFFIX = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".html", ".htm"), "html"),
    **dict.fromkeys((".zip", *DECOMPRESSORS), "archive"),
}


def kind_of(file: Path) -> str:
    """Programs save workbooks as .csv, and pages or text as .xls, so a file's signature outranks its name."""
    stand_in = stand_ins.folder_of(file)
    if stand_in:
        return str(account_in(stand_in).get("kind"))
    start, suffix = start_of(file, 512), file.suffix.lower()
    if start.startswith(b"SQLite format 3"):
        return "sqlite"
    if start.startswith(b"PAR1"):
        return "parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) and suffix != ".zip":
        return "excel"
    if suffix in (".xls", ".xlsx") and start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(
        b"<"
    ):
        return "html"
    return _BY_SUFFIX.get(suffix, "delimited")


def excel_engine() -> dict[str, str]:
    return {"engine": "calamine"} if has("python_calamine") else {}


@contextlib.contextmanager
def opened(file: Path, encoding: str | None = None, screen: Screen | None = None) -> Iterator[Parts]:
    """The tables come without their secret columns. Raises Refused, also for one that fails inside the block."""
    stand_in = stand_ins.folder_of(file)
    if stand_in:
        yield stand_ins.parts_in(stand_in)
        return
    screen = screen or Screen.of(file)
    if not file.stat().st_size:
        raise Refused("it is empty")
    with contextlib.ExitStack() as stack:
        with _refusing():
            parts = _parts(file, encoding, stack, screen, may_unpack=True)
        yield {name: _refusing()(functools.partial(_screened, read, screen)) for name, read in parts.items()}


def _screened(read: Callable[[Reading], Any], screen: Screen, reading: Reading) -> Any:
    return screen.table(read(reading), reading)


def _delimited(file: Path, screen: Screen, reading: Reading) -> Any:
    """Where a secret heading did not become a column, its values could be anywhere, an error's message included."""
    start = plain_start(start_of(file, 1 << 16))
    try:
        frame = delimited.read(file, reading)
    except Exception:
        screen.check_text(start, may_be_prose=False)
        raise
    if len(frame.columns) == 1:  # its lines may not have been split
        screen.check_text(start, may_be_prose=False)
    frame = screen.table(frame, reading)
    if not reading.withheld:
        screen.check_text(start, may_be_prose=True, columns=list(map(str, frame.columns)))
    return frame


def _parts(file: Path, encoding: str | None, stack: contextlib.ExitStack, screen: Screen, *, may_unpack: bool) -> Parts:
    match kind_of(file):
        case "sqlite":
            return records.in_database(stack.enter_context(contextlib.closing(records.connect(file))))
        case "parquet":
            return {"": functools.partial(records.from_parquet, file)}
        case "json":
            return records.in_json(file, encoding, screen)
        case "excel":
            return sheets.in_workbook(file)
        case "html":
            return sheets.in_page(file, encoding)
        case "archive" if may_unpack:
            return _in_archive(file, stack, screen)
        case "archive":
            raise Refused("it is an archive inside an archive. Unpack it")
    return {"": functools.partial(_delimited, file, screen)}


def _in_archive(file: Path, stack: contextlib.ExitStack, screen: Screen) -> Parts:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

    def read(name: str, unpack: Callable[[], IO[bytes]], reading: Reading) -> Any:
        target = folder / f"unpacked{PurePosixPath(name).suffix}"
        with unpack() as source, target.open("wb") as copy:
            while data := source.read(1 << 22):
                copy.write(data)
                check_expansion(file.stat().st_size, copy.tell())
        parts = _parts(target, reading.encoding, stack, screen, may_unpack=False)
        if not parts:
            raise Refused("it holds no table")
        first, *others = parts
        if others:
            reading.note(f"only {first!r} of {name} is read. Unpack the file for the others")
        return parts[first](reading)

    if decompress := DECOMPRESSORS.get(file.suffix.lower()):
        return {"": functools.partial(read, file.stem, lambda: decompress(file))}
    archive = stack.enter_context(zipfile.ZipFile(file))
    check_zip(archive)
    paths = {member: PurePosixPath(member.filename) for member in archive.infolist() if not member.is_dir()}
    return {
        str(path): functools.partial(read, path.name, functools.partial(archive.open, member))
        for member, path in paths.items()
        if path.suffix.lower() in (*TABLE_SUFFIXES, ".txt", ".dat", "")
        and not any(part.startswith((".", "__MACOSX")) for part in path.parts)
    }


@contextlib.contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (Refused, MemoryError):
        raise
    except ImportError as error:
        raise Refused(str(error).rstrip(".")) from None
    except Exception as error:  # each parser has its own kinds
        raise Refused(f"it is damaged or locked ({str(error)[:150] or type(error).__name__})") from error
