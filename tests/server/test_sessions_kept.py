"""What a session keeps whatever becomes of the server: its waiting messages and its folder."""

import signal
from pathlib import Path

import pytest

from orchestrator import Session
from orchestrator.server.waiting import read_waiting
from support.home import TESTS, until


def send(served, text, session=""):
    return served.http.post("/api/messages", json={"key": text, "text": text, "session": session}).json()["session"]


def withdraw(served, session):
    return served.http.post(f"/api/sessions/{session}/actions/withdraw", json={}).json()["draft"]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_waiting_messages_come_back(serve, home, how):
    served = serve("Files")
    session = send(served, "@Files touch:begun await:never")
    until(Path("begun").exists)
    send(served, "first", session)
    send(served, "second", session)
    served.process.send_signal(how)
    served.process.wait(30)
    assert withdraw(serve("Files"), session) == "first\nsecond"
    assert read_waiting(home.sessions / session) == []


def test_a_message_that_has_had_its_turn_does_not_come_back(serve, home):
    served = serve("Files")
    session = send(served, "@Files await:go")
    send(served, "@Files touch:done", session)
    Path("go").touch()
    until(Path("done").exists)
    served.stop()
    assert read_waiting(home.sessions / session) == []


def test_format_1_is_read():
    assert read_waiting(TESTS / "cases/waiting-1") == ["And by month?"]


def test_a_session_shows_and_adds_to_its_own_folder(serve, home):
    other = home.root / "other"
    other.mkdir()
    (other / "visits.csv").write_text("day,count\n1,5\n")
    with Session(home.team("Echo"), workspace=other) as session:
        session.ask("@Echo hi")
    served, query = serve("Echo"), {"session": session.id}
    shown = served.http.get("/api/catalogue", params=query).json()
    assert "visits" in shown["catalogue"] and "sales" not in shown["catalogue"] and str(other) in shown["setup"]
    assert served.http.put("/api/uploads/new.csv", params=query, content=b"a\n1\n").status_code == 201
    assert (other / "new.csv").exists() and not Path("new.csv").exists()
    assert "sales" in served.http.get("/api/catalogue").json()["catalogue"]
