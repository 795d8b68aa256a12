"""Run a batch's requests on Ray: one actor on each node, and files by way of the object store."""

import asyncio
import contextlib
import io
import json
import logging
import os
import re
import secrets
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from orchestrator.core.result import Result
from orchestrator.data.sealing import sealed
from orchestrator.data.workspace import listing_of, scan
from orchestrator.errors import OrchestratorError, UsageError
from orchestrator.models.spec import KEY_VARIABLE
from orchestrator.sandbox.folders import Folders
from orchestrator.sandbox.listing import FOLDER_FILE
from orchestrator.session.batch.running import LocalRunner, Mode, Work, overall
from orchestrator.team.team import Team
from orchestrator.text import last_line, one_line, some
from orchestrator.transcript.file import FILE_NAME, write_whole
from orchestrator.transcript.load import load
from orchestrator.transcript.privacy import make_private_folder
from orchestrator.version import __version__

LARGEST_SHIPMENT = 1_000_000_000  # bytes
RETRIES = 3

_LOST = "It was cut short on the cluster, and may have done part of its work. --retry-failed runs it again."
_PASSED_ON = (KEY_VARIABLE, "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "OLLAMA_HOST", "LLAMA_HOST")


def import_ray(*, on_loopback: bool) -> Any:
    """Ray reads these settings when it is imported."""
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token"}
    if on_loopback:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system, this keeps Ray to 127.0.0.1
    try:
        import ray
        from ray._private.node import Node
    except ImportError:
        raise UsageError("--ray needs Ray. In Orchestrator's folder, run: pip install '.[ray]'") from None
    # Even with statistics and the dashboard off, a head starts this server, which probes cloud metadata hosts.
    if not hasattr(Node, "start_api_server"):
        raise UsageError(f"Ray {ray.__version__} is not supported. In Orchestrator's folder, run: pip install '.[ray]'")
    Node.start_api_server = lambda *_, **__: None
    return ray


@dataclass(slots=True)
class _Node:
    actor: Any
    load: int = 0
    recovery: asyncio.Task[None] | None = field(default=None, repr=False)


class RayRunner:
    def __init__(self, address: str, team: Team, workspace: Path, sessions: Path, jobs: int, mode: Mode) -> None:
        workers = team.make_workers()
        self._unhide = team.file.unhide
        for name, worker in workers.items():
            if not worker.is_portable:
                raise UsageError(
                    f"{name} changes files on this machine, which a cluster cannot reach. Run without --ray."
                )
        self._is_safe = all(worker.is_safe_to_repeat for worker in workers.values())
        self._retries = RETRIES if self._is_safe else 0
        self._workspace, self._sessions = workspace, sessions
        self._ray = ray = _connect(address)
        self._shared: asyncio.Task[Any] | None = None

        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        described = json.dumps([each.document.data for each in team.family()])
        keys = (team.spec_of(role).api_key_env or "" for role in team.roles(workers.values()))
        names = {
            *_PASSED_ON,
            *keys,
            *re.findall(r"\$\{(\w+)\}", described),
            *re.findall(r'"api_key_env": "(\w+)"', described),
        }
        variables = {name: os.environ[name] for name in names if name in os.environ}
        own = ray.put(_pack(team.folder, _team_files(team, sessions)))
        remote = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=self._retries, max_concurrency=jobs + 1)(
            _Actor
        )
        self._nodes = [
            _Node(
                remote.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)).remote(
                    team, own, variables, mode
                )
            )
            for node in ray.nodes()
            if node["Alive"] and node["Resources"].get("CPU")
        ]
        try:
            releases = set(ray.get([node.actor.release.remote() for node in self._nodes], timeout=300))
        except ray.exceptions.RayError as error:
            releases = {f"an error: {one_line(last_line(str(error)), 200)}"}
        if releases != {__version__}:
            ray.shutdown()
            found = ", ".join(releases) or "no node with a CPU"
            raise UsageError(f"Install Orchestrator {__version__} on every node of the cluster. Found: {found}.")

    async def run(self, work: Work, workspace: Path, folder: Path) -> Result:
        if workspace == self._workspace:
            self._shared = self._shared or asyncio.create_task(self._ship(workspace))
            files, kept_back = await asyncio.shield(self._shared)
        else:
            files, kept_back = await self._ship(workspace)
        result = await self._run(work, workspace, folder, files)
        if not kept_back:
            return result
        warning = (
            f"The cluster was not sent {some(kept_back)}, because of secret columns. "
            "Run without --ray, remove those columns, or name them under `unhide` in the team file."
        )
        return replace(result, warnings=(warning, *result.warnings))

    async def _run(self, work: Work, workspace: Path, folder: Path, files: list[Any]) -> Result:
        if (folder / FILE_NAME).exists():  # it came back just before an earlier run was killed
            return overall(load(folder / FILE_NAME).results())
        if folder.exists() and not self._is_safe:
            return Result("", "Interrupted", _LOST)
        make_private_folder(folder)  # the mark of a request that was sent

        # Ray restarts an actor that crashed and retries its calls. If its node is gone, another must take over.
        for _ in range(1 + self._retries):
            node = await self._least_busy()
            node.load += 1
            try:
                answer = await node.actor.run.remote(work, workspace, files, workspace == self._workspace, folder.name)
                break
            except self._ray.exceptions.RayError:
                node.recovery = node.recovery or asyncio.create_task(self._await_restart(node))
            finally:
                node.load -= 1
        else:
            return Result("", "Interrupted", _LOST)
        if isinstance(answer, str):
            folder.rmdir()
            return Result("", "TaskFailure", answer)
        await asyncio.to_thread(_unpack_whole, answer, folder)
        return overall(load(folder / FILE_NAME).results())

    async def close(self) -> None:
        with contextlib.suppress(self._ray.exceptions.RayError, TimeoutError):
            await asyncio.wait_for(
                asyncio.gather(*(node.actor.close.remote() for node in self._nodes if not node.recovery)), 10
            )
        self._ray.shutdown()

    async def _ship(self, workspace: Path) -> tuple[list[Any], list[str]]:
        """The shipment and what it lacks. It is in a list, or Ray would send the bytes with every call."""
        if not workspace.is_dir():
            raise UsageError(f"The workspace {workspace} is not a folder. Name one with --workspace.")
        names, kept_back = await files_to_ship(workspace, self._sessions, self._unhide)
        return [await asyncio.to_thread(lambda: self._ray.put(_pack(workspace, names)))], kept_back

    async def _least_busy(self) -> _Node:
        while not (working := [node for node in self._nodes if node.recovery is None]):
            recoveries = [node.recovery for node in self._nodes if node.recovery and not node.recovery.done()]
            if not recoveries:
                raise UsageError("The cluster has no working node. Mend it, then run this again with --retry-failed.")
            await asyncio.wait(recoveries, return_when=asyncio.FIRST_COMPLETED)
        return min(working, key=lambda node: node.load)

    async def _await_restart(self, node: _Node) -> None:
        """A node gets no work until it answers again, since what is sent to a dying node is lost with it."""
        for _ in range(60):
            try:
                await node.actor.release.remote()
            except self._ray.exceptions.ActorUnavailableError:
                await asyncio.sleep(1)
            except self._ray.exceptions.RayError:
                return
            else:
                node.recovery = None
                return


