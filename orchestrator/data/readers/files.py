"""What the readers of tables and of documents share: finding a file, unpacking it, and its encoding."""

import bz2
import codecs
import difflib
import gzip
import importlib
import importlib.util
import lzma
import unicodedata
import zipfile
from pathlib import Path
from typing import Any

SAMPLE_BYTES = 1 << 18
MOST_EXPANSION = 200  # times, once an archive unpacks to more than FREE_EXPANSION bytes
FREE_EXPANSION = 50_000_000
DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


class Refused(ValueError):
    """A file is not read. The message is the reason, as a clause: "it is empty"."""


class Locked(Refused):
    """It may be readable in a moment, though it has not changed."""


def has(module: str) -> bool:
    """A team's own Python, and an exported script, may have little more than pandas."""
    return importlib.util.find_spec(module) is not None


def need(module: str, package: str) -> Any:
    if not has(module):
        raise Refused(f"this kind of file needs the package {package}. Run: pip install {package}")
    return importlib.import_module(module)


def existing(file: Path) -> Path:
    if file.exists():
        return file
    names = {unicodedata.normalize("NFC", str(path)).casefold(): path for path in file.parent.glob("*")}
    wanted = unicodedata.normalize("NFC", str(file)).casefold()
    if wanted in names:
        return names[wanted]
    close = difflib.get_close_matches(wanted, names, n=1)
    advice = f" Did you mean '{names[close[0]]}'?" if close else ""
    raise FileNotFoundError(f"There is no file {str(file)!r}.{advice}")


def start_of(file: Path, size: int = SAMPLE_BYTES) -> bytes:
    with file.open("rb") as opened:
        return opened.read(size)


def encoding_of(data: bytes) -> str | None:
    """None if it is not text."""
    if has("chardet"):
        import chardet

        guesses = chardet.detect_all(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) or 1)
        # A few accents can score alike in several encodings, of which this one is by far the commonest.
        found = max(guesses, key=lambda guess: (guess["confidence"], guess["encoding"] == "Windows-1252"))["encoding"]
        return found and codecs.lookup("utf-8" if found == "ascii" else found).name
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "cp1252" if "\ufffd" in data.decode(errors="replace")[:-1] else "utf-8-sig"


def text_of(data: bytes) -> str:
    if (encoding := encoding_of(data)) is None:
        raise Refused("it is not text")
    return data.decode(encoding, errors="replace")


def check_expansion(packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_EXPANSION, packed * MOST_EXPANSION):
        raise Refused(f"it unpacks to over {MOST_EXPANSION} times its size. If you trust it, unpack it yourself")


def check_zip(archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    check_expansion(sum(member.compress_size for member in members), sum(member.file_size for member in members))
