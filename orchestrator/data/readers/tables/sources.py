"""From a file to its tables, by the kind of file."""

import contextlib
import functools
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any

from .. import shaping, stand_ins
from ..files import DECOMPRESSORS, Refused, check_expansion, check_zip, has, start_of
from ..kinds import TABLE_KINDS, TABLE_SUFFIXES, kind_by
from ..withholding import Screen, account_in, plain_start
from . import delimited, records, settled, sheets
from .reading import Parts, Reading


@dataclass(frozen=True)
class Source:
    """What the reader of a kind of file is given."""

    file: Path
    encoding: str | None
    screen: Screen
    stack: contextlib.ExitStack  # for what must stay open until the tables are read


def kind_of(file: Path) -> str:
    stand_in = stand_ins.folder_of(file)
    if stand_in:
        return str(account_in(stand_in).get("kind"))
    return kind_by(start_of(file, 512), file.suffix.lower())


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
            parts = TABLE_KINDS[kind_of(file)].open(Source(file, encoding or settled.encoding_of(file), screen, stack))
        readers: Parts = {}
        for name, read in parts.items():
            readers[name] = _refusing()(functools.partial(_read_part, file, name, read, screen))
        yield readers


def _read_part(file: Path, part: str, read: Callable[[Reading], Any], screen: Screen, reading: Reading) -> Any:
    settled.apply(file, part, reading)

    @_refusing()
    def screened(reading: Reading) -> Any:
        return screen.table(read(reading), reading)

    return shaping.read(file, part, screened, reading)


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


def in_delimited(source: Source) -> Parts:
    return {"": functools.partial(_delimited, source.file, source.screen)}


def in_json(source: Source) -> Parts:
    return records.in_json(source.file, source.encoding, source.screen)


def in_parquet(source: Source) -> Parts:
    return {"": functools.partial(records.from_parquet, source.file)}


def in_sqlite(source: Source) -> Parts:
    database = source.stack.enter_context(contextlib.closing(records.connect(source.file)))
    return records.in_database(database)


def in_workbook(source: Source) -> Parts:
    return sheets.in_workbook(source.file)


def in_page(source: Source) -> Parts:
    return sheets.in_page(source.file, source.encoding)


def in_archive(source: Source) -> Parts:
    file = source.file
    folder = Path(source.stack.enter_context(tempfile.TemporaryDirectory()))
    read = functools.partial(_unpacked, source, folder)
    decompress = DECOMPRESSORS.get(file.suffix.lower())
    if decompress:
        return {"": functools.partial(read, file.stem, lambda: decompress(file))}
    archive = source.stack.enter_context(zipfile.ZipFile(file))
    check_zip(archive)
    parts: Parts = {}
    for member in archive.infolist():
        path = PurePosixPath(member.filename)
        if not member.is_dir() and _may_be_table(path):
            parts[str(path)] = functools.partial(read, path.name, functools.partial(archive.open, member))
    return parts


def _may_be_table(member: PurePosixPath) -> bool:
    if any(part.startswith((".", "__MACOSX")) for part in member.parts):
        return False
    return member.suffix.lower() in (*TABLE_SUFFIXES, ".txt", ".dat", "")


def _unpacked(archive: Source, folder: Path, name: str, unpack: Callable[[], IO[bytes]], reading: Reading) -> Any:
    target = folder / f"unpacked{PurePosixPath(name).suffix}"
    with unpack() as packed, target.open("wb") as copy:
        for data in iter(lambda: packed.read(1 << 22), b""):
            copy.write(data)
            check_expansion(archive.file.stat().st_size, copy.tell())
    kind = kind_of(target)
    if kind == "archive":
        raise Refused("it is an archive inside an archive. Unpack it")
    parts = TABLE_KINDS[kind].open(replace(archive, file=target, encoding=reading.encoding))
    if not parts:
        raise Refused("it holds no table")
    first, *others = parts
    if others:
        reading.note(f"only {first!r} of {name} is read. Unpack the file for the others")
    return parts[first](reading)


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
