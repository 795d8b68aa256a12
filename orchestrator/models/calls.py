"""Make a model call on a role's behalf: within the budget, within the window, and on the record."""

import asyncio
import hashlib
import json
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from orchestrator.core.events import Compacted, Job, ModelCalled, Notice, Streamed
from orchestrator.core.schedule import out_of_tokens
from orchestrator.core.state import State
from orchestrator.errors import ContextOverflow, ModelError
from orchestrator.models.base import Model, Reply, Request
from orchestrator.models.budget import within_budget
from orchestrator.models.prices import cost_of_reply
from orchestrator.models.spec import ModelSpec
from orchestrator.transcript.recorder import Recorder

# Builds a role's request for a window of so many tokens, leaving out so many entries of its history.
Build = Callable[[int, int], Request]
# Work on the first of several calls, done before the others are waited for. It calls no model.
OnFirst = Callable[[ModelCalled], Awaitable[None]]

_OVERFLOW_RETRIES = 6
# A call's head start on the next. It is waited in pieces, as a first call's imports hold up the whole loop.
_HEAD_START = (0.01,) * 10  # seconds


def room_in(window: int) -> int:
    """The tokens that a prompt may take, leaving the rest for the reply."""
    return window - min(max(window // 6, 400), 4096)


def window_of(state: State, spec: ModelSpec, role: str) -> int:
    learnt = state.windows.get(role, spec.context)
    return learnt if spec.is_context_assumed else min(spec.context, learnt)


async def _learn_window(recorder: Recorder, model: Model, role: str) -> int | None:
    """The server's own figure, if it gives one. It is recorded where it changes the prompts."""
    state, real = recorder.state, await model.window()
    window = window_of(state, model.spec, role)
    if real and (real < window or (real > window == model.spec.context and model.spec.is_context_assumed)):
        recorder.record(Compacted(role, state.dropped[role], real))
    return real


def _check_fits(request: Request, window: int | None, spec: ModelSpec) -> None:
    """For a server that would silently drop a part of the prompt. llama.cpp refuses one that is too long."""
    if window and request.size >= window and spec.provider != "llamacpp":
        raise ContextOverflow(f"{spec.label} has room for only {window:,} tokens.", window)


def _check_was_held(reply: Reply, window: int | None, spec: ModelSpec) -> None:
    """By the server's own count. To finish a reply in a full window, it forgets the start of the prompt."""
    written = reply.usage.completion_tokens if reply.complete else 0
    if window and reply.usage.prompt_tokens + written >= window and spec.provider != "llamacpp":
        # Our estimate said that it would fit, so later prompts need a margin.
        raise ContextOverflow(f"{spec.label} has room for only {window:,} tokens.", window * 3 // 4)


async def call_together(
    recorder: Recorder, model: Model, role: str, job: Job, builds: Sequence[Build], on_first: OnFirst
) -> list[ModelCalled]:
    """The calls run side by side. They are sent and recorded in order, since a resume and a replay go by that."""
    if recorder.state.rules.limits.cost is not None:  # what one has cost decides whether the next may be made
        return await call_in_turn(lambda build: call_model(recorder, model, role, job, build), builds, on_first)
    await model.prepare(recorder.show)
    calls: list[asyncio.Task[ModelCalled]] = []
    try:
        for build in builds:
            before = calls[-1] if calls else None
            if before:
                await _give_head_start(before)
            calls.append(asyncio.create_task(call_model(recorder, model, role, job, build, after=before)))
        await on_first(await calls[0])
        return [await call for call in calls]
    finally:
        for call in calls:
            call.cancel()
        await asyncio.gather(*calls, return_exceptions=True)


async def call_in_turn(
    call: Callable[[Build], Awaitable[ModelCalled]], builds: Sequence[Build], on_first: OnFirst
) -> list[ModelCalled]:
    """What `call_together` comes to, with one call after another."""
    first = await call(builds[0])
    await on_first(first)
    return [first, *[await call(build) for build in builds[1:]]]


async def _give_head_start(call: asyncio.Task[ModelCalled]) -> None:
    for seconds in _HEAD_START:
        await asyncio.wait([call], timeout=seconds)
    if call.done():
        call.result()  # raises its error, which the next call would only repeat


async def call_model(
    recorder: Recorder,
    model: Model,
    role: str,
    job: Job | None,
    build: Build,
    history: int = 0,
    *,
    after: asyncio.Task[ModelCalled] | None = None,
) -> ModelCalled:
    """`history` is how many entries `build` can leave out. It is not recorded before `after`. Raises ModelError."""

    def stream(text: str) -> None:
        if after is None or after.done():
            recorder.show(Streamed(job, text))

    state = recorder.state
    if exhausted := out_of_tokens(state):
        raise ModelError(exhausted)

    for _ in range(_OVERFLOW_RETRIES):
        real = await _learn_window(recorder, model, role)
        window = window_of(state, model.spec, role)
        request, dropped = fitted(build, window, state.dropped[role], history)
        if dropped > state.dropped[role]:
            recorder.record(Compacted(role, dropped, window))
        started = time.monotonic()
        try:
            _check_fits(request, real, model.spec)
            async with within_budget(state, model.spec, request):
                reply = await model.complete(request, stream, recorder.show)
            if real is None:  # the call itself may have loaded the model
                real = await model.window()
                _check_fits(request, real, model.spec)
            _check_was_held(reply, real, model.spec)
        except ContextOverflow as overflow:
            recorder.record(Compacted(role, state.dropped[role], overflow.window))
            if build(overflow.window, history).messages == request.messages:
                break
            recorder.show(Notice(f"{overflow} Shortening it. Set the model's `context` to spare this."))
            continue
        seconds = round(time.monotonic() - started, 3)
        if after:
            await asyncio.wait([after])
            if after.cancelled():  # on resuming, this reply would be taken for that one
                raise asyncio.CancelledError
        pairs = zip(state.exchanges.get(role, ()), request.messages, strict=False)
        shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        return recorder.record(
            ModelCalled(
                role=role,
                job=job,
                model=model.spec.name,
                shared=shared,
                messages=request.messages[shared:],
                reply=reply.text,
                complete=reply.complete,
                usage=replace(reply.usage, cost=cost_of_reply(model.spec, reply)),
                seconds=seconds,
                schema=digest(request.schema),
                tokens=reply.tokens,
            )
        )
    raise ModelError(
        f"The prompt for {role} does not fit the context window of {model.spec.label}, even without its history. "
        "Shorten the request, or give the model a larger window and set its `context` in the team file."
    )


def digest(schema: dict[str, Any] | None) -> str:
    return hashlib.sha256(json.dumps(schema).encode()).hexdigest()[:12] if schema else ""


def fitted(build: Build, window: int, dropped: int, history: int) -> tuple[Request, int]:
    """The request, and how many entries it leaves out: `dropped`, or more if that is too few."""
    dropped = min(dropped, history)
    request = build(window, dropped)
    # No token is shorter than a character, which settles most cases without counting.
    room = room_in(window)
    characters = sum(len(message.content) + 5 for message in request.messages) + len(request.tools_text)
    if characters <= room or request.size <= room:
        return request, dropped

    # Each compaction spoils the prompt cache, so free half of what can be freed rather than the least that would do.
    smallest = build(window, history).size
    target, high = max(smallest, (smallest + room) // 2), history
    while dropped < high:
        middle = (dropped + high) // 2
        if build(window, middle).size <= target:
            high = middle
        else:
            dropped = middle + 1
    return build(window, dropped), dropped
