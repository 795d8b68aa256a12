"""Watching a turn from Python, and the rest of what the chat does through a Session."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from orchestrator import Correction, OrchestratorError, Result, Session, Transcript
from support.home import function, statuses
from support.model_server import Stream, plan, python, step, word

WAITS_THEN_WRITES = plan(step(1, "await:never", "Files"), step(2, "touch:late", "Files", after=[1]))


def test_a_stream_is_the_turns_transcript_and_then_its_result(home, server):
    server.say(plan(step(1, "one", "Echo"), step(2, "two", "Picky", after=[1])), word("Done."))
    *events, result = home.session("Echo", "Picky").stream("go")
    assert [event.to_dict() for event in events] == home.events()[2:]
    assert [event.type for event in events] == [event["type"] for event in home.events()[2:]]
    assert isinstance(result, Result) and (result.type, result.message) == ("Result", "Done.")


def test_events_come_while_the_turn_runs(home):
    for event in home.session("Files").stream("@Files await:go"):
        if event.type == "ActionStarted":
            Path("go").touch()
    assert event.stop == "Completed"


def test_transient_items_add_text_as_it_is_written_and_the_plan(home, server):
    server.say(Stream(["a ", "poem"]))
    items = list(home.session("Writer").stream("@Writer verse", transient=True))
    assert next(item.text for item in items if item.type == "Streamed") == "a "
    planned = [item.type for item in items].index("Planned")
    assert [(step["send_to"], step["status"]) for step in items[planned + 1].to_dict()["plan"]] == [
        ("Writer", "pending")
    ]


def test_leaving_early_stops_the_turn_and_the_session_goes_on(home, server):
    server.say(WAITS_THEN_WRITES)
    session = home.session("Files", "Picky")
    for event in session.stream("go"):
        if event.type == "ActionStarted":
            break
    assert statuses(Transcript(session.id).results[0]) == ["interrupted", "cancelled"]
    assert session.ask("@Picky on").message == "ON" and not Path("late").exists()


@pytest.mark.parametrize("leave", ["break", "cancel"])
def test_leaving_an_async_stream_stops_the_turn_before_the_next_begins(home, server, leave):
    server.say(WAITS_THEN_WRITES)
    session = home.session("Files", "Picky")

    async def watch():
        async for event in session.stream_async("go"):
            if event.type == "ActionStarted":
                if leave == "break":
                    return
                asyncio.current_task().cancel()

    async def main():
        await (watch() if leave == "break" else asyncio.wait([asyncio.create_task(watch())]))
        return [item async for item in session.stream_async("@Picky on")]

    items = asyncio.run(main())
    assert (items[0].type, items[-1].message) == ("TurnStarted", "ON")
    assert [result.stop for result in Transcript(session.id).results] == ["Interrupted", "Completed"]


def test_a_refused_stream_leaves_the_running_turn_alone(home):
    session = home.session("Files")
    running = session.stream("@Files await:go")
    next(running)
    with pytest.raises(OrchestratorError, match="middle of a turn"):
        list(session.stream("@Files touch:x"))
    Path("go").touch()
    assert list(running)[-1].stop == "Completed"


def test_a_program_can_stop_a_stream_and_still_get_its_result(home):
    session = home.session("Files")
    for item in session.stream("@Files await:never"):
        if item.type == "ActionStarted":
            session.stop()
    assert item.stop == "Interrupted"


def test_a_stream_with_no_message_runs_a_held_plan(home):
    session = home.session("Picky")
    assert statuses(list(session.stream("@Picky x", plan_only=True))[-1]) == ["pending"]
    first, *_, last = session.stream()
    assert (first.type, last.message) == ("TurnResumed", "X")


def test_a_correction_may_be_any_word(home):
    session = home.session(workers={"Files": function("files", approve=True)}, approve=lambda _: Correction("yes"))
    assert "wants it changed: yes" in session.ask("@Files touch:x").message and not Path("x").exists()


def test_a_rerun_can_be_watched_turn_by_turn(home, server):
    server.say(python("x = 2"), python("x * 3"))
    first = home.session("Coder")
    first.ask("@Coder one"), first.ask("@Coder two")
    with Session.rerun(first.id) as again:
        assert again.turns_to_rerun == 2 and again.resume().stop == "Completed"
        items = list(again.stream())
        assert (items[0].rerun, items[-1].message, again.turns_to_rerun) == (True, "6", 0)


def test_a_new_session_keeps_the_setup_and_nothing_else(home, server, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "very-secret-value")
    first = home.session("Coder")
    server.say(python("1 + 1"))
    first.ask("@Coder add")
    assert (first.skills_folder / f"{first.save_skill()}.json").exists()
    with first.new() as second:
        assert second.describe()[:-1] == first.describe()[:-1] and second.folder != first.folder
        assert list(second.workers) == ["Coder"] and second.redact("a very-secret-value") == "a [secret]"
        with pytest.raises(OrchestratorError, match="nothing to save"):
            second.save_skill()


def test_a_program_that_never_closes_its_session_exits_quietly(home):
    program = f"from orchestrator import Session; print(Session({home.team('Echo')!r}).ask('@Echo hi').message)"
    done = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("hi\n", "")
