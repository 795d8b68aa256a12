"""Which prefix each of a local server's slots holds, and the files in which the others wait."""

import pytest

from orchestrator import background
from orchestrator.core.events import Message, Usage
from orchestrator.models import prefixes
from orchestrator.models.base import Request
from orchestrator.models.client import ServedModel
from orchestrator.models.spec import ModelSpec
from support.model_server import Refusal


class Llama:
    """Plays llama.cpp's slots. A state is the text that was read."""

    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.slots, self.read, self.is_disk_full = {}, [], False
        self.served = ServedModel(ModelSpec("file", "any.gguf", server.url), None)
        server.default = self.answer
        self.restart()

    def restart(self):
        self.slots.clear()
        details = {"url": self.server.url, "prefixes": self.folder, "key": "key", "identity": "model", "slots": 3}
        self.prefixes = prefixes.Prefixes(self.served, details)

    def answer(self, body):
        path = self.server.paths[-1]
        if path.endswith("/apply-template"):
            return Refusal(200, {"prompt": "".join(message["content"] for message in body["messages"])})
        if path.endswith("/tokenize"):
            return Refusal(200, {"tokens": list(body["content"])})
        if path.endswith("/completion"):
            self.slots[body["id_slot"]] = "".join(body["prompt"])
            self.read.append("".join(body["prompt"]))
            return Refusal(200, {})
        slot, file = int(path.partition("/slots/")[2][0]), self.folder / body["filename"]
        if path.endswith("restore"):
            self.slots[slot] = file.read_text()
        elif self.is_disk_full:
            return Refusal(400, {})
        else:
            file.write_text(self.slots[slot])
        return Refusal(200, {})

    def call(self, role, more=""):
        """The slot, and what it held before `more` was read."""
        request = Request((Message("system", role), Message("user", more)), static=1)
        slot = background.run(self.prefixes.load(request, lambda _: None))
        held = self.slots[slot]
        self.slots[slot] += more
        background.run(self.prefixes.note_call(request, Usage(prompt_tokens=100 * len(more))))
        return slot, held


@pytest.fixture
def llama(server, tmp_path):
    (tmp_path / "prefixes").mkdir()
    llama = Llama(server, tmp_path / "prefixes")
    yield llama
    background.run(llama.served.close())


def test_five_roles_share_three_slots_and_each_is_read_once(llama):
    for role in "ABCDEABECDA":
        assert llama.call(role)[1] == role
    llama.restart()
    assert llama.call("C")[1] == "C"
    assert llama.read == list("ABCDE")


def test_a_loaded_prefix_keeps_its_slot_at_no_cost(llama, server):
    first = llama.call("A", "1")[0]
    llama.call("B")
    before = len(server.requests)
    assert llama.call("A", "2") == (first, "A1")
    assert len(server.requests) == before


def test_a_role_that_made_way_comes_back_with_its_conversation(llama):
    llama.call("A", "1")
    llama.call("A", "2")
    for role in "BCD":
        llama.call(role)
    assert llama.call("A")[1] == "A12"


def test_a_full_disk_fails_no_call(llama):
    llama.is_disk_full = True
    for role in "ABCDA":
        assert llama.call(role, "1")[1] == role


def test_the_files_are_kept_within_their_size(llama, monkeypatch):
    monkeypatch.setattr(prefixes, "KEPT_BYTES", 25)
    for role in "ABC":
        llama.call(role * 10)
    kept = [file.read_text() for file in llama.folder.iterdir()]
    assert len(kept) == 2
    assert "C" * 10 in kept
