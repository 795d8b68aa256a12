"""Ollama's own API. Its OpenAI-compatible one cannot set the window, and overrides a model's own temperature."""

import json
import re
from dataclasses import dataclass
from typing import Any

from orchestrator.models.api import ChatApi, Json, chunk_of, root_of, take_reply_cap, usage_of
from orchestrator.models.spec import ModelSpec

WINDOW = 16_384  # tokens: room for a prompt, some history and reasoning, in a few gigabytes at most

_OPTIONS = ("temperature", "top_p", "seed", "stop", "frequency_penalty", "presence_penalty")
_OWN_WINDOW = re.compile(r"^num_ctx\s+(\d+)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Setup:
    window: int
    is_remote: bool  # in Ollama's cloud, where a model always has its whole window


def setup_for(spec: ModelSpec, shown: Json, loaded: int | None) -> Setup:
    """From the answer of /api/show, and the window that the model is loaded with, if it is."""
    facts = shown.get("model_info") or {}
    most = facts.get(f"{facts.get('general.architecture')}.context_length")
    if spec.is_ollama_cloud or shown.get("remote_host"):
        return Setup(int(most or spec.context), is_remote=True)
    own = _OWN_WINDOW.search(shown.get("parameters") or "")
    if not spec.is_context_assumed:
        wanted = spec.context
    elif own:
        wanted = int(own[1])
    else:
        wanted = max(WINDOW, loaded or 0)  # another size would have it loaded again
    return Setup(min(wanted, int(most or wanted)), is_remote=False)


class OllamaApi(ChatApi):
    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    def address(self, base_url: str) -> str:
        return f"{root_of(base_url)}/api/chat"

    def request(self, body: Json) -> Json:
        sent: Json = {"stream": False, "truncate": False, **body}
        sent.pop("stream_options", None)
        sent["messages"] = _with_own_calls(body["messages"])
        options = {name: sent.pop(name) for name in _OPTIONS if name in sent}
        if not self._setup.is_remote:
            options["num_ctx"] = self._setup.window
        cap = take_reply_cap(sent)
        if cap:
            options["num_predict"] = cap
        sent["options"] = options | sent.get("options", {})
        if "reasoning_effort" in sent:
            effort = sent.pop("reasoning_effort")
            sent["think"] = False if effort == "none" else effort
        if "response_format" in sent:
            sent["format"] = sent.pop("response_format").get("json_schema", {}).get("schema", "json")
        return sent

    def chunk(self, event: Json) -> Json | None:
        if event.get("error"):
            return event
        message = event.get("message") or {}
        delta = message | {"reasoning": message.get("thinking")}
        if not event.get("done"):
            return chunk_of(delta)
        usage = usage_of(event.get("prompt_eval_count"), event.get("eval_count"))
        return chunk_of(delta, event.get("done_reason") or "stop", usage)


def _with_own_calls(messages: list[Json]) -> list[Json]:
    """A call's arguments are an object, and its result names the tool."""
    own: list[Json] = []
    for message in messages:
        if "tool_calls" in message:
            function = message["tool_calls"][0]["function"]
            arguments: Any = json.loads(function["arguments"])
            if not isinstance(arguments, dict):
                arguments = {"arguments": arguments}
            own.append(message | {"tool_calls": [{"function": function | {"arguments": arguments}}]})
        elif message["role"] == "tool":
            name = own[-1]["tool_calls"][0]["function"]["name"]
            own.append({"role": "tool", "tool_name": name, "content": message["content"]})
        else:
            own.append(message)
    return own
