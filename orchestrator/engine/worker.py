"""The API that every worker is written against, the built-in ones included."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol, get_args

from orchestrator.core import events as ev
from orchestrator.core.events import Message, Outcome
from orchestrator.core.json_schema import check
from orchestrator.core.plan import QUESTIONS, USER, WorkerCard, fill
from orchestrator.core.state import State
from orchestrator.errors import BadReply, ModelError, NeedsModel, StepError
from orchestrator.models.base import Request, without_thinking
from orchestrator.models.calls import Build, window_of
from orchestrator.models.json_reply import CUT_OFF, object_in
from orchestrator.models.spec import ModelSpec
from orchestrator.models.templates import Templates, as_messages
from orchestrator.sandbox.folders import Folders


@dataclass(frozen=True, slots=True)
class Input:
    """A prerequisite of a step."""

    task: str
    result: str


class Worker:
    """Does the steps that are sent to it. One instance serves one session."""

    description: str = ""
    options_schema: ClassVar[dict[str, Any]] = {}  # JSON Schema for each of its own keys in a team file
    required_options: ClassVar[tuple[str, ...]] = ()
    serial = False
    single_call = False
    runs_code = False
    writes = False
    repeatable = False
    uses_model = True
    acts = False  # reaches outside only through `StepContext.act`, where approval and timeout then apply
    supports_dry_run = False  # `run` does nothing except through its StepContext, so a replay may call it
    approve = False
    sandbox: str | None = None  # what confines it, if it runs programs
    timeout: float | None = None

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        """`folder` holds the team file. Raise ValueError if the options will not do."""
        self.name = name
        self.options = options
        self.description = options.get("description", self.description)
        self.approve = options.get("approve", self.approve)
        self.timeout = options.get("timeout", self.timeout)
        self.repeatable = options.get("repeatable", self.repeatable)
        self.secrets: list[str] = []  # values to keep out of transcripts and prompts

    @property
    def card(self) -> WorkerCard:
        return WorkerCard(
            self.name, self.description, self.serial, self.single_call, self.runs_code, self.writes, self.repeatable
        )

    @property
    def is_safe_to_repeat(self) -> bool:
        """Whether a whole session of it can be run again from nothing, if the first was lost with its machine."""
        return self.repeatable

    def join(self, team: Mapping[str, "Worker"]) -> None:
        """Meet the other workers. Raise OptionError if an option names one wrongly."""

    async def prepare(self, folders: Folders) -> None:
        """Get ready ahead of a first step. It may never be called."""

    async def check(self) -> list[str]:
        """Lines for `orchestrator check`. Raise StepError if something that the worker needs is out of reach."""
        return []

    async def run(self, step: "StepContext") -> Outcome | str:
        raise NotImplementedError

    async def redo(self, step: "StepContext", kind: str, text: str) -> Outcome:
        """For a rerun: do again, with no model, what an earlier `step.act(kind, text, ...)` did."""
        raise NeedsModel("it needs a model.")

    async def close(self) -> None:
        """The session is over."""


async def outcome_of(worker: Worker, step: "StepContext") -> Outcome:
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
    )


class Host(Protocol):
    """What a step needs from its surroundings: a live session, or a recording of one."""

    state: State
    folders: Folders
    templates: Templates

    def spec_of(self, role: str) -> ModelSpec: ...

    def show(self, signal: ev.Signal | ev.ChecklistChanged) -> None: ...

    async def call(self, role: str, job: ev.Job, build: Build, history: int) -> ev.ModelCalled: ...

    async def act(self, job: ev.Job, kind: str, text: str, action: Callable[[], Awaitable[Outcome]]) -> Outcome: ...


class StepContext:
    """One step as its worker sees it, and the worker's recorded ways of asking a model and of acting."""

    def __init__(self, host: Host, worker: Worker, job: ev.Job) -> None:
        self._host, self._worker, self._job = host, worker, job
        self.state = state = host.state
        graph = state.turn.graph
        node, part = graph.steps[job.key].node, graph.part(job)
        item: str | None = getattr(part, "item", None)
        results = {link.id: graph.steps[link.key].outcome.output for link in node.links}
        if item is not None and node.for_each is not None and graph.steps[node.for_each].children is not None:
            results |= {link.id: item for link in node.links if link.key == node.for_each}

        self.request = state.turn.request
        self.direct = state.turn.direct  # whether the user addressed a worker, and not the Planner
        self.skills = state.turn.opening.skills
        self.last_action = ""  # the latest code or call
        self.feedback = ""  # the critic's, on an earlier try
        self.team = state.config.team
        self.item = item
        self.task = fill(node.task, self.request, item, results)
        needed = {link.key: graph.steps[link.key] for link in node.links if link.key != node.for_each}
        self.inputs = tuple(
            Input(fill(step.node.task, self.request, None, {}), step.outcome.output) for step in needed.values()
        )
        # Whether its result goes on to another worker's step, and so is not the whole answer.
        self.is_intermediate = any(later.node.send_to != USER for later in graph.steps[job.key].dependents)
        # Whether a small Planner's steps for the session's first request were all merged into this one.
        is_first_plan = len(state.turns) == state.turn.rounds == 1 and bool(state.turn.shown)
        self.is_whole_request = is_first_plan and len(list(graph.work())) == 1
        before = state.turns[-2].ending if len(state.turns) > 1 else None
        self.follows_question = before is not None and before.stop in QUESTIONS and not before.held
        self.folders = host.folders
        self._loop = asyncio.get_running_loop()
        self.attempts = state.rules.limits.attempts

    @property
    def profile(self) -> str:
        return self._host.spec_of(self._worker.name).profile

    @property
    def window(self) -> int:
        """The model's context window, in tokens."""
        return window_of(self.state, self._host.spec_of(self._worker.name), self._worker.name)

    @property
    def memory(self) -> Sequence[tuple[Message, ...]]:
        """What this worker's earlier steps kept in `Outcome.memory`."""
        return self.state.memory[self._worker.name]

    @property
    def saved_variables(self) -> str:
        """The `variables` of this worker's latest checkpoint."""
        return self.state.variables.get(self._worker.name, "")

    def track(self, items: Sequence[tuple[str, str]]) -> None:
        """Show the worker's own checklist under its step, as pairs of task and status."""
        self._host.show(ev.ChecklistChanged(self._job, tuple(ev.Item(*item) for item in items)))

    def render(self, template: str, /, **values: Any) -> str:
        return self._host.templates.render(template, step=self, **values)

    def report(self, signal: ev.Notice | ev.Progress) -> None:
        """Safe from any thread."""
        self._loop.call_soon_threadsafe(self._host.show, signal)

    def notify(self, text: str) -> None:
        self.report(ev.Notice(text))

    async def ask(
        self,
        system: str,
        conversation: str | Sequence[Message],
        *,
        tools: Sequence[dict[str, Any]] = (),
        schema: dict[str, Any] | None = None,
        recall: bool = False,
        opening: str = "",
        closing: str = "",
        vary: bool = False,
        grammar: str = "",
    ) -> str:
        """The model's whole reply: one that was cut off is asked for again, and never returned.

        `recall` puts first what earlier steps kept in `Outcome.memory`, as far as the window allows.
        """
        conversation = [Message("user", conversation)] if isinstance(conversation, str) else conversation
        static = as_messages(system, self._worker.options)
        memory = self.memory if recall else []
        *earlier, last = conversation
        for attempt in range(self.attempts):

            def build(window: int, dropped: int, last: Message = last, again: bool = attempt > 0) -> Request:
                recalled = [message for block in memory[dropped:] for message in block]
                messages = (*static, *recalled, *earlier, last)
                request = Request(messages, schema, len(static), opening, closing, grammar=grammar)
                return replace(request, tools=tuple(tools), vary=vary or again)

            call = await self._host.call(self._worker.name, self._job, build, len(memory))
            if call.complete and (text := call.reply if schema else without_thinking(call.reply)):
                return text
            if not call.complete:
                last = replace(conversation[-1], content=self.render("again", last=conversation[-1], complaint=CUT_OFF))
        raise ModelError(f"The model's reply was cut off or empty {self.attempts} times (limits.attempts).")

    async def ask_json(
        self, system: str, prompt: str, schema: dict[str, Any], verify: Callable[[dict[str, Any]], object] = bool
    ) -> dict[str, Any]:
        """An object that fits `schema`, and for which `verify` raises no BadReply. The model is told of any fault."""
        conversation = [Message("user", prompt)]
        for _ in range(self.attempts):
            text = await self.ask(system, conversation, schema=schema, vary=len(conversation) > 1)
            try:
                check(value := object_in(text), schema)
                verify(value)
            except BadReply as error:
                complaint = str(error)
                conversation += [Message("assistant", text), Message("user", self.render("complaint", complaint=error))]
            else:
                return value
        raise StepError(f"The model gave no usable reply in {self.attempts} attempts. The last: {complaint}")

    async def act(self, kind: str, text: str, action: Callable[[], Awaitable[Outcome]]) -> Outcome:
        """Do `action`, which `text` shows exactly: after any approval, and only once the intent is on disk."""
        if kind != "look":
            self.last_action = text
        return await self._host.act(self._job, kind, text, action)

    async def in_time(self, work: Awaitable[Outcome]) -> Outcome:
        """Await `work` within the worker's `timeout`."""
        if self._worker.timeout is None:
            return await work
        deadline = asyncio.timeout(self._worker.timeout)
        try:
            async with deadline:
                return await work
        except TimeoutError:
            if not deadline.expired():
                raise
            error = f"Timed out after {self._worker.timeout:g} s. Raise the worker's `timeout` to allow more."
            return Outcome(error=error, failure="timeout")