class _Actor:
    """The actor. All of a node's requests share its models."""

    def __init__(self, team: Team, own_files: bytes, variables: dict[str, str], mode: Mode) -> None:
        os.environ |= variables
        self._scratch = tempfile.TemporaryDirectory(prefix="orchestrator-")
        self._root = Path(self._scratch.name).resolve()
        _unpack_whole(own_files, self._root / "team")
        self._runner = LocalRunner(replace(team, moved_to=self._root / "team"), lambda _: None, mode)
        self._unpacking = asyncio.Lock()

    async def release(self) -> str:
        from orchestrator.version import __version__ as installed

        return installed

    async def run(self, work: Work, known_as: Path, files: list[Any], is_shared: bool, name: str) -> bytes | str:
        """The session's folder, packed, or why it could not start."""
        own = Path(tempfile.mkdtemp(dir=self._root))
        workspace, folder = (self._root if is_shared else own) / "workspace", own / "sessions" / name
        try:
            async with self._unpacking:
                if not workspace.exists():
                    await asyncio.to_thread(_unpack_whole, await files[0], workspace)
            await self._runner.run(work, workspace, folder)
            await asyncio.to_thread(name_workspace, folder / FILE_NAME, known_as)
            kept = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
            return await asyncio.to_thread(_pack, folder, [path.relative_to(folder).as_posix() for path in kept])
        except OrchestratorError as error:
            return str(error)
        finally:
            shutil.rmtree(own, ignore_errors=True)

    async def close(self) -> None:
        await self._runner.close()
        self._scratch.cleanup()


