"""One request to a server, and its reply as it streams in."""

import asyncio
import contextlib
import json
import time
from collections.abc import AsyncGenerator, Callable
from typing import TYPE_CHECKING, Any

from orchestrator.core.events import Notice
from orchestrator.models.api import ChatApi, Json
from orchestrator.models.base import Report
from orchestrator.models.connection import CONNECT_TIMEOUT
from orchestrator.models.draft import LONGEST_REPLY, Draft, fault_in, message_in
from orchestrator.models.faults import Fault
from orchestrator.models.spec import ModelSpec

if TYPE_CHECKING:
    import openai

DEADLINE_IN_TIMEOUTS = 5  # a reply may take this many times the model's `timeout` to begin, and as long again to end


class Exchange:
    def __init__(self, spec: ModelSpec, api: ChatApi, show: Callable[[str], None], report: Report) -> None:
        self._spec, self._api, self._show, self._report = spec, api, show, report
        self._longest = spec.timeout * DEADLINE_IN_TIMEOUTS
        self._draft = Draft()
        self._deadline = asyncio.timeout(self._longest)
        self._stall = asyncio.timeout(None)

    async def send(self, client: "openai.AsyncOpenAI", body: Json) -> Draft:
        """Raises Fault."""
        import httpx2
        import openai

        reminder = asyncio.get_running_loop().call_later(self._spec.timeout, self._note_silence)
        try:
            async with self._deadline, self._stall:
                await self._receive(client, body)
        except openai.APIStatusError as error:
            cause = f"HTTP {error.status_code}, {message_in(error.body) or error.message}"
            raise Fault(error.status_code, cause, str(error.body), error.response.headers.get("retry-after")) from None
        except (openai.APITimeoutError, httpx2.TimeoutException) as error:
            if isinstance(error.__cause__, httpx2.ConnectTimeout):
                raise Fault(None, f"it took no connection in {CONNECT_TIMEOUT} s") from None
            raise self._stalled() from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise Fault(None, f"the connection failed ({error.__cause__ or error})") from None
        except openai.APIError as error:
            raise fault_in(error.body or error.message) from None
        except (ValueError, TypeError, AttributeError, LookupError):
            raise Fault(None, "its answer was not a chat completion") from None
        except TimeoutError:
            if self._stall.expired():
                raise self._stalled() from None
            if not self._draft.length:
                raise Fault(None, f"it began no reply in {self._longest:g} s", is_silence=True) from None
            self._draft.finish = "length"
        finally:
            reminder.cancel()
        return self._draft

    async def _receive(self, client: "openai.AsyncOpenAI", body: Json) -> None:
        import openai

        silence = None if self._spec.is_waited_for else self._spec.timeout
        stream = await client.post(
            self._api.address(self._spec.base_url),
            body=self._api.request(body),
            options={"timeout": openai.Timeout(silence, connect=CONNECT_TIMEOUT)},
            cast_to=object,
            stream=True,
            stream_cls=openai.AsyncStream[object],
        )
        # Generators that are left half read would be closed by the garbage collector, all at once, and collide.
        try:
            async with stream, contextlib.aclosing(_events_of(stream)) as events:
                await self._read(events, body)
        except asyncio.CancelledError:
            await stream.close()  # in case it was the closing that was cancelled
            raise

    async def _read(self, events: AsyncGenerator[Any, None], body: Json) -> None:
        shown = 0.0
        async for event in events:
            self._add(event)
            if "stream" in body and self._draft.runs_away(is_short="grammar" in body):
                self._draft.finish = "length"
                return
            if self._draft.content and time.monotonic() - shown > 0.05:
                shown = time.monotonic()
                self._show("".join(self._draft.content))

    def _add(self, event: Any) -> None:
        draft, now = self._draft, asyncio.get_running_loop().time()
        had_begun = draft.length > 0
        if event is not None:
            draft.add(self._api.chunk(event))
        if draft.length and not had_begun and not self._deadline.expired():
            self._deadline.reschedule(now + self._longest)
        if draft.content and self._spec.is_waited_for and not self._stall.expired():
            self._stall.reschedule(now + self._spec.timeout)

    def _stalled(self) -> Fault:
        return Fault(None, f"it sent nothing for {self._spec.timeout:g} s")

    def _note_silence(self) -> None:
        if self._spec.is_waited_for and not self._draft.length:
            waiting = f"It may be reasoning, or in a queue. Waiting up to {self._longest:g} s."
            self._report(Notice(f"{self._spec.label} has been silent for {self._spec.timeout:g} s. {waiting}"))


async def _events_of(stream: "openai.AsyncStream[object]") -> AsyncGenerator[Any, None]:
    response = stream.response
    kind = response.headers.get("content-type", "")
    if "event-stream" in kind:
        # `async for` would wrap it in one more generator, which closing the stream does not reach.
        with contextlib.suppress(StopAsyncIteration):
            while True:
                yield await anext(stream)
    elif "ndjson" in kind:
        rest = b""
        async with contextlib.aclosing(response.aiter_bytes()) as pieces:
            async for piece in pieces:
                *lines, rest = (rest + piece).split(b"\n")
                for line in filter(bytes.strip, lines):
                    yield json.loads(line)
                if len(rest) > LONGEST_REPLY:
                    raise ValueError("a line has no end")
        if rest.strip():
            yield json.loads(rest)
    else:
        await response.aread()
        for event in _events_in(response.text):
            yield event


def _events_in(text: str) -> list[Any]:
    """From a server that did not stream, or that streamed without saying so."""
    events = [line[5:].strip() for line in text.split("\n") if line.startswith("data:")]
    return [json.loads(event) for event in events or [text] if event != "[DONE]"]
