"""The sandbox as a worker uses it: set up from the worker's options, with each program run as a recorded action."""

import ast
import asyncio
import errno
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

from orchestrator.core.events import Outcome, Source
from orchestrator.core.events.jobs import PYTHON_LOOK
from orchestrator.core.mentions import is_named
from orchestrator.core.named_results import names_in
from orchestrator.core.syntax import statements_in
from orchestrator.data.made import Made, with_made
from orchestrator.data.package import readers_for
from orchestrator.data.parts.series import has_series, of_series_named
from orchestrator.data.profiling import catalogue_of
from orchestrator.data.readers.parts.names import is_pattern, matches
from orchestrator.data.sealing import refusals_in, sealed
from orchestrator.data.tables import is_table, table_from
from orchestrator.data.views import file_views, table_view
from orchestrator.data.workspace import listing_of
from orchestrator.engine.provenance import changed_since
from orchestrator.engine.step import StepContext
from orchestrator.errors import OptionError, StepError
from orchestrator.models.relevance import Picker
from orchestrator.plugin.data import Data
from orchestrator.plugin.server_queries import ServerQueries, database_views
from orchestrator.sandbox.folders import Folders
from orchestrator.sandbox.kernel.kernel import Kernel, Opened
from orchestrator.sandbox.kernel.origins import used_by
from orchestrator.sandbox.listing import Listing
from orchestrator.sandbox.policy import Policy
from orchestrator.sandbox.probe import choose, suited_to
from orchestrator.sandbox.python import own_python, python_at
from orchestrator.sandbox.shell import run_script
from orchestrator.sandbox.workdir import WorkingDirectory

WORKSPACE = "{workspace}"