async def files_to_ship(workspace: Path, sessions: Path, unhide: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those that generated code could open, and the visible ones that it could not, for their secret columns."""
    listing = await listing_of(Folders(workspace, sessions, sessions, tuple(unhide)))
    if any(rule.private and rule.places for rule in listing.tables):
        raise UsageError(f"Files with columns that {FOLDER_FILE} makes private are sent nowhere. Run without --ray.")
    listing = await sealed(listing)
    closed = {(workspace / name).resolve() for name in listing.hidden if not (workspace / name).is_symlink()}
    names = [FOLDER_FILE] if (workspace / FOLDER_FILE).exists() else []
    kept_back = []
    for name in listing.files():
        if (workspace / name).resolve() in closed:
            kept_back.append(name)
        else:
            names.append(name)
    return names, kept_back


def name_workspace(transcript: Path, workspace: Path) -> None:
    """Have a closed transcript name the user's workspace, in place of the node's short-lived copy of it."""
    lines = transcript.read_bytes().split(b"\n")
    for number, line in enumerate(lines):
        if line.startswith(b'{"type":"Configured"'):
            record = json.loads(line) | {"workspace": str(workspace)}
            lines[number] = json.dumps(record, separators=(",", ":")).encode()
    write_whole(transcript, b"\n".join(lines))


def _connect(address: str) -> Any:
    is_private = address == "local"
    ray = import_ray(on_loopback=is_private or address.startswith(("127.", "localhost")))
    if is_private:
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    options = {"include_dashboard": False, "object_store_memory": LARGEST_SHIPMENT * 2} if is_private else {}
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except Exception as error:
        advice = "Check the address, and that RAY_AUTH_TOKEN holds the cluster's token."
        raise UsageError(f"Cannot join the Ray cluster at {address}: {one_line(str(error), 200)} {advice}") from None
    return ray


def _team_files(team: Team, sessions: Path) -> list[str]:
    """The indexes that the team names, and if it has code of its own, the Python files in its folder."""
    workers, indexes = [], []
    for each in team.family():
        for entry in each.file.workers.values():
            workers.append(entry.options)
            index = os.path.join(os.path.relpath(each.folder, team.folder), entry.options.get("index", ""))
            if (team.folder / index).is_file():
                indexes.append(os.path.normpath(index))
    has_code = any(
        options.keys() & {"function", "functions", "command", "servers"} or ":" in options["type"]
        for options in workers
    )
    code = [name for name in scan(team.folder, sessions).files() if name.endswith(".py")] if has_code else []
    return [name for name in dict.fromkeys([*indexes, *code]) if not Path(name).is_absolute()]


def _pack(folder: Path, names: Iterable[str]) -> bytes:
    with zipfile.ZipFile(data := io.BytesIO(), "w", strict_timestamps=False) as archive:
        for name in names:
            if data.tell() + (folder / name).stat().st_size > LARGEST_SHIPMENT:
                raise UsageError(
                    f"{folder} holds over {LARGEST_SHIPMENT:,} bytes. Give each request a smaller workspace."
                )
            archive.write(folder / name, name)
    return data.getvalue()


def _unpack_whole(data: bytes, folder: Path) -> None:
    draft = folder.parent / ".partial" / folder.name
    make_private_folder(draft)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        archive.extractall(draft)
    (folder / ".gitignore").unlink(missing_ok=True)  # only an empty folder can be replaced
    draft.replace(folder)
