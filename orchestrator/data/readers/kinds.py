"""The kinds of file that hold tables. Those of documents are `READERS` in `documents/`.

The host uses this too, so it imports no reader until one is needed.
"""

import importlib
from dataclasses import dataclass
from typing import Any

from .files import DECOMPRESSORS


@dataclass(frozen=True)
class TableKind:
    reader: str  # "module:function" in `tables/`. It takes a `sources.Source`, and gives its `Parts`
    suffixes: tuple[str, ...]
    signatures: tuple[bytes, ...] = ()  # how its files begin. A kind that has any is known by them alone
    is_document: bool = False  # its files are mostly text, and may hold no table
    signature_at: int = 0  # bytes before the signature

    def is_signed(self, start: bytes) -> bool:
        is_text = self.signature_at and b"\0" not in start[:20]  # which may have the same letters there
        return start.startswith(self.signatures, self.signature_at) and not is_text

    def open(self, source: Any) -> Any:
        module, _, function = self.reader.partition(":")
        return getattr(importlib.import_module(f".tables.{module}", __package__), function)(source)


DATABASE_KINDS = ("sqlite", "duckdb")
LOG_ENDINGS = ("-wal", ".wal")  # added to such a file's name, for the file that holds its latest rows

TABLE_KINDS = {
    "delimited": TableKind("sources:in_delimited", (".csv", ".tsv", ".tab", ".psv")),
    "json": TableKind("sources:in_json", (".json", ".jsonl", ".ndjson")),
    "parquet": TableKind("sources:in_parquet", (".parquet",), (b"PAR1",)),
    "sqlite": TableKind("sources:in_sqlite", (".db", ".db3", ".sqlite", ".sqlite3"), (b"SQLite format 3",)),
    "duckdb": TableKind("duckdb_files:in_duckdb", (".duckdb", ".ddb"), (b"DUCK",), signature_at=8),
    "excel": TableKind(
        "sources:in_workbook", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
    ),
    "html": TableKind("sources:in_page", (".html", ".htm"), is_document=True),
    "archive": TableKind("sources:in_archive", (".zip", *DECOMPRESSORS)),
}


def _table_suffixes() -> tuple[str, ...]:
    suffixes: list[str] = []
    for kind in TABLE_KINDS.values():
        if not kind.is_document:
            suffixes += kind.suffixes
    return tuple(suffixes)


TABLE_SUFFIXES = _table_suffixes()


def kind_by(start: bytes, suffix: str) -> str:
    """Programs save workbooks as .csv, and pages or text as .xls, so a file's signature outranks its name."""
    for name, kind in TABLE_KINDS.items():
        is_plain_zip = name == "excel" and suffix == ".zip"  # a workbook is a zip file too
        if kind.is_signed(start) and not is_plain_zip:
            return name
    if suffix in TABLE_KINDS["duckdb"].suffixes:
        return "duckdb"  # which says what is wrong with it
    if suffix in (".xls", ".xlsx") and _is_markup(start):
        return "html"
    for name, kind in TABLE_KINDS.items():
        if suffix in kind.suffixes and not kind.signatures:
            return name
    return "delimited"


def _is_markup(start: bytes) -> bool:
    return start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"<")
