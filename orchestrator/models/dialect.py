"""Shape a request for a server, and learn from its refusals what it does not accept."""

import contextlib
import json
import re
from dataclasses import dataclass, field
from typing import Any

from orchestrator.models.api import ChatApi
from orchestrator.models.api_ollama import OllamaApi
from orchestrator.models.base import Request
from orchestrator.models.schemas import is_strict, with_single_types
from orchestrator.models.spec import ModelSpec

_FORMAT_WORDS = re.compile(
    r"response_format|json_schema|json_object|json mode|structured.output|grammar|schema|(output_config|text)\.format"
    r"|output.format"
)
_SYSTEM_WORDS = re.compile(
    r"system\W{0,2}(role|message|prompt|instruction)|'system'|developer instruction|must alternate|only user and"
)
_OPTIONAL = ("stream_options", "temperature", "max_completion_tokens", "max_tokens", "cache_control")
# These know each model's own temperature. Several of their models repeat themselves at 0, or refuse it.
_OWN_TEMPERATURE = ("anthropic", "gemini", "openrouter", "lmstudio")
# Gemini wants its signature back with each call. This is its stand-in for a call that was recorded without one.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


# A server names the part of a schema that it dislikes. One that lacks the feature names only the feature.
_ONE_SCHEMA = re.compile(
    r"invalid (json.)?schema|in context=|schema conversion|does not match pattern|not a valid format|keyword"
    r"|tools\W{1,2}\d|function.name|function_declarations|properties\b|\$ref|\bformat\W+uri"
)


@dataclass(slots=True)
class Dialect:
    refused: set[str] = field(default_factory=set)  # fields and features, whatever the request
    accepted: set[str] = field(default_factory=set)  # features that have worked
    refused_schemas: set[str] = field(default_factory=set)  # as JSON: the schema of a reply, or a list of tools

    def body(self, request: Request, spec: ModelSpec, api: ChatApi) -> dict[str, Any]:
        """As for chat completions, which `api` translates."""
        messages = [{"role": message.role, "content": message.content} for message in request.messages]
        if "system" in self.refused and messages[0]["role"] == "system":
            system, first, *rest = messages
            messages = [{"role": "user", "content": f"{system['content']}\n\n{first['content']}"}, *rest]
        body: dict[str, Any] = {
            "model": spec.name,
            "messages": messages,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if spec.temperature == "auto":
            body["temperature"] = _temperature(request, spec, api)
        if spec.provider == "openrouter" and spec.name.lstrip("~").startswith("anthropic/"):
            body["cache_control"] = {"type": "ephemeral"}  # other makers' models cache without being asked
        if request.tools and self._takes("tools", request.tools):
            body["messages"] = _with_native_calls(messages, _UNSIGNED if spec.provider == "gemini" else {})
            body["tools"] = [
                {
                    "type": "function",
                    "function": {"name": t["name"], "description": t["description"], "parameters": t["schema"]},
                }
                for t in request.tools
            ]
        if spec.max_tokens:
            body["max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"] = spec.max_tokens
        if request.schema and self._takes("json_schema", request.schema):
            schema = request.schema if spec.follows_grammar else with_single_types(request.schema)
            described = {"name": "reply", "strict": is_strict(schema), "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": described}
        elif request.schema and "json_object" not in self.refused:
            body["response_format"] = {"type": "json_object"}
        if "stream" in self.refused:
            del body["stream_options"]
        body = {name: value for name, value in body.items() if name not in self.refused} | set_by_team(spec)
        return {name: value for name, value in body.items() if value is not None}

    def note_success(self, sent: dict[str, Any]) -> None:
        self.accepted.update(sent.keys() & {"tools"})
        if isinstance(form := sent.get("response_format"), dict) and "json_schema" in form:
            self.accepted.add("json_schema")

    def adapt(self, request: Request, spec: ModelSpec, sent: dict[str, Any], complaint: str) -> str | None:
        """Change what the complaint names, and say what changed. None if it names nothing that may change."""
        complaint = complaint.lower()
        sent = {name: value for name, value in sent.items() if name not in set_by_team(spec)}
        named = [name for name in _OPTIONAL if name in sent and name in complaint]
        if named:
            self.refused.update(named)
            return f"does not take {' or '.join(named)}"
        if "tools" in sent and re.search("tool|function|reasoning_content", complaint):
            return self._refuse("tools", request.tools, complaint)
        if "response_format" in sent and _FORMAT_WORDS.search(complaint):
            # By what was sent, so that parallel calls that are refused together step down once.
            return self._refuse(sent["response_format"]["type"], request.schema, complaint)
        if sent["messages"][0]["role"] == "system" and _SYSTEM_WORDS.search(complaint):
            self.refused.add("system")
            return "does not take a system message"
        if (
            "stream" in sent
            and re.search(r"\bstream(ing)?\b", complaint)
            and re.search("support|verif|allow", complaint)
        ):
            self.refused.add("stream")
            return "does not stream"
        return None

    def _takes(self, feature: str, schema: object) -> bool:
        return feature not in self.refused and not (self.refused_schemas and json.dumps(schema) in self.refused_schemas)

    def _refuse(self, feature: str, schema: object, complaint: str) -> str:
        if feature != "json_object" and (feature in self.accepted or _ONE_SCHEMA.search(complaint)):
            self.refused_schemas.add(json.dumps(schema))
            return f"does not take this request's {feature}"
        self.refused.add(feature)
        return f"does not take {feature}"


def set_by_team(spec: ModelSpec) -> dict[str, Any]:
    """The fields that are always sent."""
    return ({} if spec.temperature in ("auto", None) else {"temperature": spec.temperature}) | spec.extra


def _temperature(request: Request, spec: ModelSpec, api: ChatApi) -> float | None:
    if spec.provider in _OWN_TEMPERATURE or isinstance(api, OllamaApi):
        return None
    if spec.provider == "ollama":  # its chat completions take none to mean 1
        return 0.6
    return 0.6 if request.vary else 0


def _with_native_calls(messages: list[dict[str, str]], signature: dict[str, Any]) -> list[dict[str, Any]]:
    """Calls are recorded as JSON text, each followed by its result. A server that takes tools wants its own form."""
    native: list[dict[str, Any]] = []
    for index, message in enumerate(messages):
        native.append(message)
        if message["role"] == "user" and index and messages[index - 1]["content"].startswith('{"tool": '):
            with contextlib.suppress(ValueError, KeyError):
                call, id = json.loads(messages[index - 1]["content"]), f"call{index:05}"  # Mistral wants 9 characters
                function = {"name": call["tool"], "arguments": json.dumps(call["arguments"])}
                native[-2:] = [
                    {
                        "role": "assistant",
                        "content": "",
                        "tool_calls": [{"id": id, "type": "function", "function": function, **signature}],
                    },
                    {"role": "tool", "tool_call_id": id, "content": message["content"]},
                ]
    return native
