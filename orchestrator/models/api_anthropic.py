"""Anthropic's Messages API. Its OpenAI-compatible endpoint caches no prompt, so every call there pays in full."""

import json

from orchestrator.models.api import ChatApi, Json, call_of, chunk_of, take_reply_cap, usage_of
from orchestrator.models.schemas import shape_only

VERSION = "2023-06-01"
REPLY_CAP = 32_000  # tokens, thinking included. The API needs one.

_CACHED = {"cache_control": {"type": "ephemeral"}}
_FINISHES = {"end_turn": "stop", "stop_sequence": "stop", "tool_use": "tool_calls", "refusal": "refusal"}


class AnthropicApi(ChatApi):
    def __init__(self) -> None:
        self._counts: Json = {}

    def address(self, base_url: str) -> str:
        return "/messages"

    def request(self, body: Json) -> Json:
        sent = dict(body)
        sent.pop("stream_options", None)
        sent["max_tokens"] = take_reply_cap(sent) or REPLY_CAP
        sent["messages"] = [_turn_of(message) for message in body["messages"]]
        # The instructions are the same for all of a role's calls, and the rest is the start of its next one.
        sent["messages"][-1]["content"][-1] |= _CACHED
        if body["messages"][0]["role"] == "system":
            sent["system"] = [sent["messages"].pop(0)["content"][0] | _CACHED]
        if "tools" in sent:
            sent["tools"] = [_tool_of(tool["function"]) for tool in sent["tools"]]
        output = {}
        if "reasoning_effort" in sent:
            output["effort"] = sent.pop("reasoning_effort")
        described = sent.pop("response_format", {}).get("json_schema", {})
        if described.get("strict"):  # it takes only closed objects
            output["format"] = {"type": "json_schema", "schema": shape_only(described["schema"])}
        if output:
            sent["output_config"] = output | sent.get("output_config", {})
        return sent

    def chunk(self, event: Json) -> Json | None:
        match event.get("type"):
            case "message_start":
                return chunk_of(usage=self._usage(event["message"]))
            case "content_block_start":
                return chunk_of(_delta_of([event["content_block"]]))
            case "content_block_delta":
                return chunk_of(_delta_of([event["delta"]]))
            case "message_delta":
                return chunk_of(finish=_finish_of(event["delta"]), usage=self._usage(event))
            case "message":  # it was not streamed
                return chunk_of(_delta_of(event["content"]), _finish_of(event), self._usage(event))
            case "error":
                return event
        return None

    def _usage(self, event: Json) -> Json:
        """Its `input_tokens` leaves out what was read from the cache or written to it."""
        counts = self._counts
        counts |= {name: count for name, count in (event.get("usage") or {}).items() if count is not None}
        read, written = counts.get("cache_read_input_tokens", 0), counts.get("cache_creation_input_tokens", 0)
        prompt = counts.get("input_tokens", 0) + read + written
        # The count at the start is a placeholder, which would be wrong for a reply that we stop.
        completion = None if event.get("stop_reason", "") is None else counts.get("output_tokens")
        return usage_of(prompt, completion, {"cached_tokens": read, "cache_write_tokens": written})


def _turn_of(message: Json) -> Json:
    if "tool_calls" in message:
        call = message["tool_calls"][0]
        arguments = json.loads(call["function"]["arguments"])
        if not isinstance(arguments, dict):  # the model's own mistake, which the result tells it of
            arguments = {"arguments": arguments}
        block = {"type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": arguments}
        return {"role": "assistant", "content": [block]}
    text = message["content"] if message["content"].strip() else "(empty)"  # it refuses a blank block
    if message["role"] == "tool":
        block = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": text}
        return {"role": "user", "content": [block]}
    return {"role": message["role"], "content": [{"type": "text", "text": text}]}


def _tool_of(function: Json) -> Json:
    return {"name": function["name"], "description": function["description"], "input_schema": function["parameters"]}


def _delta_of(blocks: list[Json]) -> Json:
    """Of whole blocks, or of pieces of them."""
    delta: Json = {"content": "", "reasoning": "", "tool_calls": []}
    for block in blocks:
        delta["content"] += block.get("text", "")
        delta["reasoning"] += block.get("thinking", "")
        if block["type"] == "tool_use":
            delta["tool_calls"].append(call_of(block["name"], block.get("input")))
        elif block["type"] == "input_json_delta":
            delta["tool_calls"].append(call_of(None, block["partial_json"]))
    return delta


def _finish_of(ending: Json) -> str | None:
    if not ending.get("stop_reason"):
        return None
    return _FINISHES.get(ending["stop_reason"], "length")
