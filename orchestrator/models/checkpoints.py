"""Download a checkpoint that Hugging Face has only as safetensors, and convert it once."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from orchestrator.core.events import Notice, Progress
from orchestrator.errors import ModelError
from orchestrator.models import hub
from orchestrator.models.base import Report
from orchestrator.models.spec import ALTERNATIVES, EMBEDDED, is_embedded

_SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")
_SIZE_ONCE_CONVERTED = {"Q4_0": 0.305, "Q8_0": 0.535}  # as a share of the 16-bit weights


@dataclass(frozen=True, slots=True)
class Checkpoint:
    repository: str
    revision: str = "main"
    weights: tuple[str, ...] = ("model.safetensors",)
    quantization: str = "Q8_0"

    @property
    def target(self) -> Path:
        return Path(f"{hub.stem_of(self.repository)}.{self.quantization}.gguf")


_DEFAULT = Checkpoint(
    EMBEDDED,
    "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    ("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"),
    "Q4_0",
)


def checkpoint_of(name: str) -> Checkpoint | None:
    """None for a model that comes as a GGUF file."""
    if not is_embedded(name) or name.count("/") > 1 or ":" in name or "gguf" in name.lower():
        return None
    return _DEFAULT if name == EMBEDDED else Checkpoint(name)


def is_fetched(name: str) -> bool:
    checkpoint = checkpoint_of(name)
    return (checkpoint.target if checkpoint else hub.pointer_to(name)).exists()


def fetch_model(name: str, report: Report) -> Path:
    """The GGUF file for a name on Hugging Face. Once it has been fetched, the network is not touched."""
    hub.stem_of(name).parent.mkdir(parents=True, exist_ok=True)
    checkpoint = checkpoint_of(name)
    if checkpoint is None:
        return hub.fetch_gguf(name, report)
    if checkpoint.target.exists():
        return checkpoint.target
    from filelock import FileLock, Timeout

    lock = FileLock(f"{checkpoint.target}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        report(Notice("Another Orchestrator is preparing this model; waiting for it."))
        lock.acquire()
    try:
        if not checkpoint.target.exists():
            _download_and_convert(checkpoint, report)
    finally:
        lock.release()
    return checkpoint.target


def _download_and_convert(checkpoint: Checkpoint, report: Report) -> None:
    from orchestrator.models.convert import convert

    folder, partial = checkpoint.target.with_suffix(".download"), checkpoint.target.with_suffix(".partial")
    partial.unlink(missing_ok=True)  # a killed conversion's, which would count against the free space
    files = _download(checkpoint, folder, report)
    try:
        convert(files, partial, checkpoint.quantization, lambda *done: report(Progress("Converting", *done)))
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(checkpoint.target)
    finally:
        partial.unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)


def _download(checkpoint: Checkpoint, folder: Path, report: Report) -> dict[str, Path]:
    """Each file by name. One that is in the user's own Hugging Face cache is read there, and stays."""
    repository, revision = checkpoint.repository, checkpoint.revision
    cached = {name: hub.downloaded(repository, name, revision) for name in (*_SETTINGS, *checkpoint.weights)}
    files = {name: path or folder / name for name, path in cached.items()}
    wanted = {name: hub.describe(repository, name, revision) for name, path in cached.items() if path is None}

    def on_disk(name: str) -> int:
        return files[name].stat().st_size if files[name].exists() else 0

    to_download = sum(max(remote.size - on_disk(name), 0) for name, remote in wanted.items())
    converted = (to_download + sum(map(on_disk, files))) * _SIZE_ONCE_CONVERTED[checkpoint.quantization]
    report(
        Notice(
            f"First run: {repository} takes a download of {_gigabytes(to_download)}, and {_gigabytes(converted)} "
            f"stays once it is converted. To use another model, pass --model {ALTERNATIVES}."
        )
    )
    if (free := shutil.disk_usage(folder.parent).free) < to_download + converted:
        raise ModelError(
            f"Preparing {repository} needs {_gigabytes(to_download + converted)} in {folder.parent}, which has "
            f"{_gigabytes(free)} free. Free some space, or set {hub.CACHE_VARIABLE} to another folder."
        )
    folder.mkdir(exist_ok=True)
    for name, remote in wanted.items():
        hub.resume_download(remote, files[name], report)
        if on_disk(name) != remote.size or (remote.sha256 and _sha256(files[name]) != remote.sha256):
            files[name].unlink()
            raise ModelError(f"The download of {name} from {repository} was damaged. Run the command again.")
    return files


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB"
