"""Where a server tells the window that it has loaded a model with, and how to read its answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class WindowQuery:
    path: str  # from the server's root
    read: Callable[[Any, str], int]  # from the answer and the model's name; it raises if the answer does not tell
    names_the_model: bool = False


def _of_ollama(answer: Any, name: str) -> int:
    """Ollama picks one by the machine's memory, and tells it only while the model is loaded."""
    names = {name.lower(), f"{name.lower()}:latest"}
    return max(int(model["context_length"]) for model in answer["models"] if model["name"].lower() in names)


def _of_llama_server(answer: Any, name: str) -> int:
    return int(answer["default_generation_settings"]["n_ctx"])


def _of_lm_studio(answer: Any, name: str) -> int:
    """It too tells it only while the model is loaded."""
    return max(int(model["loaded_context_length"]) for model in answer["data"] if model["id"] == name)


BY_PROVIDER = {
    "ollama": WindowQuery("/api/ps", _of_ollama),
    "llamacpp": WindowQuery("/props", _of_llama_server, names_the_model=True),  # it may serve several
    "lmstudio": WindowQuery("/api/v0/models", _of_lm_studio),
}
