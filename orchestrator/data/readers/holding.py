"""Describe what a session has made, and set its tables down as Arrow for later queries."""

from pathlib import Path
from typing import Any

from . import profile, stored


def of_file(path: Path) -> list[dict[str, Any]]:
    """Its tables. The rows of each are written beside it, in a file that is named by the table's place in the list."""
    from pyarrow import feather

    tables: list[dict[str, Any]] = profile.describe(path)["tables"]
    for number, table in enumerate(tables):
        feather.write_feather(stored.read(str(path), table["part"]), path.with_name(f"{number}.arrow"), "uncompressed")
    return tables


def of_result(path: Path) -> list[dict[str, Any]]:
    """The rows are Arrow already, and nothing about them is to be guessed."""
    import pyarrow as pa
    from pyarrow import feather

    rows = feather.read_table(path)
    frame = rows.to_pandas(date_as_object=False)
    exact = [field.name for field in rows.schema if pa.types.is_decimal(field.type)]
    return [profile.describe_table(frame.astype(dict.fromkeys(exact, float)))]
