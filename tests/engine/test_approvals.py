"""Approvals, and the grants that call for them."""

import os
import socket
import threading
from pathlib import Path

import pytest

from orchestrator import Session
from support.home import function, statuses
from support.model_server import plan, python, step, word

ASKING = {"Files": function("files", approve=True)}
RENAME = (
    "for path in sorted(Path('invoices').glob('*.txt')):\n    path.rename(path.with_name(path.read_text() + '.txt'))"
)


def test_parallel_requests_queue_and_always_answers_the_rest(home, server):
    answers, busy = ["no", "always"], threading.Lock()

    def approve(request):
        assert busy.acquire(blocking=False)
        busy.release()
        return answers.pop(0)

    server.say(plan(*(step(n, f"touch:{n}", "Files") for n in (1, 2, 3))), plan(step(1, "touch:1", "Files")), word("."))
    assert statuses(home.session(workers=ASKING, approve=approve).ask("go")) == ["done"] * 3 and not answers


def test_a_correction_goes_to_the_planner_and_a_refusal_is_not_asked_twice(home, server):
    asked = []
    server.default = plan(step(1, "touch:x", "Files"))
    result = home.session(workers=ASKING, approve=lambda request: asked.append(request.text) or "use y").ask("go")
    assert "The user wants it changed: use y" in server.last
    assert (result.stop, asked, Path("x").exists()) == ("TaskFailure", ['files {"text": "touch:x"}'], False)


def test_a_pending_approval_survives_a_restart_with_the_same_code(home, server):
    server.say(python("6 * 7"))
    with home.session(workers={"Coder": {"type": "code", "approve": True}}) as session:
        session.ask("@Coder go")
    lines = home.transcript().read_text().splitlines(keepends=True)
    asked_at = next(index for index, line in enumerate(lines) if "ApprovalAsked" in line)
    home.transcript().write_text("".join(lines[: asked_at + 1]))
    with Session.open("last", approve=lambda request: request.text == "6 * 7") as session:
        assert (session.resume().message, len(server.requests)) == ("42", 1)


@pytest.mark.parametrize("folder", ["{workspace}", "workspace/invoices"])
def test_files_are_renamed_after_an_approval_and_left_alone_after_a_refusal(home, server, sandbox, folder):
    Path("invoices").mkdir()
    for name, text in (("a", "b"), ("z", "2025")):
        Path(f"invoices/{name}.txt").write_text(text)
    answers = ["no", "yes", "yes"]
    worker = {"type": "code", "sandbox": sandbox, "writable": [folder]}
    session = home.session(workers={"Coder": worker}, approve=lambda _: answers.pop(0), limits={"attempts": 1})
    server.say(python(RENAME), python(RENAME), python("os.rename('sales.csv', '.env')"))
    assert session.ask("@Coder rename").stop == "TaskFailure" and sorted(os.listdir("invoices")) == ["a.txt", "z.txt"]
    assert "invoices/z.txt -> invoices/2025.txt" in session.ask("@Coder rename").warnings[0]
    assert sorted(os.listdir("invoices")) == ["2025.txt", "b.txt"]
    assert session.ask("@Coder more").stop == "TaskFailure" and Path("sales.csv").exists()


def test_in_a_folder_with_hidden_files_changes_wait_for_success_and_lose_nothing(home, server):
    for name in ("a", "b", "c", "d", ".env"):
        Path(name).write_text(name)
    session = home.session(workers={"Sh": {"type": "shell", "writable": ["{workspace}"]}}, approve=True)
    commands = "mv a t; mv b a; mv t b; mkdir new; mv c new/; rm d; echo e > e; echo x > .env"
    server.say("```bash\nrm a; false\n```", f"```bash\n{commands}\n```")
    result = session.ask("@Sh go")
    assert [Path(name).read_text().strip() for name in ("a", "b", "new/c", "e", ".env")] == ["b", "a", "c", "e", ".env"]
    assert not Path("d").exists() and Path(result.warnings[0].rpartition(" in ")[2].rstrip("."), "d").read_text() == "d"


def test_the_network_can_be_granted(home, server, sandbox):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server.default = python(f"import socket\nsocket.create_connection({listener.getsockname()})\n'connected'")
        workers = {"Coder": {"type": "code", "sandbox": sandbox, "network": True}}
        assert "needs approval" in home.session(workers=workers).ask("@Coder go").message
        assert home.session(workers=workers, approve=True).ask("@Coder go").message == "connected"


def test_the_shell_has_the_same_sandbox_as_code(home, server, sandbox):
    Path(".env").write_text("hush")
    shell = {"type": "shell", "sandbox": sandbox}
    session = home.session(workers={"Sh": shell, "Brief": shell | {"timeout": 4}})
    server.say(f"```bash\ncat {home.workspace}/.env\n```", "```sh\nfind . -type f; grep -r south . | tee out.txt\n```")
    result = session.ask("@Sh go")
    assert "denied" in server.last and "hush" not in server.last
    assert result.message.startswith("./sales.csv\n./sales.csv:south,32") and result.artifacts[0].name == "out.txt"
    server.say("```bash\necho begun; sleep 60\n```")
    assert session.ask("@Brief wait").message.startswith("begun\nTimed out")
