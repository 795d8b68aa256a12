"""A step's calls to its model."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from orchestrator.core import events as ev
from orchestrator.core.events import Message
from orchestrator.core.json_schema import check_json
from orchestrator.core.roles import role_in
from orchestrator.engine.step.history import StepHistory
from orchestrator.engine.step.host import Host, StepWorker
from orchestrator.engine.step.prompts import StepPrompts
from orchestrator.errors import BadReply, ModelError, StepError
from orchestrator.models.base import Request, without_thinking
from orchestrator.models.calls import room_in
from orchestrator.models.json_reply import CUT_OFF, json_in
from orchestrator.models.odds import Scored
from orchestrator.models.templates import as_messages
from orchestrator.models.typed_reply import reply_schema, value_in

_Value = TypeVar("_Value")


class StepCalls(StepPrompts, StepHistory):
    def __init__(self, host: Host, worker: StepWorker, job: ev.Job) -> None:
        super().__init__(host, worker, job)
        self.attempts = self._state.rules.limits.attempts  # the team's limit on tries
        self._has_left_out = False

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
        `tools` and `schema` shape the reply, and `vary` samples another one. A local model also obeys `grammar`,
        `opening` and `closing`.
        """
        if isinstance(conversation, str):
            conversation = [Message("user", conversation)]
        memory = self.memory if recall else []
        request = replace(
            self._start_of(system, conversation),
            schema=schema,
            opening=opening,
            closing=closing,
            tools=tuple(tools),
            vary=vary,
            grammar=grammar,
        )
        return await self._whole_reply(request, memory, conversation)

    async def ask_together(
        self,
        system: str,
        conversations: Sequence[Sequence[Message]],
        on_first: Callable[[str], Awaitable[None]] | None = None,
    ) -> list[str]:
        """`ask` for each conversation, all at once. The calls are recorded in the order of the conversations.

        Under `limits.cost` they go one at a time. A conversation that repeats an earlier one is sampled anew.

        `on_first` is given the first reply, if it is whole, while the others are on their way. It must call no model.
        """

        async def pass_on(call: ev.ModelCalled) -> None:
            text = without_thinking(call.reply)
            if on_first and call.complete and text:
                await on_first(text)

        requests, builds = [], []
        for index, conversation in enumerate(conversations):
            request = replace(self._start_of(system, conversation), vary=conversation in conversations[:index])
            requests.append(request)
            builds.append(partial(self._fitted, request, (), conversation))
        calls = await self._host.call_together(self._worker.name, self._job, builds, pass_on)
        replies = []
        for request, conversation, call in zip(requests, conversations, calls, strict=True):
            replies.append(await self._whole_reply(request, (), conversation, call))
        return replies

    async def _whole_reply(
        self,
        request: Request,
        memory: Sequence[tuple[Message, ...]],
        conversation: Sequence[Message],
        first: ev.ModelCalled | None = None,
    ) -> str:
        """`first` is the first call, if that has been made."""
        *earlier, last = conversation
        for number in range(self.attempts):
            build = partial(self._fitted, request, memory, (*earlier, last))
            if first and number == 0:
                call = first
            else:
                call = await self._host.call(self._worker.name, self._job, build, len(memory))
            if call.complete:
                text = call.reply if request.schema else without_thinking(call.reply)
                if text:
                    return text
            else:
                again = self.render("again", last=conversation[-1], complaint=CUT_OFF)
                last = replace(conversation[-1], content=again)
            request = replace(request, vary=True)
        raise ModelError(f"The model's reply was cut off or empty {self.attempts} times (limits.attempts).")

    async def ask_with_odds(
        self, system: str, conversation: str | Sequence[Message], *, grammar: str, opening: str = ""
    ) -> Scored:
        """One short reply, even if it was cut off, with the probability of each token after the opening.

        `grammar` describes what follows the opening. There are no tokens unless `model_profile.gives_odds`.
        """
        if isinstance(conversation, str):
            conversation = [Message("user", conversation)]
        request = replace(self._start_of(system, conversation), grammar=grammar, opening=opening, wants_odds=True)
        build = partial(self._fitted, request, (), conversation)
        call = await self._host.call(self._worker.name, self._job, build, 0)
        return Scored(call.reply, call.complete, call.tokens)

    async def ask_json(
        self, system: str, prompt: str, schema: dict[str, Any], verify: Callable[[dict[str, Any]], object] = bool
    ) -> dict[str, Any]:
        """An object that fits `schema`, and for which `verify` raises no BadReply. The model is told of any fault."""

        def read(text: str) -> dict[str, Any]:
            value = json_in(text, schema.get("properties", ()))
            check_json(value, schema)
            verify(value)
            return value

        return await self._ask_until_usable(system, prompt, schema, read)

    async def ask_for_output(
        self, system: str, prompt: str, *, verify: Callable[[Any], object] = bool, recall: bool = False
    ) -> Any:
        """As `ask_json`, for a value that fits the step's `output`. The schema is added to `system`."""
        schema = self.output or {}

        def read(text: str) -> Any:
            value = value_in(text, schema)
            verify(value)
            return value

        asked = reply_schema(schema)
        system = f"{system}\n{self.render('output/schema', schema=asked)}"
        return await self._ask_until_usable(system, prompt, asked, read, recall=recall)

    async def _ask_until_usable(
        self, system: str, prompt: str, schema: dict[str, Any], read: Callable[[str], _Value], *, recall: bool = False
    ) -> _Value:
        conversation = [Message("user", prompt)]
        for _ in range(self.attempts):
            text = await self.ask(system, conversation, schema=schema, vary=len(conversation) > 1, recall=recall)
            try:
                return read(text)
            except BadReply as error:
                complaint = str(error)
                conversation += [Message("assistant", text), Message("user", self.render("complaint", complaint=error))]
        raise StepError(f"The model gave no usable reply in {self.attempts} attempts. The last: {complaint}")

    def _start_of(self, system: str, conversation: Sequence[Message]) -> Request:
        """All that comes before the memory and the conversation."""
        static = as_messages(system, role_in(self._worker.options))
        return Request((*static, *self._notes_for(conversation)), static=len(static))

    def _notes_for(self, conversation: Sequence[Message]) -> tuple[Message, ...]:
        """The workspace's notes as an exchange of their own, unless the prompt has them."""
        if not self.notes or any(self.notes in message.content for message in conversation):
            return ()
        return Message("user", self.render("notes", notes=self.notes)), Message("assistant", self.render("noted"))

    def _fitted(
        self,
        start: Request,
        memory: Sequence[tuple[Message, ...]],
        conversation: Sequence[Message],
        window: int,
        dropped: int,
    ) -> Request:
        """`start`, then the memory without its first `dropped` entries, then the conversation."""
        messages = list(start.messages)
        for block in memory[dropped:]:
            messages += block
        request = replace(start, messages=(*messages, *conversation))
        if request.tools or request.schema:
            return self._without_old_results(request, len(conversation) - 1, window)
        return request

    def _without_old_results(self, request: Request, earlier: int, window: int) -> Request:
        """In a long run of calls, the oldest results give way. The task and the calls themselves stay."""
        messages = list(request.messages)
        for index in range(len(messages) - earlier + 1, len(messages) - 1, 2):
            if request.size <= room_in(window):
                break
            messages[index] = Message("user", self.render("left_out"))
            request = replace(request, messages=tuple(messages))
            self._has_left_out = True
        return request
