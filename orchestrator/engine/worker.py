"""The class that every worker extends, the built-in ones included."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal, get_args

from orchestrator.core import events as ev
from orchestrator.core.events import Outcome
from orchestrator.core.plan import WorkerCard
from orchestrator.core.typed_results import as_json
from orchestrator.engine.step import StepContext
from orchestrator.errors import NeedsModel, StepError
from orchestrator.sandbox.folders import Folders


class Worker:
    """Does the steps that are sent to it. One instance serves one session.

    Keep a `Sandbox` as `self.sandbox`, so that the banner names it. Keep a `Data` as `self.data`, so that its
    databases join the catalogue.
    """

    description: str = ""  # what the Planner is told
    options_schema: ClassVar[dict[str, Any]] = {}  # JSON Schema for each of its own keys in a team file
    required_options: ClassVar[tuple[str, ...]] = ()
    language: ClassVar[str] = ""  # of a step's `run`: "sql", "python", "bash" or "chart". Empty if it takes none
    serial = False  # it does one step at a time
    single_call = False  # its steps are never merged
    runs_code = False  # it runs programs, so pasted code is kept from it
    writes = False  # it writes prose, which is no source for figures
    reads: Literal["", "tables", "documents"] = ""  # what it answers questions from
    presents = False  # it draws or saves a prerequisite's table, which it finds in `step.table_outcomes`
    gives_only_text = False  # without `output`, its results have no fields for a plan to name
    repeatable = False  # a step may be done again after a crash or an error
    uses_model = True  # if not, a rerun repeats its steps
    may_be_reshaped = True  # its model may put a result that does not fit `output` into shape
    acts = False  # reaches outside only through `StepContext.act`, where approval and timeout then apply
    supports_dry_run = False  # `run` does nothing except through its StepContext, so a replay may call it
    approve = False
    is_portable = True  # it needs nothing that only this machine has
    hands_over_to: tuple[str, ...] = ()  # the workers that the `steps` of its outcomes may name
    timeout: float | None = None

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        """`folder` holds the team file. Raise ValueError or OptionError if the options will not do.

        A subclass's own `__init__` must call this one.
        """
        self.name = name
        self.options = options
        self.description = options.get("description", self.description)
        self.approve = options.get("approve", self.approve)
        self.timeout = options.get("timeout", self.timeout)
        self.repeatable = options.get("repeatable", self.repeatable)
        self.secrets: list[str] = []  # values to keep out of transcripts and prompts

    @property
    def card(self) -> WorkerCard:
        traits = self.serial, self.single_call, self.runs_code, self.writes, self.repeatable, self.reads
        card = WorkerCard(self.name, self.description, *traits, presents=self.presents)
        output = None if "output" in self.options_schema else self.options.get("output")  # a plugin's own key
        return replace(card, output=output, gives_only_text=self.gives_only_text)

    @property
    def is_safe_to_repeat(self) -> bool:
        """Whether doing again what it has already done is harmless."""
        return self.repeatable

    def join(self, team: Mapping[str, "Worker"]) -> None:
        """Meet the other workers. Raise OptionError if an option names one wrongly."""

    async def prepare(self, folders: Folders) -> None:
        """Get ready ahead of a first step. It may never be called."""

    async def check(self) -> list[str]:
        """Lines for `orchestrator check`. Raise StepError if something that the worker needs is out of reach."""
        return []

    async def run(self, step: StepContext) -> Outcome | str:
        """Do one step. Any exception fails it, and a StepError does so with just its message."""
        raise NotImplementedError

    async def redo(self, step: StepContext, kind: str, text: str) -> Outcome:
        """For a rerun: do again, with no model, what an earlier `step.act(kind, text, ...)` did."""
        raise NeedsModel("it needs a model.")

    async def run_written(self, step: StepContext, text: str) -> Outcome:
        """For a step that holds `run`: do `text`, which is in the worker's `language`, with no model."""
        return await self.redo(step, self.language, text)

    async def close(self) -> None:
        """The session is over."""


async def outcome_of(worker: Worker, step: StepContext) -> Outcome:
    result = await worker.run(step)
    if not isinstance(result, Outcome | str):
        raise StepError(f"{worker.name}.run returned {type(result).__name__}. Return text or an Outcome.")
    if isinstance(result, str):
        return Outcome(result)
    # A plugin's values go into the transcript, which must be readable whatever they were.
    return replace(
        result,
        output=str(result.output),
        error=None if result.error is None else str(result.error),
        items=None if result.items is None else tuple(map(str, result.items)),
        artifacts=tuple(map(str, result.artifacts)),
        warnings=tuple(map(str, result.warnings)),
        failure=result.failure if result.failure in get_args(ev.Failure) else None,
        line=result.line if isinstance(result.line, int) else None,
        missing=bool(result.missing),
        table=result.table if isinstance(result.table, ev.ResultTable) else None,
        printed=tuple(each for each in result.printed if isinstance(each, ev.PrintedTable)),
        check=result.check if result.check in get_args(ev.Check) else "unchecked",
        how=tuple(map(str, result.how)),
        readings=tuple(reading for reading in result.readings if isinstance(reading, ev.Reading)),
        whole=str(result.whole),
        is_cut=bool(result.is_cut),
        data=None if result.data is None else as_json(result.data),
        added_fields=as_json(dict(result.added_fields)) if result.added_fields else {},
    )
