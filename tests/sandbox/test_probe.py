"""A sandbox is named only once it has proved itself."""

import os
import resource
import subprocess
from pathlib import Path

import pytest

from orchestrator.data.workspace import scan
from orchestrator.errors import SandboxError
from orchestrator.sandbox import probe, seatbelt
from orchestrator.sandbox.policy import Policy
from orchestrator.sandbox.workdir import WorkingDirectory
from support.home import COMMAND


@pytest.fixture
def mac(tmp_path, monkeypatch):
    """A system whose only sandbox is a script that the test writes."""

    def install(script):
        (program := tmp_path / "sandbox-exec").write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setattr(seatbelt, "PROGRAM", str(program))

    monkeypatch.setattr(probe, "_installed", lambda: ["sandbox-exec"])
    probe._trial.cache_clear()
    yield install
    probe._trial.cache_clear()


def test_a_sandbox_that_confines_nothing_is_an_error(mac):
    mac('shift 2; exec "$@"')
    with pytest.raises(SandboxError, match="write outside its folder and could read a hidden file and could connect"):
        probe.choose()


def test_a_sandbox_that_allows_nothing_is_an_error(mac):
    mac("echo 1 1 1 1 1")
    with pytest.raises(SandboxError, match="could not read a permitted file"):
        probe.choose()


def test_where_none_is_offered_the_banner_says_why_and_code_is_asked_about(home, mac):
    mac("echo 'sandbox_apply: Operation not permitted' >&2; exit 71")
    banner = dict(home.session("Coder").describe())["Sandbox"]
    assert "after you approve it" in banner and "Operation not permitted" in banner


def test_no_room_for_the_probe_is_an_error_and_not_the_lack_of_a_sandbox(home, server):
    done = subprocess.run(
        [*COMMAND, "run", "@Coder go", "--yes", "--team", home.team("Coder")],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "space in the temporary folder" in done.stderr and not server.requests


def test_the_mac_profile_denies_by_default_and_keeps_names_as_text(tmp_path):
    (root := tmp_path / 'a") (allow default').mkdir()
    (root / ".env").touch()
    rules = seatbelt.profile(scan(root, root / "sessions"), [], ["/scratch"], network=False).split("\n")
    quoted = f'{tmp_path}/a\\") (allow default'
    readable, hidden = (f'{verb} file-read* file-map-executable (subpath "{quoted}{end}"))' for verb, end in ENDS)
    assert rules[1] == "(deny default)" and rules.index(readable) < rules.index(hidden)
    assert [rule for rule in rules if "network" in rule or "file-write*" in rule] == [
        '(allow file-read* file-map-executable file-write* (subpath "/scratch"))',
        '(allow network-bind network-inbound network-outbound (subpath "/scratch"))',
    ]


ENDS = ("(allow", ""), ("(deny", "/.env")


def test_without_links_only_what_changed_is_copied_again(home, monkeypatch):
    def refuse(*_):
        raise OSError("no privilege")

    def mirror():
        workdir.mirror(Policy("none", scan(home.workspace, home.sessions), workdir.folder))
        return {path.name: (path.read_text(), path.stat().st_ctime_ns) for path in workdir.folder.iterdir()}

    monkeypatch.setattr(Path, "symlink_to", refuse)
    (home.workspace / "note.txt").write_text("old")
    os.makedirs(session := home.root / "session")
    workdir = WorkingDirectory(session)
    before = mirror()
    (home.workspace / "note.txt").write_text("newer")
    after = mirror()
    assert after["sales.csv"] == before["sales.csv"] and after["note.txt"][0] == "newer" and not workdir.own_files()
