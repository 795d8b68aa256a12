"""Call any OpenAI-compatible server: stream the reply, wait out passing faults and adapt to refusals."""

import asyncio
import importlib
import json
import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl

from orchestrator.core.events import Notice, Usage
from orchestrator.errors import ContextOverflow, ModelError
from orchestrator.models.base import Reply, Report, Request, size_of
from orchestrator.models.dialect import Dialect
from orchestrator.models.faults import Fault
from orchestrator.models.spec import ModelSpec
from orchestrator.text import estimate_tokens, one_line

if TYPE_CHECKING:
    import openai

RETRIES = 4
FIRST_WAIT = 0.5  # seconds, doubled each time
LONGEST_WAIT = 60.0
LONGEST_REPLY = 2_000_000  # characters, reasoning included
SMALLEST_WINDOW = 1500  # tokens
DEADLINE_IN_TIMEOUTS = 5  # a whole call may take this many times the model's `timeout`

_PIECE = re.compile(r"\w+|[^\w\s]{2,}")
# On reversed text. A small model that has written the same thing four times goes on until its cap, a minute later.
_GOES_ROUND = re.compile(r"(.{20,240}?)\1{3}", re.DOTALL)
_CUT_OFF = (None, "", "length", "max_tokens", "content_filter", "error", "abort", "insufficient_system_resource")


