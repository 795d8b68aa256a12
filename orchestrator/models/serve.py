"""The process that fetches a local model and serves it. It reports in JSON lines, and exits when its input closes."""

import importlib.util
import json
import os
import secrets
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.core.events import Notice, Progress
from orchestrator.core.identity import version_of
from orchestrator.errors import ModelError
from orchestrator.models import checkpoints, hub, llama_program

_SLOTS, _SMALL_CONTEXT, _ROOMY = 3, 8192, 12 * 2**30  # a slot of so many tokens takes 600 MB with the embedded model
_BATCH = 128  # tokens, on a CPU: a request can be cancelled only between batches


@dataclass(frozen=True, slots=True)
class _Setup:
    model: Path
    context: int  # of one slot
    slots: int
    threads: int
    key: str
    prefixes: Path
    is_long_job: bool


@dataclass(frozen=True, slots=True)
class _Server:
    url: str
    build: str  # whatever, besides the model, decides if a saved state can be used
    handle: object  # it runs for as long as this is kept
    wait: Callable[[], object]  # returns if it ends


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

    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        program = llama_program.chosen()
        if program is None or (source == "hub" and not checkpoints.is_fetched(name)):
            _check_machine()
        path = Path(name) if source == "file" else checkpoints.fetch_model(name, report)
        setup = _setup_for(path, int(context), is_long_job=use == "long")
        server = _start_program(program, setup) if program else _start_packaged(setup)
        identity = f"{path}:{version_of(path.stat())}:{server.build}"
    except ModelError as error:
        tell(error=str(error))
    except OSError as error:
        tell(error=f"Cannot prepare {name}: {error}. Free some space, or set {hub.CACHE_VARIABLE} to another folder.")
    else:
        details = {"url": server.url, "key": setup.key, "slots": setup.slots}
        tell(ready=details | {"prefixes": str(setup.prefixes), "identity": identity})
        server.wait()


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


def _setup_for(path: Path, context: int, *, is_long_job: bool) -> _Setup:
    import psutil

    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise ModelError(f"{path} is not a GGUF file. Delete it and download it again.")
    prefixes = hub.cache_folder() / "prefixes"
    prefixes.mkdir(parents=True, exist_ok=True)
    prefixes.chmod(0o700)  # they hold parts of requests and files
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = min(usable, max(psutil.cpu_count(logical=False) or usable, 2))
    slots = _SLOTS if context <= _SMALL_CONTEXT and psutil.virtual_memory().total > _ROOMY else 1
    return _Setup(path, context, slots, threads, secrets.token_hex(24), prefixes, is_long_job)


def _start_packaged(setup: _Setup) -> _Server:
    import xllamacpp as llama

    settings = llama.CommonParams()
    settings.model.path = str(setup.model)
    settings.n_parallel = setup.slots
    settings.n_ctx = setup.context * setup.slots
    settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = setup.threads
    if not any("GPU" in device["type"].name for device in llama.get_device_info()):  # for one, the defaults are right
        settings.n_batch = _BATCH
        settings.flash_attn_type = llama.llama_flash_attn_type(0)  # off: on a CPU it writes a third slower
        if setup.is_long_job:  # copying the weights into huge pages takes seconds, and reads prompts a quarter faster
            settings.load_mode = type(settings.load_mode).LLAMA_LOAD_MODE_NONE
    settings.hostnames = ["127.0.0.1"]
    settings.api_keys = [setup.key]
    settings.slot_save_path = f"{setup.prefixes}{os.sep}"
    settings.cache_ram_mib = 0  # prefixes.py decides what each slot holds
    settings.cache_idle_slots = False
    settings.ui = settings.warmup = settings.fit_params = False
    settings.verbosity = 1
    server = llama.Server(settings)
    build = f"{llama.__version__}:{settings.flash_attn_type}"
    return _Server(server.listening_address, build, server, threading.Event().wait)


def _start_program(program: Path, setup: _Setup) -> _Server:
    options = {
        "--model": setup.model,
        "--parallel": setup.slots,
        "--ctx-size": setup.context * setup.slots,
        "--threads": setup.threads,
        "--slot-save-path": setup.prefixes,
        "--cache-ram": 0,
        "--verbosity": 1,
    }
    has_gpu = llama_program.has_gpu(program)
    if not has_gpu:
        options |= {"--batch-size": _BATCH, "--flash-attn": "off"}
    arguments = ["--jinja", "--no-warmup"]
    for name, value in options.items():
        arguments += [name, str(value)]
    process, url = llama_program.start(program, arguments, setup.key)
    return _Server(url, f"{program}:{version_of(program.stat())}:{has_gpu}", process, process.wait)


if __name__ == "__main__":
    main(*sys.argv[1:])
