"""Have llama.cpp follow a request's hints: its grammar, opening, closing and bias, and the wish for probabilities."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from orchestrator.core.events import Message, Usage
from orchestrator.models import odds
from orchestrator.models.base import Reply, Request

# Makes one call, with further fields in its body.
Call = Callable[[Request, dict[str, Any]], Awaitable[Reply]]


async def follow_hints(call: Call, request: Request) -> Reply:
    reply = await _one_part(call, request)
    while request.next_grammar and reply.complete:
        grammar = await asyncio.to_thread(request.next_grammar, reply.text)
        if not grammar:
            break
        more = await _one_part(call, replace(request, opening=reply.text, grammar=grammar))
        reply = replace(more, usage=reply.usage + Usage(completion_tokens=more.usage.completion_tokens))
    return reply


async def _one_part(call: Call, request: Request) -> Reply:
    fields: dict[str, Any] = {"seed": len(request.messages)}
    if request.opening:
        request = replace(request, messages=(*request.messages, Message("assistant", request.opening)))
    if request.grammar:
        request = replace(request, schema=None)
        fields["grammar"] = request.grammar
    if request.opening or request.grammar:  # neither leaves a place for reasoning
        fields["chat_template_kwargs"] = {"enable_thinking": False}
    if request.bias:
        fields["logit_bias"] = request.bias
    if request.wants_odds:
        fields |= odds.REQUEST_FIELDS
    if request.closing:
        fields["stop"] = [request.closing]

    reply = await call(request, fields)
    text = reply.text if reply.text.startswith(request.opening) else request.opening + reply.text
    return replace(reply, text=text + request.closing if reply.complete else text)
