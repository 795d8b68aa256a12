"""Get model files from Hugging Face, once."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.core.events import Notice, Progress
from orchestrator.errors import ModelError
from orchestrator.models.base import Report
from orchestrator.models.spec import ALTERNATIVES
from orchestrator.text import one_line

CACHE_VARIABLE = "ORCHESTRATOR_CACHE"

_PREFERRED = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")
_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


@dataclass(frozen=True, slots=True)
class RemoteFile:
    repository: str
    url: str
    size: int
    sha256: str | None  # known for large files only


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.path.expanduser(os.environ.get(CACHE_VARIABLE) or user_cache_path("orchestrator"))).resolve()


def stem_of(name: str) -> Path:
    return cache_folder() / "models" / name.replace("/", "--").replace(":", "--")


def pointer_to(name: str) -> Path:
    """Holds the path of a downloaded GGUF file."""
    return Path(f"{stem_of(name)}.path")


def fetch_gguf(name: str, report: Report) -> Path:
    """`name` is OWNER/REPO, OWNER/REPO:QUANT or OWNER/REPO/FILE."""
    owner, repository, *file = name.split("/", 2)
    repository, _, quantization = f"{owner}/{repository}".partition(":")
    pointer = pointer_to(name)
    if pointer.exists() and (path := Path(pointer.read_text(encoding="utf-8"))).is_file():
        return path
    chosen = file[0] if file else _choose_gguf(repository, quantization)
    parts = [chosen]
    if match := _PART.search(chosen):
        parts = [_PART.sub(f"-{part:05}-of-{match[1]}.gguf", chosen) for part in range(1, int(match[1]) + 1)]
    report(Notice(f"Downloading {chosen} from {repository}, once."))
    paths = [download(repository, part, report) for part in parts]
    pointer.write_text(str(paths[0]), encoding="utf-8")
    return paths[0]


def downloaded(repository: str, file: str, revision: str = "main") -> Path | None:
    """Looks in the cache alone."""
    with _hub(repository) as hub:
        found = hub.try_to_load_from_cache(repository, file, revision=revision)
    return Path(found) if isinstance(found, str) else None


def download(repository: str, file: str, report: Report) -> Path:
    with _hub(repository) as hub:
        return Path(hub.hf_hub_download(repository, file, tqdm_class=_progress_bar(report)))


def describe(repository: str, file: str, revision: str) -> RemoteFile:
    with _hub(repository) as hub:
        url = hub.hf_hub_url(repository, file, revision=revision)
        found = hub.get_hf_file_metadata(url)
        return RemoteFile(repository, url, int(found.size), found.etag if len(found.etag) == 64 else None)


def resume_download(remote: RemoteFile, target: Path, report: Report) -> None:
    """Add to `target` what it lacks. `hf_hub_download` would start from nothing in each new process."""
    with _hub(remote.repository), target.open("ab") as file:
        from huggingface_hub.file_download import http_get
        from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

        if file.tell() < remote.size:
            http_get(
                remote.url,
                file,
                resume_size=file.tell(),
                expected_size=remote.size,
                headers=build_hf_headers(),
                tqdm_class=_progress_bar(report),
            )


def _progress_bar(report: Report) -> type:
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

    return Bar


def _choose_gguf(repository: str, quantization: str) -> str:
    with _hub(repository) as hub:
        listed: list[str] = hub.list_repo_files(repository)
    files = sorted(file for file in listed if file.endswith(".gguf") and "mmproj" not in file)
    if not files:
        raise ModelError(f"{repository} holds no GGUF file. Name a repository that does; many end in -GGUF.")
    if quantization and quantization != "latest":
        return _file_in(files, quantization, repository)
    return next((file for kind in _PREFERRED for file in files if kind in file.lower()), files[0])


def _file_in(files: list[str], quantization: str, repository: str) -> str:
    """As a whole word, so that F16 is not BF16, and Q4_K is not Q4_K_M."""
    word = re.compile(rf"(?:^|[-._/]){re.escape(quantization)}(?:[-./]|$)", re.IGNORECASE)
    found = [file for file in files if word.search(file)]
    if not found:
        listed = one_line(", ".join(Path(file).name for file in files), 600)
        raise ModelError(f"{repository} has no {quantization} file. Name the kind of one of these: {listed}")
    return min(found, key=len)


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
