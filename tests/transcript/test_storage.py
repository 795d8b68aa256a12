import os
from pathlib import Path

import pytest

from orchestrator.transcript.checkpoints import CheckpointStore


def test_the_intent_is_on_disk_before_the_side_effect_and_the_ending_before_the_result(home, monkeypatch):
    synced, fsync = [], os.fsync

    def watched(descriptor):
        fsync(descriptor)
        synced.append((home.events()[-1]["type"], Path("x").exists()))

    session = home.session("Files")
    monkeypatch.setattr(os, "fsync", watched)
    session.ask("@Files touch:x")
    assert synced == [("ActionStarted", False), ("TurnEnded", True)]


@pytest.mark.parametrize("name", ["link", "folder/private.txt"])
def test_a_checkpoint_never_follows_a_link(tmp_path, name):
    (private := tmp_path / "outside/private.txt").parent.mkdir()
    private.write_text("private")
    (tmp_path / "link").symlink_to(private)
    (tmp_path / "folder").symlink_to(private.parent)
    store = CheckpointStore(tmp_path)
    with pytest.raises(OSError, match="not a regular file"):
        store.put_file(tmp_path / name)
    assert not list(store.folder.iterdir())


def test_secrets_are_not_written(home, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "open sesame")
    assert home.session("Echo").ask("@Echo say open sesame").message == "say [secret]"
    assert "sesame" not in home.transcript().read_text()