class Sandbox:
    """Programs in it can read the workspace and write to the session, and do more only if the options grant it."""

    options_schema: ClassVar[dict[str, Any]] = {
        "sandbox": {"enum": ["auto", "bubblewrap", "landlock", "sandbox-exec", "none"]},
        "memory": {"type": "integer", "minimum": 512},
        "processes": {"type": "integer", "minimum": 8},
        "disk": {"type": "integer", "minimum": 10},
        "network": {"type": "boolean"},
        "writable": {"type": "array", "items": {"type": "string"}},
    }

    def __init__(self, options: Mapping[str, Any], folder: Path, functions: Sequence[Mapping[str, str]] = ()) -> None:
        """Each of `functions` is defined in the kernel, from its `name`, `module` and the module's `source`."""
        kind = choose(options.get("sandbox", "auto"))
        if kind is None:
            raise OptionError(["sandbox"], f"{options['sandbox']} does not work on this machine. Use `auto`.")
        self.kind = kind
        self.network: bool = options.get("network", False)
        self.writable: list[str] = options.get("writable", [])
        self._caps = {name: options[name] for name in ("memory", "processes", "disk") if name in options}
        self._folder, self._functions = folder, [dict(function) for function in functions]
        self._python = python_at(self._path(options["python"])) if "python" in options else own_python()
        self.data = Data(options)  # the team's databases, which `sql` reaches through this process
        self._kernel: Kernel | None = None
        self._workdir: WorkingDirectory | None = None  # for shell commands; the kernel has its own
        self._in_looks: WeakKeyDictionary[StepContext, set[str]] = WeakKeyDictionary()  # the names that they used

    @property
    def is_contained(self) -> bool:
        """Whether all that a program does stays in the session. If not, its worker should ask first."""
        return self.kind != "none" and not self.network and not self.writable

    def grants(self, folders: Folders) -> dict[str, Any]:
        """For a prompt: `network`, `unconfined`, and the `writable` folders as a program will name them."""
        root, paths = folders.workspace, self._writable_in(folders)
        names = [path.relative_to(root) if path.is_relative_to(root) else path for path in paths]
        writable = [name.as_posix() for name in names]
        return {"network": self.network, "writable": writable, "unconfined": self.kind == "none"}

    def out_of_reach(self, step: StepContext) -> Outcome | None:
        """What to say in place of running anything, if the step is about a file that programs cannot see."""
        if self.kind == "none" or self.writable:
            return None
        return step.out_of_reach()

    async def files(self, folders: Folders) -> list[str]:
        """Those of the workspace that programs can see."""
        return (await listing_of(folders)).files()

    async def combined(self, step: StepContext) -> dict[str, str]:
        """For each file that is a part of a combined table, the pattern that `peek` and `read_table` take for it."""
        listing = await listing_of(step.folders)
        files = listing.files()
        if not has_series(files):
            return {}
        named = of_series_named(files, f"{step.task}\n{step.request}")
        patterns: dict[str, str] = {}
        for table in (await catalogue_of(listing, step.embedder.report, named=named)).tables:
            patterns |= {part.source: table.source for part in table.parts}
        return patterns

    async def open_kernel(self, folders: Folders, variables: str | None = None) -> Opened:
        """Start the kernel if need be, and give it a step's `saved_variables`."""
        listing = await sealed(await listing_of(folders))
        return await self._kernel_in(folders).open(listing, variables)

    async def peek(self, step: StepContext, files: Sequence[str]) -> dict[str, Any]:
        """The catalogue's account of `files` and their joins, and the open kernel's variables and libraries."""
        folders = step.folders
        patterns = [name for name in files if is_pattern(name) and not os.path.lexists(folders.files / name)]
        plain = [name for name in files if name not in patterns]
        own = [name for name in plain if not (folders.files / name).is_symlink()]  # the session wrote these
        seen = await self._kernel_in(folders).look(own)
        named = [name for name in plain if name not in own]
        listing = await listing_of(folders)
        for pattern in patterns:
            named += [name for name in listing.files() if matches(name, pattern)]
        # A combined table's name and pattern depend on the other files too.
        catalogue = await catalogue_of(listing, step.embedder.report, named=named, only_named=not patterns)
        catalogue = replace(catalogue, profiles={**catalogue.profiles, **seen["files"]})
        for variable in seen["variables"]:
            variable["table"] = variable["table"] and table_view(table_from(variable["table"]))
        text = f"{step.task}\n{step.request}"
        catalogue = catalogue.for_text(" ".join(plain))
        if self.data.database_names:
            whole = await self.data.catalogue(step)
            seen |= await asyncio.to_thread(database_views, whole, text, Picker(step.embedder))
        return seen | await asyncio.to_thread(file_views, catalogue, files, text, Picker(step.embedder))

    async def changed(self, step: StepContext, opened: Opened) -> dict[str, list[str]]:
        """As `opened.changed`, with the earlier results that the step is given in place of variables of their names."""
        given = step.table_outcomes
        changed = {}
        for file, names in opened.changed.items():
            kept = [name for name in names if name not in given]
            if kept or not names:
                changed[file] = kept
        files = await self.files(step.folders) if given else []
        for name, (_, outcome) in given.items():
            for file in changed_since(outcome, files, step.folders.workspace):
                changed.setdefault(file, []).append(name)
        return changed

    async def outdated_in(self, step: StepContext, code: str) -> dict[str, list[str]]:
        """The files that have changed, each with the variables from before then that `code` would use."""

        async def read() -> dict[str, list[str]]:
            opened = await self.open_kernel(step.folders, step.saved_variables)
            return used_by(code, await self.changed(step, opened))

        return dict(await step.look("outdated variables", read))

    async def run_python(
        self, step: StepContext, code: str, timeout: float | None, *, is_look: bool = False
    ) -> Outcome:
        """Run code as an `act`. Its variables last for the session.

        A rerun or an export has only those lines of a look that later code needs.
        """

        async def execute() -> Outcome:
            opened = await self.open_kernel(step.folders, step.saved_variables)
            sources = await self._offer_tables(step, code)
            queried = [file for source in sources for file in source.files]
            kernel = self._kernel_in(step.folders)
            asked = ServerQueries(self.data, step, kernel, timeout)
            answer = asked.answer if self.data.database_names else None
            outcome = await kernel.run(step.turn, code, timeout, queried, answer)
            return replace(
                outcome,
                warnings=(*opened.warnings, *outcome.warnings, *_private_left_out(step, code, outcome)),
                sources=tuple(dict.fromkeys([*sources, *asked.sources])),
                server_plans=tuple(dict.fromkeys(asked.plans)),
            )

        outcome = await step.act(PYTHON_LOOK if is_look else "python", code, execute)
        if is_look and outcome.error is None:
            self._in_looks.setdefault(step, set()).update(_names_in(code))
        return outcome

    async def run_shell(self, step: StepContext, script: str, timeout: float | None) -> Outcome:
        """Run a bash script as an `act`. Only its files last to the next one."""

        async def execute() -> Outcome:
            self._workdir = self._workdir or WorkingDirectory(step.folders.session)
            listing = await sealed(await listing_of(step.folders))
            outcome = await run_script(step.turn, script, self._policy(step.folders, listing), self._workdir, timeout)
            refusals = refusals_in(outcome.text, listing) if os.strerror(errno.EACCES) in outcome.text else []
            if refusals and outcome.error:
                return replace(outcome, error=" ".join([outcome.error, *refusals]))
            return replace(outcome, warnings=(*outcome.warnings, *refusals))

        return await step.act("bash", script, execute)

    async def close(self) -> None:
        if self._kernel:
            await self._kernel.close()
        if self._workdir:
            await asyncio.to_thread(self._workdir.clear)
        await self.data.close()

    async def _offer_tables(self, step: StepContext, code: str) -> tuple[Source, ...]:
        """Only what the code names is prepared. Returns the tables that it may query."""
        names = _names_in(code)
        sources = await self._sources_for(step, code) if "sql" in names else []
        names -= self._in_looks.get(step, set())  # a look may have changed them, and its variables stay

        results, origins = {}, {}
        texts: dict[str, str | list[str]] = {each.variable: each.result for each in step.inputs}
        outcomes = {name: outcome for name, (_, outcome) in step.table_outcomes.items()}
        for name in names_in(code):
            result = step.results_by_any_name.get(name)
            if result:
                outcomes[name] = replace(result.outcome, table=result.table)
                texts[name] = result.plain_value
        for name, outcome in outcomes.items():
            if name in names and outcome.table:
                results[name], origins[name] = outcome.table, dict(outcome.stamps)
        texts = {name: text for name, text in texts.items() if name in names and name not in results}

        has_servers = bool(self.data.database_names)
        if sources or results or texts or has_servers:
            await self._kernel_in(step.folders).offer(sources, results, texts, origins, has_servers=has_servers)
        return tuple(source for source in sources if source.name in code.lower())

    async def _sources_for(self, step: StepContext, code: str) -> list[Source]:
        listing = await listing_of(step.folders)
        named = [name for name in filter(is_table, listing.files()) if is_named(Path(name).stem, code)]
        named += of_series_named(listing.files(), code)
        catalogue = await catalogue_of(listing, step.embedder.report, named=named)
        made = Made(step.files_written)
        if any(map(is_table, made.files)):
            databases = await self.data.databases(listing, step.embedder.report)  # whose names are taken
            catalogue = await with_made(replace(catalogue, databases=databases), listing, step.folders, made, code)
        return [table.as_source for table in catalogue.every_table if table.source not in catalogue.databases]

    def _kernel_in(self, folders: Folders) -> Kernel:
        self._kernel = self._kernel or Kernel(folders, lambda listing: self._policy(folders, listing), self._functions)
        return self._kernel

    def _policy(self, folders: Folders, listing: Listing) -> Policy:
        writable = self._writable_in(folders)
        return Policy(
            suited_to(listing, self.kind),
            listing,
            folders.files,
            network=self.network,
            writable=writable,
            python=self._python,
            package=readers_for(listing),
            **self._caps,
        )

    def _path(self, name: str) -> Path:
        return self._folder / Path(os.path.expanduser(name))

    def _writable_in(self, folders: Folders) -> tuple[Path, ...]:
        paths = []
        for name in self.writable:
            path = self._path(name.replace(WORKSPACE, str(folders.workspace))).resolve()
            if not path.is_dir():
                raise StepError(f"{path} is `writable`, but it is not a folder. Make it, or fix `writable`.")
            # A grant above the workspace or the sessions would expose all that is hidden in them.
            if path != folders.workspace and (
                folders.workspace.is_relative_to(path)
                or (not path.is_relative_to(folders.workspace) and folders.sessions.is_relative_to(path))
            ):
                raise StepError(f"{path} holds the workspace or the sessions. Make a narrower folder `writable`.")
            paths.append(path)
        return tuple(paths)


def _private_left_out(step: StepContext, code: str, outcome: Outcome) -> list[str]:
    """For the files that code wrote, if it names a result that had private columns."""
    if not outcome.artifacts:
        return []
    tables = {name: result.outcome.table for name, result in step.results_by_any_name.items()}
    tables |= {name: table for name, (_, table) in step.tables.items()}
    warnings: list[str] = []
    for name in sorted(_names_in(code)):
        table = tables.get(name)
        if table:
            warnings += step.private_left_out(table, outcome.artifacts)
    return warnings


def _names_in(code: str) -> set[str]:
    """Its variables, and if it runs queries, the words of its texts."""
    names, words = set(), set()
    for statement in statements_in(code):
        for node in ast.walk(statement):
            if isinstance(node, ast.Name):
                names.add(node.id)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                words.update(re.findall(r"\w+", node.value.lower()))
    return names | words if "sql" in names else names
