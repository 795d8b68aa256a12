"""The time server of the shipped `tools` team."""

import json
from datetime import datetime

import pytest
from mcp.server.mcpserver.exceptions import ToolError

from orchestrator.workers.tools import clock


@pytest.mark.parametrize("program", ["orchestrator-clock", "mcp-server-time"])
def test_it_starts_with_no_program_to_be_found(home, server, monkeypatch, program):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    server.say('{"tool": "get_current_time"}', json.dumps({"timezone": "Asia/Tokyo"}))
    session = home.session(workers={"Clock": {"type": "mcp", "command": [program]}})
    assert "+09:00" in session.ask("@Clock the time in Tokyo?").message


def test_a_difference_of_part_of_an_hour():
    converted = clock.convert_time("UTC", "12:00", "Asia/Kathmandu")
    assert converted["target"]["datetime"].endswith("T17:45:00+05:45")
    assert converted["time_difference"] == "+5.75h"


def test_the_local_zone():
    assert clock.convert_time("local", "12:00", "local")["time_difference"] == "+0h"
    assert datetime.fromisoformat(clock.get_current_time("local")["datetime"]).tzinfo


@pytest.mark.parametrize(("zone", "time", "cause"), [("Tokyo", "12:00", "IANA"), ("UTC", "noon", "HH:MM")])
def test_bad_arguments_name_the_fix(zone, time, cause):
    with pytest.raises(ToolError, match=cause):
        clock.convert_time(zone, time, "UTC")


def test_a_time_that_the_clocks_skip(monkeypatch):
    class SpringDay(datetime):
        @classmethod
        def now(cls, tz=None):
            return cls(2026, 3, 29, 12, tzinfo=tz)

    monkeypatch.setattr(clock, "datetime", SpringDay)
    with pytest.raises(ToolError, match="skips"):
        clock.convert_time("Europe/Paris", "02:30", "UTC")
