"""One step as its worker sees it. All that the worker asks or does through it is recorded."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, Protocol

from orchestrator.core import events as ev
from orchestrator.core.events import Message, Outcome
from orchestrator.core.json_schema import check_json
from orchestrator.core.mentions import is_named, outside_workspace
from orchestrator.core.plan import QUESTIONS, USER, fill
from orchestrator.core.result import StepResult, steps_of
from orchestrator.core.roles import role_in
from orchestrator.core.state import State
from orchestrator.engine.config import EngineConfig
from orchestrator.engine.worker import Worker
from orchestrator.errors import BadReply, ModelError, StepError
from orchestrator.models.base import Report, Request, without_thinking
from orchestrator.models.calls import Build, room_in, window_of
from orchestrator.models.embeddings import Embedder
from orchestrator.models.json_reply import CUT_OFF, json_in
from orchestrator.models.relevance import Picker
from orchestrator.models.spec import ModelSpec
from orchestrator.models.templates import as_messages
from orchestrator.sandbox.folders import Folders
from orchestrator.text import estimate_tokens, one_line, shares
from orchestrator.transcript.file import write_whole


@dataclass(frozen=True, slots=True)
class Input:
    """A prerequisite of a step."""

    task: str
    result: str
    variable: str = ""  # what code calls it
    is_cut: bool = False  # the result is only a part of what the step gave


@dataclass(frozen=True, slots=True)
class EarlierTurn:
    message: str
    plan: tuple[StepResult, ...]


_START = 100  # characters by which a shortened input is known in a prompt


class Host(Protocol):
    """What a step needs from its surroundings: a live session, or a recording of one."""

    state: State
    folders: Folders
    config: EngineConfig

    def reporter(self) -> Report:
        """Shows notices and progress, from any thread."""

    def track(self, checklist: ev.ChecklistChanged) -> None: ...

    async def call(self, role: str, job: ev.Job, build: Build, history: int) -> ev.ModelCalled: ...

    async def act(self, job: ev.Job, kind: str, text: str, action: Callable[[], Awaitable[Outcome]]) -> Outcome: ...


class StepContext:
    def __init__(self, host: Host, worker: Worker, job: ev.Job) -> None:
        self._host, self._worker, self._job = host, worker, job
        self._state = state = host.state
        self._report = host.reporter()
        graph = state.turn.graph
        node, part = graph.steps[job.key].node, graph.part(job)
        item: str | None = getattr(part, "item", None)
        results = {link.id: graph.steps[link.key].outcome.value for link in node.links}
        if item is not None and node.for_each is not None and graph.steps[node.for_each].children is not None:
            results |= {link.id: item for link in node.links if link.key == node.for_each}

        self.request = state.turn.request
        self.task = fill(node.task, self.request, item, results)
        self.item = item
        needed = {link.key: graph.steps[link.key] for link in node.links if link.key != node.for_each}
        self.inputs = tuple(
            Input(
                fill(step.node.task, self.request, None, {}),
                step.outcome.value,
                step.node.variable,
                step.outcome.is_cut,
            )
            for step in needed.values()
        )
        self.direct = state.turn.direct  # whether the user addressed a worker, and not the Planner
        self.default_agent = state.rules.default_agent
        self.skills = state.turn.opening.skills
        self.attempts = state.rules.limits.attempts
        self.most_forks = state.rules.limits.forks
        self.notes = state.turn.opening.notes
        self.context = state.turn.opening.context
        self.steers = tuple(state.turn.steers)
        self.folders = host.folders
        self.embedder = Embedder(host.config.embeddings, self._report)
        self.last_action = ""  # the latest code or call
        self.feedback = ""  # the critic's, on an earlier try
        self.turn = state.turn.number
        self._shortened: set[Input] = set()  # those of which a prompt held only a part
        self._has_left_out = False
        self._succeeded: dict[str, Outcome] = {}  # its calls

    @property
    def room_for_each(self) -> int:
        """The tokens of a prompt that one of the inputs may take."""
        room = self.window // 2
        return max(50, shares([estimate_tokens(each.result[: room * 8]) for each in self.inputs], room) + 1)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Of inputs that the step did not get whole. Code that names an input's variable has all of it."""
        partial = dict.fromkeys([*self._shortened, *(each for each in self.inputs if each.is_cut)])
        warnings = [
            f'{self._worker.name} saw only part of the result of "{one_line(each.task, 60)}".'
            for each in sorted(partial, key=lambda each: each.task)
            if not (each.variable and is_named(each.variable, self.last_action.replace(".", " ")))
        ]
        if self._has_left_out:
            warnings.append(
                f"{self._worker.name}'s earliest results no longer fitted its model's window, and were left out."
            )
        return tuple(warnings)

    def condense(self, given: Input, text: str) -> None:
        """Have `text` stand in for one of the inputs, in the task too."""
        self._shortened.discard(given)
        self.task = self.task.replace(given.result, text)
        self.inputs = tuple(replace(each, result=text) if each is given else each for each in self.inputs)

    def out_of_reach(self) -> Outcome | None:
        """For a worker that sees only the workspace: what to say if the step is about a file outside it."""
        text = f"{self.task}\n{self.request}" if self.is_only_step else self.task
        names = [name for name in self._state.turn.opening.outside if name in text]
        return Outcome(outside_workspace(names), missing=True) if names else None

    @property
    def is_intermediate(self) -> bool:
        """Whether its result goes on to another worker's step, and so is not the whole answer."""
        return any(later.node.send_to != USER for later in self._state.turn.graph.steps[self._job.key].dependents)

    @property
    def is_whole_request(self) -> bool:
        """Whether a small Planner's steps for the session's first request were all merged into this one."""
        turn = self._state.turn
        is_first = turn.is_alone and turn.rounds == 1 and not turn.is_given
        return is_first and bool(turn.shown) and len(list(turn.graph.work())) == 1

    @property
    def is_only_step(self) -> bool:
        """Whether the turn's request is this step's alone to answer."""
        turn = self._state.turn
        return not turn.is_given and all(s.node.key == self._job.key or s.outcome.missing for s in turn.graph.work())

    @property
    def reworded(self) -> str:
        """The task as a small Planner put it, also where the step was given the user's own words instead."""
        turn = self._state.turn
        return turn.reasoning if turn.shown and turn.reasoning and self.request in self.task else self.task

    @property
    def tables(self) -> dict[str, tuple[str, ev.ResultTable]]:
        """The task and table of each prerequisite that gave one, by its name in a kernel.

        For a step with no prerequisite, in a turn that has made no table yet, it is the last one of the turn before.
        """
        turns, steps = self._state.turns, self._state.turn.graph.steps
        turn, offered = turns[-1], [steps[link.key] for link in steps[self._job.key].node.links]
        if len(turns) > 1 and not offered and not any(step.outcome.table for step in steps.values()):
            turn, offered = turns[-2], [step for step in turns[-2].graph.work() if step.outcome.table][-1:]
        return {
            step.node.variable: (fill(step.node.task, turn.request, None, {}), step.outcome.table)
            for step in offered
            if step.outcome.table
        }

    @property
    def follows_question(self) -> bool:
        before = self._state.turns[-2].ending if len(self._state.turns) > 1 else None
        return before is not None and before.stop in QUESTIONS and not before.held

    @property
    def earlier_turns(self) -> list[EarlierTurn]:
        return [EarlierTurn(turn.opening.message, steps_of(turn, turn.ending)) for turn in self._state.turns[:-1]]

    @property
    def profile(self) -> str:
        return self._spec.profile

    @property
    def is_small_model(self) -> bool:
        return self._spec.is_small

    @property
    def window(self) -> int:
        """The model's context window, in tokens."""
        return window_of(self._state, self._spec, self._worker.name)

    @property
    def memory(self) -> Sequence[tuple[Message, ...]]:
        """What this worker's earlier steps kept in `Outcome.memory`."""
        return self._state.memory[self._worker.name]

    @property
    def saved_variables(self) -> str:
        """Names the kernel's variables as this worker's latest code left them."""
        return self._state.variables.get(self._worker.name, "")

    @property
    def _spec(self) -> ModelSpec:
        return self._host.config.spec_of(self._worker.name)

    def track(self, items: Sequence[tuple[str, str]]) -> None:
        """Show the worker's own checklist under its step, as pairs of task and status."""
        self._host.track(ev.ChecklistChanged(self._job, tuple(ev.Item(*item) for item in items)))

    def notify(self, text: str) -> None:
        """Safe from any thread."""
        self._report(ev.Notice(text))

    def render(self, template: str, /, **values: Any) -> str:
        text = self._host.config.templates.render(template, step=self, **values)
        for each in (*self.inputs, *([Input(self.item[:60], self.item)] if self.item else ())):
            if (result := each.result.strip())[:_START] in text and result not in text:
                self._shortened.add(each)
        return text

    def render_examples(self, template: str) -> list[tuple[Message, Message]]:
        """The pairs of turns under the template's lines `--- user` and `--- assistant`."""
        _, *turns = as_messages(self.render(template))
        return list(zip(turns[::2], turns[1::2], strict=True))

    async def pick(self, what: str, choices: Mapping[str, str], count: int, least: float = -1) -> list[str]:
        """The names of at most `count` described choices: those that the step names, then the nearest in meaning.

        Call it inside a `look`, so that a replay needs no embedding model.
        """
        text = self.task if self.request in self.task else f"{self.task}\n{self.request}"
        return await asyncio.to_thread(Picker(self.embedder).pick, what, text, choices, count, least)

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
        static = as_messages(system, role_in(self._worker.options))
        memory = self.memory if recall else []
        noted: tuple[Message, ...] = ()
        if self.notes and not any(self.notes in message.content for message in conversation):
            noted = Message("user", self.render("notes", notes=self.notes)), Message("assistant", self.render("noted"))
        *earlier, last = conversation
        for attempt in range(self.attempts):

            def build(window: int, dropped: int, last: Message = last, again: bool = attempt > 0) -> Request:
                recalled = [message for block in memory[dropped:] for message in block]
                messages = (*static, *noted, *recalled, *earlier, last)
                request = Request(messages, schema, len(static), opening, closing, grammar=grammar)
                request = replace(request, tools=tuple(tools), vary=vary or again)
                return self._without_old_results(request, len(earlier), window) if tools or schema else request

            call = await self._host.call(self._worker.name, self._job, build, len(memory))
            if call.complete and (text := call.reply if schema else without_thinking(call.reply)):
                return text
            if not call.complete:
                last = replace(conversation[-1], content=self.render("again", last=conversation[-1], complaint=CUT_OFF))
        raise ModelError(f"The model's reply was cut off or empty {self.attempts} times (limits.attempts).")

    def _without_old_results(self, request: Request, earlier: int, window: int) -> Request:
        """In a long run of calls, the oldest results give way. The task and the calls themselves stay."""
        messages = list(request.messages)
        for index in range(len(messages) - earlier + 1, len(messages) - 1, 2):
            if request.size <= room_in(window):
                break
            messages[index] = Message("user", self.render("left_out"))
            request, self._has_left_out = replace(request, messages=tuple(messages)), True
        return request

    async def ask_json(
        self, system: str, prompt: str, schema: dict[str, Any], verify: Callable[[dict[str, Any]], object] = bool
    ) -> dict[str, Any]:
        """An object that fits `schema`, and for which `verify` raises no BadReply. The model is told of any fault."""
        conversation = [Message("user", prompt)]
        for _ in range(self.attempts):
            text = await self.ask(system, conversation, schema=schema, vary=len(conversation) > 1)
            try:
                check_json(value := json_in(text, schema.get("properties", ())), schema)
                verify(value)
            except BadReply as error:
                complaint = str(error)
                conversation += [Message("assistant", text), Message("user", self.render("complaint", complaint=error))]
            else:
                return value
        raise StepError(f"The model gave no usable reply in {self.attempts} attempts. The last: {complaint}")

    async def act(self, kind: str, text: str, action: Callable[[], Awaitable[Outcome]]) -> Outcome:
        """Do `action`, which `text` shows exactly: after any approval, and only once the intent is on disk."""
        if kind not in ev.READS:
            self.last_action = text
        if self.feedback and text in self._succeeded:  # the critic wants a better result, not the same effect twice
            return self._succeeded[text]
        outcome = await self._host.act(self._job, kind, text, action)
        if kind == "call" and outcome.error is None and not self._worker.is_safe_to_repeat:
            self._succeeded[text] = outcome
        return outcome

    def save(self, name: str, data: bytes) -> str:
        """Write a file into the session, inside an `act`. Returns its name, for the outcome's `artifacts`."""
        name = PurePath(name).name
        write_whole(self.folders.files / name, data)
        return name

    async def look(self, what: str, read: Callable[[], Awaitable[Any]]) -> Any:
        """The JSON value that `read` gives. It is recorded, and needs no approval, so `read` must change nothing."""

        async def action() -> Outcome:
            return Outcome(json.dumps(await read(), ensure_ascii=False))

        outcome = await self.act("look", what, action)
        if outcome.error:
            raise StepError(outcome.error)
        return json.loads(outcome.output)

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
