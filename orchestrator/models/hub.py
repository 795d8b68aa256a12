"""Get model files from Hugging Face, once."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from orchestrator.errors import ModelError
from orchestrator.events import Notice, Progress
from orchestrator.models.base import Report
from orchestrator.models.spec import ALTERNATIVES, EMBEDDED, EMBEDDED_FAMILY
from orchestrator.text import one_line

CACHE_VARIABLE = "ORCHESTRATOR_CACHE"
QUANTIZATION = "Q8_0"

_PREFERRED = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")
_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.path.expanduser(os.environ.get(CACHE_VARIABLE) or user_cache_path("orchestrator"))).resolve()


def is_fetched(name: str) -> bool:
    return any(Path(f"{_stem(name)}{ending}").exists() for ending in (".path", f".{QUANTIZATION}.gguf"))


def _stem(name: str) -> Path:
    return cache_folder() / "models" / name.replace("/", "--")


def fetch_model(name: str, report: Report) -> Path:
    """The GGUF file for `OWNER/REPO[/FILE]`. Once it has been fetched, the network is not touched."""
    owner, repository, *file = name.split("/", 2)
    repository = f"{owner}/{repository}"
    stem = _stem(name)
    stem.parent.mkdir(parents=True, exist_ok=True)
    if repository.startswith(EMBEDDED_FAMILY) and not file and "gguf" not in repository.lower():
        return _converted(repository, Path(f"{stem}.{QUANTIZATION}.gguf"), report)

    pointer = Path(f"{stem}.path")
    if pointer.exists() and (path := Path(pointer.read_text(encoding="utf-8"))).is_file():
        return path
    chosen = file[0] if file else _choose_gguf(repository)
    parts = [chosen]
    if match := _PART.search(chosen):
        parts = [_PART.sub(f"-{part:05}-of-{match[1]}.gguf", chosen) for part in range(1, int(match[1]) + 1)]
    report(Notice(f"Downloading {chosen} from {repository}, once."))
    paths = [download(repository, part, report) for part in parts]
    pointer.write_text(str(paths[0]), encoding="utf-8")
    return paths[0]


def downloaded(repository: str, file: str) -> Path | None:
    """Looks in the cache alone."""
    with _hub(repository) as hub:
        found = hub.try_to_load_from_cache(repository, file)
    return Path(found) if isinstance(found, str) else None


def download(repository: str, file: str, report: Report) -> Path:
    with _hub(repository) as hub:
        from tqdm import tqdm

        class Bar(tqdm):  # type: ignore[misc]
            def __init__(self, *args: Any, **options: Any) -> None:
                options.pop("name", None)
                super().__init__(*args, **options | {"disable": False})

            def display(self, *args: Any, **options: Any) -> None:
                if self.total and self.total > 10_000_000:
                    report(Progress(f"Downloading {self.total / 1e9:.2f} GB", int(self.n), int(self.total)))

            def close(self) -> None:
                self.display()
                self.disable = True

        return Path(hub.hf_hub_download(repository, file, tqdm_class=Bar))


def _converted(repository: str, target: Path, report: Report) -> Path:
    if target.exists():
        return target
    from filelock import FileLock, Timeout

    lock = FileLock(f"{target}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        report(Notice("Another Orchestrator is preparing this model; waiting for it."))
        lock.acquire()
    try:
        if not target.exists():
            _download_and_convert(repository, target, report)
    finally:
        lock.release()
    return target


def _download_and_convert(repository: str, target: Path, report: Report) -> None:
    from orchestrator.models.convert import CHECKPOINT_FILES, convert

    size = " (3.4 GB, and 1.8 GB more once converted)" if repository == EMBEDDED else ""
    report(Notice(f"First run: downloading {repository}{size}. To use another model, pass --model {ALTERNATIVES}."))
    checkpoint = [download(repository, file, report) for file in CHECKPOINT_FILES][-1].parent
    partial = target.with_suffix(".partial")
    try:
        convert(checkpoint, partial, QUANTIZATION, lambda done, total: report(Progress("Converting", done, total)))
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _choose_gguf(repository: str) -> str:
    with _hub(repository) as hub:
        listed: list[str] = hub.list_repo_files(repository)
    files = sorted(file for file in listed if file.endswith(".gguf") and "mmproj" not in file)
    if not files:
        raise ModelError(f"{repository} holds no GGUF file. Name a repository that does; many end in -GGUF.")
    return next((file for kind in _PREFERRED for file in files if kind in file.lower()), files[0])


@contextmanager
def _hub(repository: str) -> Iterator[Any]:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when the library is imported
    import huggingface_hub

    try:
        yield huggingface_hub
    except Exception as error:  # the library lets its HTTP client's own errors through
        raise ModelError(
            f"Cannot download from {repository}: {one_line(str(error), 200)} "
            f"Check the name, the connection and the free space, or pass --model {ALTERNATIVES}."
        ) from None
