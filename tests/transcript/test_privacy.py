"""Who can read what a session stores, and what is masked in it."""

import os
import subprocess
from pathlib import Path

import pytest

from orchestrator import Session, Transcript
from orchestrator.cli.ui.editor import Editor
from orchestrator.core.events import Message
from orchestrator.engine.skills import SkillLibrary
from orchestrator.server.histories import Histories
from orchestrator.transcript.privacy import mask_urls
from support.model_server import word


@pytest.fixture
def usual_umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


@pytest.mark.parametrize("sessions", ["sessions", "."])
def test_what_is_stored_is_closed_to_others_and_to_git(home, usual_umask, sessions):
    subprocess.run(["git", "init", "-q"], check=True)
    folder = Path(sessions).resolve()
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)
    (folder / "mine.txt").write_text("mine")
    (folder / ".chats").mkdir()
    (folder / ".history").write_text("\n# 2026-01-01\n+an earlier line\n")
    with Session(home.team("Echo"), sessions=folder) as session:
        transcript = Transcript(session.ask("@Echo hi").session, sessions=folder)
    (home.root / "requests.jsonl").write_text('{"request": "@Echo hi"}\n')
    options = ("--team", home.team("Echo"), "--sessions", folder, "-o", home.root / "results.jsonl")
    assert home.cli("batch", home.root / "requests.jsonl", *options).returncode == 0
    transcript.fork()
    transcript.rerun()
    transcript.save("report.md")
    SkillLibrary(folder / "skills", is_private=True).save("count", "print(1)")
    Histories(folder).remember([], [Message("user", "hi")], "id", 1)
    Editor(folder, list, Path, str)

    ours = [path for path in folder.iterdir() if path.is_dir() and path.name != ".git"]
    assert [path.stat().st_mode & 0o777 for path in ours] == [0o700] * 6
    assert "an earlier line" in (folder / ".chats/history").read_text()
    assert (folder.stat().st_mode & 0o777, Path("report.md").stat().st_mode & 0o777) == (0o755, 0o644)
    seen = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], text=True).split()
    assert {Path(name).name for name in seen} - {"sales.csv"} == {"mine.txt", "report.md"}


@pytest.mark.parametrize(
    "text",
    [
        "use postgresql://ann:SECRET@db/shop, please",
        "redis://:SECRET@cache:6379",
        "mysql://ann@corp:SECRET@db/shop?to=a@b",
        "(https://example.com/a.csv?page=2&access_token=SECRET).",
        "https://example.com/?apiKey=SECRET&x=1 and https://example.com/b?sv=1&sig=SECRET",
        "jdbc:sqlserver://db;user=ann;password=SECRET;encrypt=true",
    ],
)
@pytest.mark.parametrize("secret", ["pw", "s3cr@t!", "a/b+c=="])
def test_credentials_in_urls_are_masked(text, secret):
    masked = text.replace("SECRET", "[secret]")
    assert mask_urls(text.replace("SECRET", secret)) == mask_urls(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "http://localhost:8080/users/@ann",
        "https://example.com/?sort_key=date&mail=a@b.org",
        "ssh://git@example.com:22/a.git",
        "https://example.com/?token={item}",
    ],
)
def test_other_urls_are_left(text):
    assert mask_urls(text) == text


def test_a_typed_password_reaches_nothing_and_the_session_goes_on(home, server, caplog):
    caplog.set_level(5, logger="orchestrator")
    message = "What is postgresql://ann:hunter2@db/shop?"
    server.say(word("A database."), word("Yes."))
    with home.session("Echo") as session:
        id = session.ask(message).session
        assert "hunter2" not in session.redact(message)
    with Session.open(id) as session:
        assert session.ask("Sure?").message == "Yes."
    stored = Path("sessions", id, "transcript.jsonl").read_text()
    for text in (stored, caplog.text, str(server.requests)):
        assert "ann:[secret]@db" in text and "hunter2" not in text
    assert Transcript(id).replay().matches
