"""Fetching the default model, from a loopback hub that holds a tiny checkpoint of the same layout."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import gguf
import huggingface_hub.constants
import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save

from orchestrator.errors import ModelError
from orchestrator.models.checkpoints import checkpoint_of, fetch_model
from orchestrator.models.spec import EMBEDDED

CHECKPOINT = checkpoint_of(EMBEDDED)
SHARD = CHECKPOINT.weights[0]
WEIGHTS = np.random.default_rng(0).normal(size=(1024, 64)).astype(ml_dtypes.bfloat16)
SIZES = "num_hidden_layers max_position_embeddings hidden_size intermediate_size num_attention_heads"
SIZES += " num_key_value_heads rope_theta vocab_size bos_token_id eos_token_id"
TOKENIZER = {
    "model": {"vocab": {"a": 0}, "merges": ["a a"]},
    "added_tokens": [{"id": 1, "content": "<e>", "special": True}],
}
FILES = {
    "config.json": json.dumps(
        dict.fromkeys(SIZES.split(), 1) | {"model_type": "smollm3", "rms_norm_eps": 0.1}
    ).encode(),
    "tokenizer.json": json.dumps(TOKENIZER).encode(),
    "tokenizer_config.json": b"{}",
    SHARD: save({"model.layers.0.mlp.up_proj.weight": WEIGHTS}),
    CHECKPOINT.weights[1]: save({"model.embed_tokens.weight": WEIGHTS[:2]}),
}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        data = FILES[self.path.rpartition("/")[2]]
        start = int(self.headers.get("range", "bytes=0-")[6:].partition("-")[0])
        self.send_response(206 if start else 200)
        self.send_header("content-length", len(data) - start)
        self.send_header("etag", hashlib.sha256(data).hexdigest())
        self.end_headers()
        return data[start:]

    def do_GET(self):
        data = self.do_HEAD()
        self.server.sent[self.path] = len(data)
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.sent = {}
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    template = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
    monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("ORCHESTRATOR_CACHE", str(tmp_path / "cache"))
    yield server
    server.shutdown()
    server.server_close()


def begin_download(data):
    folder = CHECKPOINT.target.with_suffix(".download")
    folder.mkdir(parents=True)
    (folder / SHARD).write_bytes(data)


def test_a_broken_download_goes_on_and_only_the_converted_file_stays(hub):
    begin_download(FILES[SHARD][:5000])
    signals = []
    path = fetch_model(EMBEDDED, signals.append)
    assert hub.sent[f"/{EMBEDDED}/resolve/{CHECKPOINT.revision}/{SHARD}"] == len(FILES[SHARD]) - 5000
    assert " GB" in signals[0].text
    assert [left for left in path.parent.iterdir() if left.suffix != ".lock"] == [path]
    up, embeddings = gguf.GGUFReader(path).tensors
    assert (up.tensor_type.name, embeddings.tensor_type.name) == ("Q4_0", "Q8_0")
    assert np.array_equal(up.data, gguf.quants.quantize(WEIGHTS.astype("f4"), up.tensor_type))


def test_a_damaged_download_is_named_and_begun_again(hub):
    begin_download(b"x" * 5000)
    with pytest.raises(ModelError, match="was damaged"):
        fetch_model(EMBEDDED, print)
    assert fetch_model(EMBEDDED, print).exists()


def test_a_full_disk_is_refused_before_anything_is_downloaded(hub, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=len(FILES[SHARD])))
    with pytest.raises(ModelError, match="Free some space, or set ORCHESTRATOR_CACHE"):
        fetch_model(EMBEDDED, print)
    assert not hub.sent
