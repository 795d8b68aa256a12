"""Text as unit vectors: from a small local model, or from an OpenAI-compatible endpoint."""

import importlib.util
import json
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

from orchestrator.core.events import Notice
from orchestrator.errors import ModelError
from orchestrator.models import hub
from orchestrator.models import spec as specs
from orchestrator.models.base import Report
from orchestrator.models.connection import address_of, set_headers
from orchestrator.text import one_line

if TYPE_CHECKING:
    import numpy as np

    Vectors = np.ndarray[Any, np.dtype[np.float32]]

LOCAL = "Xenova/all-MiniLM-L6-v2"
NONE = "none"  # the name under which a knowledge base is built with no embeddings
MOST_TOKENS = 256  # what that model was made for
_REMOTE_BATCH = 64
_NEEDS = (
    "The local embedding model needs the package onnxruntime, which is missing here. "
    "Install it with a Python that it has a wheel for, or name a server in the team's `embeddings`."
)


@dataclass(frozen=True, slots=True)
class Embedder:
    spec: specs.ModelSpec | None  # None is the local model
    report: Report
    _is_lacking: bool = False

    @property
    def name(self) -> str:
        return NONE if self._is_lacking else _backend(self.spec).name

    def if_available(self) -> "Embedder":
        """For a search that can go by words alone. Where the local model cannot run, its vectors are all zero."""
        if self.spec or importlib.util.find_spec("onnxruntime"):
            return self
        self.report(Notice(f"Searching by words alone. {_NEEDS}"))
        return replace(self, _is_lacking=True)

    def embed(self, texts: Sequence[str]) -> "Vectors":
        """One unit vector for each text. It blocks, so call it in a thread. Raises ModelError."""
        if self._is_lacking:
            return _unit([[0]] * len(texts))
        if self.spec:
            specs.check_available(self.spec)
        return _backend(self.spec).embed(texts, self.report)


@cache
def _backend(spec: specs.ModelSpec | None) -> "_Local | _Remote":
    """One instance for each model, whichever sessions ask."""
    return _Remote(spec) if spec else _Local()


class _Local:
    name = "all-MiniLM-L6-v2"

    def __init__(self) -> None:
        self._loading = threading.Lock()
        self._session: Any = None
        self._tokenizer: Any = None

    def embed(self, texts: Sequence[str], report: Report) -> "Vectors":
        import numpy as np

        with self._loading:
            if self._session is None:
                self._load(report)
        rows = []
        for text in texts:  # one at a time: on a CPU, a batch only adds padding
            ids = list(self._tokenizer.encode(text[: MOST_TOKENS * 20].encode(errors="replace").decode()).ids)
            tokens = np.array([[*ids[:-1][: MOST_TOKENS - 1], ids[-1]]], dtype=np.int64)
            inputs = {
                "input_ids": tokens,
                "attention_mask": np.ones_like(tokens),
                "token_type_ids": np.zeros_like(tokens),
            }
            rows.append(self._session.run(None, inputs)[0][0].mean(axis=0))
        return _unit(rows)

    def _load(self, report: Report) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError:
            raise ModelError(_NEEDS) from None

        files = [hub.downloaded(LOCAL, name) for name in ("onnx/model.onnx", "tokenizer.json")]
        if None in files:
            report(Notice(f"Downloading the embedding model {LOCAL} (90 MB), once."))
        model = files[0] or hub.download(LOCAL, "onnx/model.onnx", report)
        vocabulary = json.loads((files[1] or hub.download(LOCAL, "tokenizer.json", report)).read_bytes())
        # The file pads and cuts every text to 128 tokens.
        self._tokenizer = Tokenizer.from_str(json.dumps(vocabulary | {"truncation": None, "padding": None})).compile()
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the language model needs the cores
        self._session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])


class _Remote:
    def __init__(self, spec: specs.ModelSpec) -> None:
        self.name, self._spec = spec.name, spec

    def embed(self, texts: Sequence[str], report: Report) -> "Vectors":
        import openai

        spec = self._spec
        key = os.environ[spec.api_key_env].strip() if spec.api_key_env else "none"
        hooks = {"request": [lambda request: set_headers(request, spec, key)]}
        http = openai.DefaultHttpxClient(trust_env=not spec.is_loopback, event_hooks=hooks)
        rows: list[Any] = []
        try:
            with openai.OpenAI(**address_of(spec), api_key=key, timeout=spec.timeout, http_client=http) as client:
                for start in range(0, len(texts), _REMOTE_BATCH):
                    batch = list(texts[start : start + _REMOTE_BATCH])
                    reply = client.embeddings.create(model=spec.name, input=batch, encoding_format="float")
                    rows += [row.embedding for row in sorted(reply.data, key=lambda row: row.index or 0)]
            if len(rows) != len(texts):
                raise ValueError(f"it sent {len(rows)} vectors for {len(texts)} texts")
            return _unit(rows)
        except (openai.OpenAIError, AttributeError, TypeError, ValueError) as error:
            cause = one_line(str(error).replace(key, "[secret]") if spec.api_key_env else str(error), 200)
            raise ModelError(
                f"The embedding model {spec.label} failed: {cause} Check the team's `embeddings`."
            ) from None


def _unit(rows: Sequence[Any]) -> "Vectors":
    import numpy as np

    vectors = np.array(rows, dtype=np.float32)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return vectors
