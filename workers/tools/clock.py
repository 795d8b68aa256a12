"""The MCP server of the shipped `tools` team. It runs as a script, so it imports nothing of Orchestrator."""

from datetime import UTC, datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

Zone = Annotated[str, Field(description="An IANA name such as Asia/Tokyo, or 'local' if the user names no place.")]
Time = Annotated[str, Field(description="HH:MM, on the 24-hour clock.")]

READ_ONLY = ToolAnnotations(read_only_hint=True)
server = MCPServer("clock")


@server.tool(annotations=READ_ONLY)
def get_current_time(timezone: Zone) -> dict[str, Any]:
    """Tells the current time in a time zone."""
    return _described(datetime.now(UTC).astimezone(_zone(timezone)))


@server.tool(annotations=READ_ONLY)
def convert_time(source_timezone: Zone, time: Time, target_timezone: Zone) -> dict[str, Any]:
    """Converts a time of today from one time zone to another."""
    source = _today_at(time, _zone(source_timezone))
    target = source.astimezone(_zone(target_timezone))
    difference = target.replace(tzinfo=None) - source.replace(tzinfo=None)
    hours = difference.total_seconds() / 3600
    return {"source": _described(source), "target": _described(target), "time_difference": f"{hours:+g}h"}


def _zone(name: str) -> ZoneInfo | None:
    """To `datetime`, None is this machine's zone."""
    if name == "local":
        return None
    if name not in available_timezones():
        raise ToolError(f"There is no time zone {name!r}. Give an IANA name, such as Asia/Tokyo.")
    return ZoneInfo(name)


def _today_at(time: str, zone: ZoneInfo | None) -> datetime:
    try:
        wanted = datetime.strptime(time, "%H:%M").time()
    except ValueError:
        raise ToolError(f"{time!r} is not a time. Give HH:MM, on the 24-hour clock.") from None
    moment = datetime.combine(datetime.now(zone).date(), wanted, zone).astimezone(UTC).astimezone(zone)
    if moment.time() != wanted:
        raise ToolError(f"There is no {time} in that zone today: a change of the clocks skips it.")
    return moment


def _described(moment: datetime) -> dict[str, Any]:
    described: dict[str, Any] = {
        "timezone": str(moment.tzinfo),
        "datetime": moment.isoformat(timespec="seconds"),
        "day_of_week": moment.strftime("%A"),
    }
    if moment.dst() is not None:  # unknown for the local zone, whose name (CET, CEST) tells it
        described["is_dst"] = bool(moment.dst())
    return described


if __name__ == "__main__":
    server.run()
