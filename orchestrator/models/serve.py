"""The process that fetches a local model and serves it. It reports in JSON lines, and exits when its input closes."""

import importlib.util
import json
import os
import secrets
import sys
import threading
from pathlib import Path
from typing import Any

from orchestrator.core.events import Notice, Progress
from orchestrator.errors import ModelError
from orchestrator.models import checkpoints, hub

_SLOTS, _SMALL_CONTEXT, _ROOMY = 3, 8192, 12 * 2**30  # a slot of so many tokens takes 600 MB with the embedded model


def main(source: str, name: str, context: str, use: str) -> None:
    channel = os.fdopen(os.dup(1), "w", encoding="utf-8", buffering=1)
    os.dup2(2, 1)  # whatever libraries print must not pass for a report

    def tell(**message: Any) -> None:
        channel.write(json.dumps(message) + "\n")

    def report(signal: Notice | Progress) -> None:
        if isinstance(signal, Notice):
            tell(notice=signal.text)
        else:
            tell(progress=[signal.label, signal.done, signal.total])

    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    watcher.start()
    try:
        _check_machine()
        path = Path(name) if source == "file" else checkpoints.fetch_model(name, report)
        _server, details = _serve(path, int(context), is_long_job=use == "long")
    except ModelError as error:
        tell(error=str(error))
    except OSError as error:
        tell(error=f"Cannot prepare {name}: {error}. Free some space, or set {hub.CACHE_VARIABLE} to another folder.")
    else:
        tell(ready=details)
        watcher.join()


def _check_machine() -> None:
    """Before gigabytes are downloaded. Without AVX2, llama.cpp's x86 build dies with no message."""
    from numpy._core._multiarray_umath import __cpu_features__ as features

    advice = "Use a model on a server instead, such as --model ollama:NAME."
    if importlib.util.find_spec("xllamacpp") is None:
        raise ModelError(f"A local model needs the package xllamacpp, which is missing here. {advice}")
    if features.get("SSE2") and not features.get("AVX2"):
        raise ModelError(f"A local model needs a processor with AVX2, and this one has none. {advice}")


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


def _serve(path: Path, context: int, *, is_long_job: bool) -> tuple[object, dict[str, str]]:
    import psutil
    import xllamacpp as llama

    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise ModelError(f"{path} is not a GGUF file. Delete it and download it again.")
    prefixes = hub.cache_folder() / "prefixes"
    prefixes.mkdir(parents=True, exist_ok=True)
    prefixes.chmod(0o700)  # they hold parts of requests and files
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    key = secrets.token_hex(24)

    settings = llama.CommonParams()
    settings.model.path = str(path)
    # A role that has a slot of its own is not copied in and out of the cache, which takes over 2 s on two cores.
    settings.n_parallel = _SLOTS if context <= _SMALL_CONTEXT and psutil.virtual_memory().total > _ROOMY else 1
    settings.n_ctx = context * settings.n_parallel
    settings.cache_idle_slots = False
    threads = min(usable, max(psutil.cpu_count(logical=False) or usable, 2))
    settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = threads
    if not any("GPU" in device["type"].name for device in llama.get_device_info()):  # for one, the defaults are right
        settings.n_batch = 128  # a request can be cancelled only between batches
        settings.flash_attn_type = llama.llama_flash_attn_type(0)  # off: on a CPU it writes a third slower
        if is_long_job:  # copying the weights into huge pages takes seconds, and reads prompts a quarter faster
            settings.load_mode = type(settings.load_mode).LLAMA_LOAD_MODE_NONE
    settings.hostnames = ["127.0.0.1"]
    settings.api_keys = [key]
    settings.slot_save_path = f"{prefixes}{os.sep}"
    settings.cache_ram_mib = 2048
    settings.slot_prompt_similarity = 0.5  # below this it is another role, whose state is fetched from that cache
    settings.ui = settings.warmup = settings.fit_params = False
    settings.verbosity = 1
    server = llama.Server(settings)

    status = path.stat()
    identity = f"{path}:{status.st_size}:{status.st_mtime_ns}:{llama.__version__}:{settings.flash_attn_type}"
    return server, {"url": server.listening_address, "key": key, "prefixes": str(prefixes), "identity": identity}


if __name__ == "__main__":
    main(*sys.argv[1:])
