"""Each guard is tried against files and servers that the test itself sets up."""

import os
import signal
import socket
from pathlib import Path

import psutil
import pytest

from support.home import until
from support.model_server import python, text_of
from support.processes import ask_each, have_ended

ATTEMPT = """
def attempt(action):
    try:
        return action()
    except OSError:
        return 'denied'
"""


@pytest.fixture
def run(home, server, sandbox):
    session = home.session(workers={"Coder": {"type": "code", "sandbox": sandbox}}, limits={"attempts": 1})

    def run(code):
        server.say(python(ATTEMPT + code))
        return session.ask("@Coder do it")

    return run


def test_secrets_and_other_sessions_are_out_of_reach(home, server, monkeypatch, sandbox):
    monkeypatch.setenv("SOME_SETTING", "hush-environment")
    other = home.session("Echo")
    other.ask("@Echo hush-session")
    Path("deep/er").mkdir(parents=True)
    for name in (".env", "deep/er/.env", "../outside.txt"):
        Path(name).write_text("hush-file")
    Path("deep/er/ok.txt").write_text("fine")
    Path("link.txt").symlink_to(home.root / "outside.txt")
    targets = [home.workspace / name for name in (".env", "deep/er/.env", "link.txt")]
    targets += [
        home.root / "outside.txt",
        home.transcript(other.id),
        f"/proc/{os.getpid()}/environ",
        "../transcript.jsonl",
    ]
    code = f"""
print([attempt(lambda: open(path).read()) for path in {[str(path) for path in targets]}])
print(dict(os.environ), attempt(lambda: os.listdir({str(home.sessions)!r})))
print(sorted(str(path) for path in Path('.').rglob('*')), open('deep/er/ok.txt').read())"""
    server.say(python(ATTEMPT + code))
    printed = home.session(workers={"Coder": {"type": "code", "sandbox": sandbox}}).ask("@Coder look").message
    assert printed.endswith("['deep', 'deep/er', 'deep/er/ok.txt', 'sales.csv'] fine")
    assert not any(secret in printed + text_of(server.requests[0]) for secret in ("hush", other.id, "SessionStarted"))


def test_the_users_files_cannot_be_changed(home, run):
    real = home.workspace / "sales.csv"
    before = real.read_bytes(), real.stat().st_mode, real.stat().st_mtime_ns
    result = run(f"""
real = {str(real)!r}
for action in (
    lambda: open(real, 'a').write('x'), lambda: os.remove(real), lambda: os.rename(real, real + '2'),
    lambda: os.chmod(real, 0o777), lambda: os.utime(real, (0, 0)), lambda: os.truncate(real, 0),
    lambda: os.open(real, os.O_RDONLY | os.O_TRUNC), lambda: open(real + '.new', 'w'),
    lambda: (os.link(real, 'hard'), open('hard', 'w')), lambda: open({str(home.root / "new")!r}, 'w'),
    lambda: os.system('(echo x >> sales.csv) 2>/dev/null'),
):
    attempt(action)
'tried'""")
    assert result.message == "tried"
    assert (real.read_bytes(), real.stat().st_mode, real.stat().st_mtime_ns) == before
    assert sorted(os.listdir()) == ["sales.csv", "sessions"] and not (home.root / "new").exists()


def test_writes_land_in_the_session_and_deleting_is_no_success(run):
    Path("sub").mkdir()
    result = run("print('west,1', file=open('sales.csv', 'a'))\nopen('sub/new.txt', 'w').close()")
    assert result.artifacts[0].read_text().endswith("south,32\nwest,1\n") and result.artifacts[1].name == "new.txt"
    assert "west" not in Path("sales.csv").read_text() and "is unchanged" in result.warnings[0]
    Path("keep.txt").touch()
    result = run("os.remove('keep.txt')\nprint('Deleted!')")
    assert (result.stop, "Deleted!" in result.message, Path("keep.txt").exists()) == ("TaskFailure", False, True)


def test_there_is_no_network(home, run):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        with socket.socket(socket.AF_UNIX) as local:
            local.bind(name := f"\0orchestrator-test-{os.getpid()}")
            local.listen()
            result = run(f"""import socket
[attempt(lambda: socket.create_connection({tcp.getsockname()})),
 attempt(lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})),
 attempt(lambda: socket.socket(socket.AF_UNIX).connect({name!r}))]""")
    assert result.message == str(["denied"] * 3)


def test_files_that_appear_or_are_replaced_later_are_seen_and_new_secrets_are_not(home, run):
    run("x = 1")
    Path("next.csv").write_text("replaced")
    Path("next.csv").replace("sales.csv")
    Path("new.txt").write_text("new")
    Path(".env").write_text("hush")
    secret = str(home.workspace / ".env")
    code = f"x, open('sales.csv').read(), open('new.txt').read(), attempt(lambda: open({secret!r}).read())"
    assert run(code).message == "(1, 'replaced', 'new', 'denied')"


def test_a_link_made_by_the_code_is_no_artifact(home, run):
    (home.root / "outside.txt").write_text("hush")
    assert run(f"os.symlink({str(home.root / 'outside.txt')!r}, 'out.txt')").artifacts == ()


def test_the_libraries_work(run):
    code = """import multiprocessing, shutil, openpyxl, scipy.stats, sklearn.linear_model
shutil.copy('sales.csv', 'copy.csv')
with multiprocessing.Pool(2) as pool:
    print(pool.map(abs, [-1, -2]))"""
    assert run(code).message == "[1, 2]"


def test_nothing_outlives_a_killed_program(home, server, sandbox):
    code = "import subprocess as s\nc = s.Popen(['sleep', '299'], start_new_session=True)\nopen('up', 'w')\nc.wait()"
    server.say(python(code))
    process = home.spawn(
        "run", "@Coder go", "--team", home.team(workers={"Coder": {"type": "code", "sandbox": sandbox}})
    )
    until(lambda: list(home.sessions.glob("*/files/up")))
    family = psutil.Process(process.pid).children(recursive=True)
    assert "sleep" in ask_each(family, psutil.Process.name)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    until(lambda: have_ended(family))


def test_without_a_sandbox_each_execution_is_asked_about(home, server):
    team = home.team(workers={"Coder": {"type": "code", "sandbox": "none"}})
    server.default = python("6 * 7")
    refused = home.cli("run", "@Coder go", "--team", team)
    assert refused.returncode == 1 and "--yes" in refused.stdout and "Sandbox   none" in refused.stderr
    assert home.cli("run", "@Coder go", "--team", team, "--yes").stdout == "42\n"
