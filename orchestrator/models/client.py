"""Call a model on a server: wait out passing faults and adapt to refusals."""

import asyncio
import importlib
import random
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from orchestrator.core.events import Notice
from orchestrator.errors import ContextOverflow, ModelError
from orchestrator.models import api_ollama, windows
from orchestrator.models.api import ChatApi, root_of
from orchestrator.models.api_anthropic import AnthropicApi
from orchestrator.models.api_responses import ResponsesApi
from orchestrator.models.base import Reply, Report, Request
from orchestrator.models.connection import connect
from orchestrator.models.dialect import Dialect
from orchestrator.models.exchange import Exchange
from orchestrator.models.faults import Fault
from orchestrator.models.hints import follow_hints
from orchestrator.models.prices import needs_table
from orchestrator.models.spec import ModelSpec
from orchestrator.text import one_line

if TYPE_CHECKING:
    import openai

RETRIES = 4
FIRST_WAIT = 0.5  # seconds, doubled each time
LONGEST_WAIT = 60.0
SMALLEST_WINDOW = 1500  # tokens

_PIECE = re.compile(r"\w+|[^\w\s]{2,}")


class ServedModel:
    def __init__(self, spec: ModelSpec, key: str | None) -> None:
        self.spec = spec
        self._key = key
        self._dialect = Dialect()
        self._client: openai.AsyncOpenAI | None = None
        self._needs_responses = False
        self._lacks_responses = False  # as a gateway may, though it passes on OpenAI's advice to use them
        self._ollama: api_ollama.Setup | None = None  # once its own API has answered

    async def prepare(self, report: Report) -> None:
        if self._client is None:
            await asyncio.to_thread(importlib.import_module, "openai")  # takes most of a second
            if needs_table(self.spec):
                await asyncio.to_thread(importlib.import_module, "genai_prices")
            self._client = self._client or connect(self.spec, self._key)

    async def close(self) -> None:
        if self._client:
            await self._client.close()
            self._client = None

    async def complete(
        self, request: Request, stream: Callable[[str], None], report: Report, slot: int | None = None
    ) -> Reply:
        """`slot` is one of llama.cpp's, each of which holds the state after one prompt."""
        if not self.spec.follows_grammar:
            return await self._call(request, stream, report, {})

        async def call(part: Request, fields: dict[str, Any]) -> Reply:
            return await self._call(part, stream, report, fields | {"id_slot": slot})

        return await follow_hints(call, request)

    async def _call(
        self, request: Request, stream: Callable[[str], None], report: Report, fields: dict[str, Any]
    ) -> Reply:
        await self.prepare(report)
        await self._set_up_ollama()
        assert self._client is not None
        retries = 0
        while True:
            api = self._api()
            body = self._dialect.body(request, self.spec, api) | fields
            body = {name: value for name, value in body.items() if value is not None}
            try:
                draft = await Exchange(self.spec, api, stream, report).send(self._client, body)
                if draft.withheld:
                    advice = "Reword the request, or choose another --model."
                    raise ModelError(f"The model {self.spec.label} {draft.withheld}. {advice}")
                self._dialect.note_success(body)
                reply = draft.reply(request)
                self._check_prompt_was_whole(request, reply.usage.prompt_tokens)
                return reply
            except Fault as fault:
                cause = one_line(fault.cause.replace(self._key, "[secret]") if self._key else fault.cause, 300)
                failure = f"The model {self.spec.label} failed: {cause.rstrip('.')}."
                if fault.is_overflow:
                    window = min(fault.stated_window or self.spec.context, request.size)
                    raise ContextOverflow(failure, window) from None
                if self._changes_api(api, fault):
                    continue
                if fault.is_refusal and (lesson := self._dialect.adapt(request, self.spec, body, fault.text)):
                    report(Notice(f"{self.spec.label} {lesson}; going on without."))
                    continue
                wait = fault.wait()
                if not fault.may_pass or retries == RETRIES or (wait or 0) > LONGEST_WAIT:
                    raise ModelError(f"{failure} {fault.advice(self.spec)}") from None
                wait = FIRST_WAIT * 2**retries * random.uniform(0.75, 1) if wait is None else wait
                retries += 1
                stream("")
                report(Notice(f"{failure} Retrying in {wait:.1f} s ({retries} of {RETRIES})."))
                await asyncio.sleep(wait)

    def _api(self) -> ChatApi:
        if self.spec.provider == "anthropic":
            return AnthropicApi()
        if self._ollama:
            return api_ollama.OllamaApi(self._ollama)
        return ResponsesApi() if self._needs_responses and not self._lacks_responses else ChatApi()

    def _changes_api(self, used: ChatApi, fault: Fault) -> bool:
        """By the API that was used, so that parallel calls that are refused together all try again."""
        if isinstance(used, ResponsesApi) and fault.status in (404, 405):
            self._lacks_responses = True
            return True
        if type(used) is ChatApi and fault.asks_for_responses and not self._lacks_responses:
            self._needs_responses = True
            return True
        return False

    async def window(self) -> int | None:
        await self._set_up_ollama()
        if self._ollama:
            return self._ollama.window
        return await self._loaded_window()

    async def _loaded_window(self) -> int | None:
        query = windows.BY_PROVIDER.get(self.spec.provider)
        if query is None:
            return None
        answer = await self._look_up(query.path, {"model": self.spec.name} if query.names_the_model else {})
        try:
            return query.read(answer, self.spec.name) or None
        except (AttributeError, LookupError, TypeError, ValueError):
            return None

    async def _set_up_ollama(self) -> None:
        """Behind a proxy that passes on only /v1, or without the model, it stays with chat completions."""
        if self.spec.provider != "ollama" or self._ollama or "version" not in await self._look_up("/api/version"):
            return
        shown = await self._look_up("/api/show", body={"model": self.spec.name})
        if shown.keys() & {"details", "model_info"}:
            self._ollama = api_ollama.setup_for(self.spec, shown, await self._loaded_window())

    async def _look_up(
        self, path: str, parameters: dict[str, str] | None = None, body: dict[str, str] | None = None
    ) -> dict[str, Any]:
        """Ask the server's own API about itself. Empty if it does not tell."""
        await self.prepare(lambda _: None)
        import openai

        assert self._client is not None
        client, address = self._client.with_options(timeout=5), root_of(self.spec.base_url) + path
        try:
            if body:
                answer = await client.post(address, cast_to=object, body=body)
            else:
                answer = await client.get(address, cast_to=object, options={"params": parameters or {}})
        except (openai.OpenAIError, ValueError):
            return {}
        return answer if isinstance(answer, dict) else {}

    async def reach(self) -> list[str] | None:
        """The models that the server lists, or None if it answers but lists none. Raises ModelError."""
        import openai

        await self.prepare(lambda _: None)
        assert self._client is not None
        try:
            listed: Any = await self._client.with_options(timeout=10).get("/models", cast_to=object)
            return [str(model["id"]).removeprefix("models/") for model in listed["data"]]  # as Gemini lists them
        except openai.OpenAIError as error:
            fault = Fault(getattr(error, "status_code", None), str(error))
            if fault.status in (404, 405, 501):
                return None
            cause = f"HTTP {fault.status}" if fault.status else error.__cause__ or error
            raise ModelError(f"Cannot reach it: {cause}. {fault.advice(self.spec)}") from None
        except (TypeError, LookupError, ValueError):
            return None

    async def post(self, path: str, body: dict[str, Any]) -> Any:
        """Call another endpoint of the same server. Raises ModelError."""
        import openai

        await self.prepare(lambda _: None)
        assert self._client is not None
        try:
            # The server may just have closed the connection that the client kept.
            return await self._client.with_options(max_retries=1).post(path, body=body, cast_to=object)
        except openai.OpenAIError as error:
            raise ModelError(f"{self.spec.label} failed: {one_line(str(error), 300)}") from None

    def _check_prompt_was_whole(self, request: Request, counted: int) -> None:
        """Ollama and LM Studio drop what does not fit, and say nothing. Only their token count gives it away."""
        if counted < SMALLEST_WINDOW:  # some servers count only what was not in their cache, or make the number up
            return
        text = "\n".join(message.content for message in request.messages)
        if counted * 5 < len(text) and counted < len(_PIECE.findall(text)) * 0.9:  # no tokenizer is that thrifty
            raise ContextOverflow(f"{self.spec.label} read only {counted:,} tokens of a longer prompt.", counted)
