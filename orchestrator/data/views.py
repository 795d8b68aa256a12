"""The catalogue as prompts show it. These shapes are recorded, and a team's templates may use them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from orchestrator.core.events import Overview, TableSummary
from orchestrator.core.mentions import MOST_FILES, files_named, is_named
from orchestrator.data.catalogue import Catalogue
from orchestrator.data.joins import Join
from orchestrator.data.readers.parts.names import matches
from orchestrator.data.tables import Column, Table
from orchestrator.models.relevance import Picker
from orchestrator.text import counted, one_line

MOST_COLUMNS = 150
MOST_TABLES = 20  # of one file
MOST_JOINS = 30
MOST_UNREAD = 10
_OPENINGS = 500  # characters, for all the documents' first words together
MOST_DOCUMENTS = 6
_VALUES_ROOM = 150  # characters for one column's values


def overview(catalogue: Catalogue, request: str, room: int, picker: Picker) -> Overview:
    """For the Planner: the tables nearest to the request, in about `room` characters. It blocks."""
    catalogue = catalogue.for_text(request)
    tables = catalogue.tables
    summaries = {table: _summary(table, room // 3) for table in tables}
    size = sum(len(summary.source) + len(summary.columns + summary.meanings) + 30 for summary in summaries.values())
    named = files_named(request, list(catalogue.profiles))
    if size > room:
        tables = nearest_tables(tables, request, max(1, len(tables) * room // size), picker, first=named)
    unread = sorted(catalogue.unread, key=lambda pair: pair[0] not in named)[:MOST_UNREAD]
    return Overview(
        tables=tuple(summaries[table] for table in tables),
        more_tables=len(catalogue.tables) - len(tables),
        joins=tuple(joins_among(catalogue, tables)),
        unread=tuple(f"{source}: {why}" for source, why in unread),
        documents=tuple(_openings(catalogue, request, picker)),
    )


def _openings(catalogue: Catalogue, request: str, picker: Picker) -> Iterator[str]:
    """The first words of the documents that are nearest to the request."""
    documents = {name: name for name in catalogue.documents}
    length = max(100, _OPENINGS // max(1, len(documents)))
    for name in picker.pick("documents", request, documents, MOST_DOCUMENTS):
        opening = one_line(catalogue.profiles[name]["text"], length)
        yield f"{one_line(name, 100)}: {opening}"


def file_views(catalogue: Catalogue, names: Sequence[str], task: str, picker: Picker) -> dict[str, Any]:
    """For a worker: each of these files in detail, and the joins among them. It blocks."""
    files, shown = [], []
    for name, tables in _tables_by_name(catalogue, names).items():
        profile = _profile_of(catalogue, name, tables)
        nearest = nearest_tables(tables, task, MOST_TABLES, picker)
        view = {
            "name": name,
            "kind": profile["kind"],
            "text": profile["text"],
            "notes": list(dict.fromkeys(_notes(name, profile, nearest))),
            "tables": [*map(table_view, nearest)],
            "more_tables": len(tables) - len(nearest),
        }
        files.append(view)
        shown += nearest
    return {"files": files, "joins": joins_among(catalogue, shown)}


def _tables_by_name(catalogue: Catalogue, names: Sequence[str]) -> dict[str, list[Table]]:
    """A pattern stands for the combined tables among its files, and for the first few of the others."""
    files = [name for name in names if name in catalogue.profiles]
    for pattern in [name for name in names if name not in files]:
        matched = [table for table in catalogue.tables if any(matches(file, pattern) for file, _ in table.places)]
        matched.sort(key=lambda table: not table.parts)
        files += [table.source for table in matched[:MOST_FILES]]
    return {name: [table for table in catalogue.every_table if table.source == name] for name in files}


def _profile_of(catalogue: Catalogue, name: str, tables: Sequence[Table]) -> Mapping[str, Any]:
    if name in catalogue.profiles:
        return catalogue.profiles[name]
    kind = catalogue.profiles[tables[0].parts[0].source]["kind"]
    return {"kind": kind, "text": "", "unread": [], "withheld": tables[0].withheld}


def _notes(name: str, profile: Mapping[str, Any], tables: Sequence[Table]) -> Iterator[str]:
    if tables and tables[0].parts:
        yield f"read_table({name!r}) reads these {counted(len(tables[0].parts), 'file')} as one table."
    for table in tables:
        for note in table.notes:
            yield f"{name}: {note}."
    for table in tables:
        for doubt in table.doubts:
            yield f"{doubt.file or name}: {doubt.with_options()}."
    for why in profile["unread"]:
        yield f"{name} could not be read: {why}."
    if tables and profile.get("withheld"):
        columns = ", ".join(map(repr, profile["withheld"]))
        yield f"{name}: only read_table and sql can read it, and they leave out the secret {columns}."
    private = [repr(column.name) for table in tables for column in table.columns if column.is_private]
    if private:
        yield f"{name}: only read_table and sql can read it, and they leave out the private {', '.join(private)}."


def table_view(table: Table) -> dict[str, Any]:
    """As generated code gets it, which is without its private columns."""
    columns = [column for column in table.columns if not column.is_private]
    return {
        "name": table.part,
        "row_count": table.rows,
        "rows": table.first_rows,
        "columns": [_column_view(table, column) for column in columns[:MOST_COLUMNS]],
        "more_columns": max(0, len(columns) - MOST_COLUMNS),
        "meanings": _meanings(table, columns),
    }


def _meanings(table: Table, columns: Sequence[Column]) -> str:
    """The descriptions from ORCHESTRATOR.yaml, on one line."""
    described = [f"{column.name!r}: {column.meaning}" for column in columns if column.meaning]
    return " ".join(f"{text.rstrip('.')}." for text in (table.meaning, *described) if text)


def joins_among(catalogue: Catalogue, tables: Collection[Table]) -> list[str]:
    return [_equation(join) for join in catalogue.joins if join.table in tables and join.target in tables][:MOST_JOINS]


def _column_view(table: Table, column: Column) -> dict[str, Any]:
    return {
        "name": column.name,
        "type": column.type,
        "declared": column.declared or "",
        "has_gaps": column.missing > 0,
        "is_unique": table.is_key(column),
        "values": _values(column),
        "range": list(column.range),
        "scale": column.scale,
        "example": one_line(column.example, 30),
    }


def _values(column: Column) -> list[str]:
    """All or none. Each is on one line, so that a cell cannot pass for a part of the prompt."""
    values = [" ".join(str(value).split()) for value in column.values]
    return values if sum(map(len, values)) <= _VALUES_ROOM else []


def _summary(table: Table, room: int) -> TableSummary:
    names = tuple(one_line(column.name, 40) for column in table.columns[:MOST_COLUMNS])
    columns = one_line(", ".join(map(_described, table.columns)), room)
    return TableSummary(
        table.source, table.part, table.rows, names, columns, one_line(_meanings(table, table.columns), room)
    )


def _described(column: Column) -> str:
    facts: list[str] = [column.type]
    if column.missing:
        facts.append("has gaps")
    if column.scale:
        facts.append(column.scale)
    values = _values(column)
    if column.range:
        facts.append("{} to {}".format(*column.range))
    elif values:
        facts.append("/".join(values))
    return f"{column.name!r} ({', '.join(facts)})"


def _equation(join: Join) -> str:
    return " = ".join(f"{column!r} of {one_line(table.part or table.source, 80)}" for table, column in join.ends)


def _is_named(table: Table, text: str) -> bool:
    return is_named(table.name, text) or is_named(table.part.rpartition(".")[2], text)


def _in_words(table: Table) -> str:
    columns = ", ".join(column.name for column in table.columns[:30])
    return f"{table.name}: {columns}".replace("_", " ")


def nearest_tables(
    tables: Sequence[Table], text: str, count: int, picker: Picker, first: Collection[str] = ()
) -> list[Table]:
    """Those that `text` names, then those of the files in `first`, then the nearest in meaning."""
    if len(tables) <= count:
        return list(tables)
    picked = [table for table in tables if _is_named(table, text)][:count]
    preferred = [table for table in tables if table.source in first]
    for group in (preferred, tables):
        if len(picked) >= count:
            break
        choices = {table.name: _in_words(table) for table in group if table not in picked}
        names = picker.pick("tables", text, choices, count - len(picked))
        picked += [table for table in group if table.name in names]
    return [table for table in tables if table in picked]
