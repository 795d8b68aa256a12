"""Which files a request's result rests on, and whether they are still the same."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.core.mentions import files_named
from orchestrator.core.state import Turn
from orchestrator.data.readers.kinds import LOG_ENDINGS
from orchestrator.engine.worker import Worker
from orchestrator.sandbox.digests import ABSENT, digest_of
from orchestrator.sandbox.listing import FOLDER_FILE
from orchestrator.session.batch.files import Item
from orchestrator.transcript.file import FILE_NAME
from orchestrator.transcript.load import load

_SETTINGS = ("ORCHESTRATOR.md", FOLDER_FILE)  # they bear on every answer in their folder
_DATABASE = "a database"
_UNKNOWN = "unknown"  # no digest equals it
_UNSETTLED = "changed while it was read"


@dataclass(frozen=True, slots=True)
class Basis:
    read: dict[str, str]  # the digest of each file, by its name in the workspace
    side_effects: bool

    @property
    def is_unsettled(self) -> bool:
        return _UNSETTLED in self.read.values()


@dataclass(frozen=True, slots=True)
class Freshness:
    workspace: Path  # for the requests that name none
    workers: Mapping[str, Worker]
    # No cheap question shows that a server's rows are unchanged. So a test is run again, while a batch keeps its work.
    doubts_databases: bool = False

    def basis_of(self, item: Item, session: Path) -> Basis:
        """Of a session that has just ended."""
        turns = load(session / FILE_NAME).state.turns if (session / FILE_NAME).exists() else []
        if not turns:
            return Basis({}, False)
        side_effects = any(self._has_side_effects(turn) for turn in turns)
        names = set(_listed(item))
        for turn in turns if item.files is None else ():
            names.update(self._names_read(turn))
        if isinstance(item.plan, Path):
            names.add(str(item.plan))
        read = {}
        for name in sorted(names):
            path = self._path(item, name)
            read[name] = _with_logs(path)
            # With side effects, the change may well be the request's own.
            if not side_effects and _changed_after(path, turns[0].opening.at):
                read[name] = _UNSETTLED
        if self.doubts_databases and any(map(self._may_rest_on_database, turns)):
            read[_DATABASE] = _UNKNOWN
        return Basis(read, side_effects)

    def changed(self, item: Item, read: Mapping[str, str]) -> list[str]:
        names = {*read, *_listed(item)} if read else ()
        return sorted(name for name in names if _with_logs(self._path(item, name)) != read.get(name))

    def _path(self, item: Item, name: str) -> Path:
        first, _, rest = name.partition("/")
        for given in item.files or ():
            if given.name == first:
                return given / rest
        return (item.workspace or self.workspace) / name

    def _names_read(self, turn: Turn) -> Iterator[str]:
        yield from (name for name in _SETTINGS if name in turn.files or name == FOLDER_FILE)  # no turn lists that
        yield from files_named(turn.request, turn.known_files)
        for step in turn.graph.steps.values():
            yield from files_named(step.node.task, turn.known_files)
            for part in (step, *(step.children or ())):
                yield from (name for name, _ in part.outcome.read)
        for action in turn.actions:
            worker = self.workers.get(action.worker)
            if action.outcome and worker and worker.reads == "documents":  # also those that it did not quote
                yield from (name for name in turn.known_files if name in action.outcome.value)
            if action.outcome:
                yield from (file for source in action.outcome.sources for file in source.files)

    def _may_rest_on_database(self, turn: Turn) -> bool:
        """A turn that used no file may have answered from the catalogue, or found the server down."""
        for action in turn.actions:
            if action.outcome and any(source.url_env for source in action.outcome.sources):
                return True
        has_database = any(worker.options.get("databases") for worker in self.workers.values())
        return has_database and not set(self._names_read(turn)).difference(_SETTINGS)

    def _has_side_effects(self, turn: Turn) -> bool:
        for run in turn.jobs.finished.values():
            worker = self.workers.get(run.worker)
            if worker and (worker.is_safe_to_repeat or worker.reads):
                continue
            if not (worker and worker.acts) or any(action.has_effects for action in run.actions):
                return True
        return False


def code_digests(options: Any, folder: Path) -> list[str]:
    """Of the Python files that a team's options name, as `file.py:name` or as `module:name` in its folder."""
    if isinstance(options, dict):
        return code_digests(list(options.values()), folder)
    if isinstance(options, list | tuple):
        return [digest for each in options for digest in code_digests(each, folder)]
    if not isinstance(options, str) or ":" not in options:
        return []
    source = options.rpartition(":")[0]
    name = source if source.endswith(".py") else f"{source.replace('.', '/')}.py"
    digest = digest_of(folder / name)
    return [] if digest == ABSENT else [digest]


def _listed(item: Item) -> Iterator[str]:
    """All that a request's own `files` hold."""
    for given in item.files or ():
        if given.is_dir():
            yield from (path.relative_to(given.parent).as_posix() for path in given.rglob("*") if path.is_file())
        else:
            yield given.name


def _changed_after(path: Path, start: float) -> bool:
    try:
        return path.stat().st_ctime > start
    except OSError:
        return False


def _with_logs(path: Path) -> str:
    """A database's latest rows may be in its log alone."""
    logs = [digest_of(Path(f"{path}{ending}")) for ending in LOG_ENDINGS]
    return digest_of(path) + "".join(log for log in logs if log != ABSENT)
