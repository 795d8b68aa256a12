"""The time zone in which DuckDB counts days and hours. It has one for a whole query, and none for a column."""

import re
from collections.abc import Mapping
from typing import Any

# DuckDB takes an offset only in whole hours, so the others go by a place that keeps them.
_PLACES = {
    "-09:30": "Pacific/Marquesas",
    "-03:30": "America/St_Johns",
    "-02:30": "America/St_Johns",
    "+03:30": "Asia/Tehran",
    "+04:30": "Asia/Kabul",
    "+05:30": "Asia/Kolkata",
    "+05:45": "Asia/Kathmandu",
    "+06:30": "Asia/Yangon",
    "+08:45": "Australia/Eucla",
    "+09:30": "Australia/Darwin",
    "+10:30": "Australia/Adelaide",
    "+12:45": "Pacific/Chatham",
    "+13:45": "Pacific/Chatham",
}


def of_columns(schema: Any) -> dict[str, str]:
    """DuckDB's name for the zone of each column that has one."""
    return {field.name: _name_of(field.type.tz) for field in schema if getattr(field.type, "tz", None)}


def for_query(query: str, zones: Mapping[str, str]) -> str | None:
    """That of the first of these columns that the query names."""
    for column, zone in zones.items():
        if re.search(rf"(?<!\w){re.escape(column)}(?!\w)", query, re.IGNORECASE):
            return zone
    return next(iter(zones.values()), None)


def _name_of(zone: str) -> str:
    if not zone.startswith(("+", "-")):
        return zone
    if zone.endswith(":00"):
        return f"Etc/GMT{-int(zone[:3]):+d}"  # these names have the opposite sign
    return _PLACES.get(zone, "UTC")
