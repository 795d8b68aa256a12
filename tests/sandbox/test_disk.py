"""A program cannot fill the disk."""

import shutil

import pytest

from orchestrator.sandbox.disk import DiskWatch
from support.model_server import python

FOREVER = "import tempfile, time\nfile = {}\nwhile True:\n    file.write(bytes(2**21))\n    time.sleep(0.02)"


@pytest.mark.parametrize(
    ("kind", "program", "cause"),
    [
        ("code", FOREVER.format("open('kept.txt', 'ab')"), "20 MB"),
        ("code", FOREVER.format("tempfile.TemporaryFile()"), "20 MB"),
        ("code", "import os\nopen(os.environ['TMPDIR'] + '/x', 'wb').write(bytes(30 * 2**20))", "20 MB"),
        ("code", "for n in range(600): open(f'{n}.txt', 'w').close()", "500 files"),
        ("shell", "head -c 30000000 /dev/zero > big", "removed: big"),
    ],
)
def test_a_program_is_stopped_at_the_cap_and_later_turns_work(home, server, kind, program, cause):
    session = home.session(workers={"W": {"type": kind, "disk": 20}}, limits={"attempts": 1})
    if kind == "code":
        server.say(python("open('kept.txt', 'w').write('kept')"), python(program), python("open('kept.txt').read()"))
    else:
        server.say(*(f"```bash\n{text}\n```" for text in ("echo kept > kept.txt", program, "cat kept.txt")))
    session.ask("@W keep")
    stopped = session.ask("@W fill")
    assert stopped.stop == "TaskFailure" and cause in stopped.message
    assert session.ask("@W read").message == "kept"
    stored = [path for path in session.folder.rglob("*") if path.is_file()]
    assert len(stored) < 50 and sum(path.stat().st_size for path in stored) < 2**20


def test_a_disk_with_less_room_than_the_cap_keeps_most_of_it(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=300_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    watch = DiskWatch([tmp_path], 2000)
    (tmp_path / "a").write_bytes(bytes(90_000))
    assert not watch.check()
    (tmp_path / "b").write_bytes(bytes(20_000))
    assert "free space" in watch.check()
