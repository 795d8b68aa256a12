"""A query's values as JSON, with no digit lost."""

import datetime
import math
from decimal import Decimal
from typing import Any


def as_json(value: Any) -> Any:
    """What is no number, such as the result of a division by zero, becomes null."""
    match value:
        case None | bool() | int() | str():
            return value
        case float() | Decimal() if not math.isfinite(value):
            return None
        case float():
            return value
        case Decimal() if value == value.to_integral_value():
            return int(value)
        case Decimal():
            return float(value) if Decimal(repr(float(value))) == value else f"{value:f}"
        case datetime.date() | datetime.time():
            return value.isoformat()
        case datetime.timedelta():
            return str(value).removesuffix(", 0:00:00")
        case list() | tuple():
            return [as_json(inner) for inner in value]
        case dict():
            return {str(key): as_json(inner) for key, inner in value.items()}
        case bytes() | memoryview():
            return value.hex()
    return str(value)


def result_of(columns: list[str], rows: list[Any], total_rows: int) -> dict[str, Any]:
    numbers = (cell for row in rows for cell in row if isinstance(cell, float | Decimal))
    return {
        "columns": columns,
        "rows": as_json(rows),
        "total_rows": total_rows,
        "has_infinity": not all(map(math.isfinite, numbers)),
    }
