"""Call any OpenAI-compatible server: stream the reply, wait out passing faults and adapt to refusals."""

import asyncio
import importlib
import random
import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl

from orchestrator.core.events import Notice
from orchestrator.errors import ContextOverflow, ModelError
from orchestrator.models import windows
from orchestrator.models.base import Reply, Report, Request
from orchestrator.models.dialect import Dialect
from orchestrator.models.draft import Draft, fault_in, message_in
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
DEADLINE_IN_TIMEOUTS = 5  # a whole call may take this many times the model's `timeout`

_PIECE = re.compile(r"\w+|[^\w\s]{2,}")


class ServedModel:
    def __init__(self, spec: ModelSpec, key: str | None) -> None:
        self.spec = spec
        self._key = key
        self._dialect = Dialect()
        self._client: openai.AsyncOpenAI | None = None

    async def prepare(self, report: Report) -> None:
        if self._client is None:
            await asyncio.to_thread(importlib.import_module, "openai")  # takes most of a second
            if needs_table(self.spec):
                await asyncio.to_thread(importlib.import_module, "genai_prices")
            self._client = self._client or self._connect()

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
        retries = 0
        while True:
            body = self._dialect.body(request, self.spec) | fields
            body = {name: value for name, value in body.items() if value is not None}
            try:
                draft = await self._send(body, stream)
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

    async def window(self) -> int | None:
        query = windows.BY_PROVIDER.get(self.spec.provider)
        if query is None:
            return None
        await self.prepare(lambda _: None)
        import openai

        assert self._client is not None
        address = self.spec.base_url.rstrip("/").removesuffix("/v1") + query.path
        parameters = {"model": self.spec.name} if query.names_the_model else {}
        try:
            client = self._client.with_options(timeout=5)
            answer = await client.get(address, cast_to=object, options={"params": parameters})
            return query.read(answer, self.spec.name) or None
        except (openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError):
            return None

    async def reach(self) -> list[str] | None:
        """The models that the server lists, or None if it answers but lists none. Raises ModelError."""
        import openai

        await self.prepare(lambda _: None)
        assert self._client is not None
        try:
            listed: Any = await self._client.with_options(timeout=10).get("/models", cast_to=object)
            return [str(model["id"]) for model in listed["data"]]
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

    def _connect(self) -> "openai.AsyncOpenAI":
        import openai

        client = openai.AsyncOpenAI(
            **address_of(self.spec),
            api_key=self._key or "none",  # never None: the client would send OPENAI_API_KEY to whatever server this is
            max_retries=0,
            timeout=openai.Timeout(self.spec.timeout, connect=10),
            http_client=openai.DefaultAsyncHttpxClient(
                trust_env=not self.spec.is_loopback,  # a proxy has no business with loopback
                event_hooks={"request": [_drop_telemetry]},
            ),
        )
        if self.spec.api_key_env != "OPENAI_API_KEY":
            client.organization = client.project = None
        return client

    async def _send(self, body: dict[str, Any], stream: Callable[[str], None]) -> Draft:
        import httpx2
        import openai

        assert self._client is not None
        draft = Draft()
        known = {name: body[name] for name in ("model", "messages", "stream") if name in body}
        extra = {name: value for name, value in body.items() if name not in known}
        create = self._client.chat.completions.with_streaming_response.create
        try:
            async with (
                asyncio.timeout(self.spec.timeout * DEADLINE_IN_TIMEOUTS),
                create(**known, extra_body=extra) as response,
            ):
                if "event-stream" not in response.headers.get("content-type", "") or "stream" not in body:
                    draft.add_body(await response.text())
                    return draft
                shown = 0.0
                async for chunk in await response.parse(to=openai.AsyncStream[object]):
                    draft.add(chunk)
                    if draft.runs_away(is_short="grammar" in body):
                        draft.finish = "length"
                        break
                    if draft.content and (now := time.monotonic()) - shown > 0.05:
                        shown = now
                        stream("".join(draft.content))
        except openai.APIStatusError as error:
            cause = f"HTTP {error.status_code}, {message_in(error.body) or error.message}"
            raise Fault(error.status_code, cause, str(error.body), error.response.headers.get("retry-after")) from None
        except (openai.APITimeoutError, httpx2.TimeoutException):
            raise Fault(None, f"it sent nothing for {self.spec.timeout:g} s") from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise Fault(None, f"the connection failed ({error.__cause__ or error})") from None
        except openai.APIError as error:
            raise fault_in(error.body or error.message) from None
        except (ValueError, TypeError, AttributeError, LookupError):
            raise Fault(None, "its answer was not a chat completion") from None
        except TimeoutError:
            draft.finish = "length"
        return draft


def address_of(spec: ModelSpec) -> dict[str, Any]:
    """As arguments for a client, which would put its paths after a query such as Azure's api-version."""
    base_url, _, query = spec.base_url.partition("?")
    return {"base_url": base_url, "default_query": dict(parse_qsl(query))}


def drop_telemetry(request: Any) -> None:
    """The client describes this machine in headers that no server needs. It reads one of them back itself."""
    for name in list(request.headers):
        if name.startswith("x-stainless") and name != "x-stainless-raw-response":
            del request.headers[name]


async def _drop_telemetry(request: Any) -> None:
    drop_telemetry(request)