class ServedModel:
    def __init__(self, spec: ModelSpec, key: str | None) -> None:
        self.spec = spec
        self._key = key
        self._dialect = Dialect()
        self._client: openai.AsyncOpenAI | None = None

    async def prepare(self, report: Report) -> None:
        if self._client is None:
            await asyncio.to_thread(importlib.import_module, "openai")  # takes most of a second
            self._client = self._client or self._connect()

    async def close(self) -> None:
        if self._client:
            await self._client.close()
            self._client = None

    async def complete(
        self, request: Request, stream: Callable[[str], None], report: Report, extra: dict[str, Any] | None = None
    ) -> Reply:
        await self.prepare(report)
        retries = 0
        while True:
            body = self._dialect.body(request, self.spec) | (extra or {})
            try:
                reply = (await self._send(body, stream)).reply(request)
                self._check_prompt_was_whole(request, reply.usage.prompt_tokens)
                return reply
            except Fault as fault:
                cause = one_line(fault.cause.replace(self._key, "[secret]") if self._key else fault.cause, 300)
                failure = f"The model {self.spec.label} failed: {cause.rstrip('.')}."
                if fault.is_overflow:
                    window = min(fault.stated_window or self.spec.context, size_of(request.messages))
                    raise ContextOverflow(failure, window) from None
                is_refusal = fault.status in (400, 422, 500, 501) and not fault.is_bad_generation
                if is_refusal and (lesson := self._dialect.adapt(body, fault.text)):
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
            return await self._client.post(path, body=body, cast_to=object)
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

        base_url, _, query = self.spec.base_url.partition("?")
        client = openai.AsyncOpenAI(
            base_url=base_url,
            default_query=dict(parse_qsl(query)),  # Azure's api-version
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

    async def _send(self, body: dict[str, Any], stream: Callable[[str], None]) -> "_Draft":
        import httpx2
        import openai

        assert self._client is not None
        draft = _Draft()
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
                    if draft.length > LONGEST_REPLY:
                        draft.finish = "length"
                        break
                    if draft.content and (now := time.monotonic()) - shown > 0.05:
                        shown = now
                        stream(text := "".join(draft.content))
                        if "grammar" in body and _GOES_ROUND.match(text[:-1000:-1]):
                            draft.finish = "length"
                            break
        except openai.APIStatusError as error:
            cause = f"HTTP {error.status_code}, {_message_in(error.body) or error.message}"
            raise Fault(error.status_code, cause, str(error.body), error.response.headers.get("retry-after")) from None
        except (openai.APITimeoutError, httpx2.TimeoutException):
            raise Fault(None, f"it sent nothing for {self.spec.timeout:g} s") from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise Fault(None, f"the connection failed ({error.__cause__ or error})") from None
        except openai.APIError as error:
            raise Fault(None, error.message, str(error.body)) from None
        except (ValueError, TypeError, AttributeError, LookupError):
            raise Fault(None, "its answer was not a chat completion") from None
        except TimeoutError:
            draft.finish = "length"
        return draft


def drop_telemetry(request: Any) -> None:
    """The client describes this machine in headers that no server needs. It reads one of them back itself."""
    for name in list(request.headers):
        if name.startswith("x-stainless") and name != "x-stainless-raw-response":
            del request.headers[name]


async def _drop_telemetry(request: Any) -> None:
    drop_telemetry(request)


def _parsed(arguments: str) -> Any:
    try:
        return json.loads(arguments or "{}")
    except ValueError:
        return arguments  # for the tool's schema to refuse


def _message_in(error: object) -> str:
    if isinstance(error, list) and error:
        return _message_in(error[0])
    if isinstance(error, dict):
        return _message_in(error.get("message") or error.get("error") or error.get("detail"))
    return str(error or "")


@dataclass(slots=True)
class _Draft:
    """A reply as it arrives. Servers leave out any part of a chunk, so nothing is taken for granted."""

    content: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: list[dict[str, str]] = field(default_factory=list)
    length: int = 0
    finish: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)

    def add_body(self, text: str) -> None:
        """A server that did not stream, or that streamed without saying so."""
        events = [line[5:].strip() for line in text.split("\n") if line.startswith("data:")]
        for event in events or [text]:
            if event != "[DONE]":
                self.add(json.loads(event))

    def add(self, chunk: Any) -> None:
        if error := chunk.get("error"):
            code = error.get("code") if isinstance(error, dict) else None
            raise Fault(code if isinstance(code, int) else None, _message_in(error), str(error))
        self.usage = chunk.get("usage") or self.usage
        for choice in (chunk.get("choices") or [])[:1]:
            delta = choice.get("delta") or choice.get("message") or {}
            content = delta.get("content") or delta.get("refusal") or ""
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            thought = delta.get("reasoning_content") or delta.get("reasoning") or ""
            self.content += [content] if content else []
            self.reasoning += [thought] if thought else []
            self.length += len(content) + len(thought)
            for part in delta.get("tool_calls") or ():
                self._add_call(part.get("index"), part.get("function") or {})
            self.finish = choice.get("finish_reason") or self.finish

    def _add_call(self, index: int | None, function: dict[str, Any]) -> None:
        """A name starts a call. Some servers give every call the same index, or none."""
        if function.get("name") or not self.calls:
            self.calls.append({"tool": function.get("name") or "", "arguments": ""})
        arguments = function.get("arguments") or ""
        call = self.calls[index if not function.get("name") and index and index < len(self.calls) else -1]
        call["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)
        self.length += len(str(arguments))

    def reply(self, request: Request) -> Reply:
        text, reasoning = "".join(self.content), "".join(self.reasoning)
        counts = self.usage
        usage = Usage(
            calls=1,
            prompt_tokens=int(counts.get("prompt_tokens") or size_of(request.messages)),
            cached_tokens=int(
                (counts.get("prompt_tokens_details") or {}).get("cached_tokens")
                or counts.get("prompt_cache_hit_tokens")
                or 0
            ),
            completion_tokens=int(counts.get("completion_tokens") or estimate_tokens(text + reasoning)),
        )
        if self.calls:
            text = json.dumps({"calls": [call | {"arguments": _parsed(call["arguments"])} for call in self.calls]})
        if request.schema and not text.strip():
            text = reasoning  # some servers file a constrained reply there; free reasoning is never an answer
        return Reply(text, self.finish not in _CUT_OFF, usage)
