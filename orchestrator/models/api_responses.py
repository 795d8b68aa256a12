"""OpenAI's Responses API, which some models need for tools, and others for everything."""

from orchestrator.models.api import ChatApi, Json, call_of, chunk_of, take_reply_cap, usage_of

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_PASSING_ERRORS = (None, "server_error", "rate_limit_exceeded", "server_is_overloaded", "slow_down")


class ResponsesApi(ChatApi):
    def __init__(self) -> None:
        self._has_text = False
        self._items: list[Json] = []

    def address(self, base_url: str) -> str:
        return "/responses"

    def request(self, body: Json) -> Json:
        sent: Json = {"store": False, **body}  # or OpenAI keeps the exchange, for later retrieval
        sent.pop("stream_options", None)
        sent["input"] = [_item_of(message) for message in sent.pop("messages")]
        cap = take_reply_cap(sent)
        if cap:
            sent["max_output_tokens"] = cap
        if "tools" in sent:
            sent["tools"] = [{"type": "function", "strict": False, **tool["function"]} for tool in sent["tools"]]
        if "reasoning_effort" in sent:
            sent["reasoning"] = {"effort": sent.pop("reasoning_effort"), **sent.get("reasoning", {})}
        if "verbosity" in sent:
            sent["text"] = {"verbosity": sent.pop("verbosity"), **sent.get("text", {})}
        if "response_format" in sent:
            form = sent.pop("response_format")
            sent["text"] = {"format": {"type": form["type"], **form.get("json_schema", {})}, **sent.get("text", {})}
        return sent

    def chunk(self, event: Json) -> Json | None:
        kind = event.get("type")
        if kind == "response.output_text.delta":
            self._has_text = True
            return chunk_of({"content": event["delta"]})
        if kind == "response.output_item.done":
            self._items.append(event["item"])
        elif kind == "error":
            return _failure(event.get("error") or event)
        elif kind in _ENDINGS:
            return self._ending(event["response"])
        elif kind is None:  # it was not streamed
            return self._ending(event)
        return None

    def _ending(self, response: Json) -> Json:
        if response.get("error"):
            return _failure(response["error"])
        delta: Json = {"content": "", "refusal": "", "tool_calls": []}
        for item in response.get("output") or self._items:
            if item["type"] == "function_call":
                delta["tool_calls"].append(call_of(item["name"], item["arguments"]))
            elif item["type"] == "message":
                for part in item["content"]:
                    delta["refusal"] += part.get("refusal", "")
                    delta["content"] += "" if self._has_text else part.get("text", "")
        counts = response.get("usage") or {}
        usage = usage_of(counts.get("input_tokens"), counts.get("output_tokens"), counts.get("input_tokens_details"))
        return chunk_of(delta, _finish_of(response), usage)


def _item_of(message: Json) -> Json:
    if message["role"] == "tool":
        return {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
    if "tool_calls" in message:
        call = message["tool_calls"][0]
        return {"type": "function_call", "call_id": call["id"], **call["function"]}
    return message


def _finish_of(response: Json) -> str:
    if response.get("status") == "completed":
        return "stop"
    reason = (response.get("incomplete_details") or {}).get("reason")
    return "content_filter" if reason == "content_filter" else "length"


def _failure(error: Json) -> Json:
    if error.get("code") in _PASSING_ERRORS:
        return {"error": error}
    return {"error": error | {"type": "invalid_request_error"}}
