"""The JSON Schema of a team file. Each worker type adds its own options."""

from dataclasses import fields
from typing import Any

from orchestrator.core.events import Limits
from orchestrator.engine.worker import Worker

_TEXT = {"type": "string"}
_SECONDS = {"type": "number", "exclusiveMinimum": 0}
_COUNT = {"type": "integer", "minimum": 1}


def _keys(properties: dict[str, Any], *required: str) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


_MODEL = _keys(
    {
        "model": _TEXT,
        "base_url": _TEXT,
        "api_key_env": _TEXT,
        "profile": {"enum": ["full", "compact"]},
        "context": {"type": "integer", "minimum": 1024},
        "max_tokens": _COUNT,
        "timeout": _SECONDS,
    },
    "model",
) | {"type": ["object", "string"]}

_EXAMPLE = _keys({"user": _TEXT, "reply": {"type": ["string", "object"]}}, "user", "reply")
_ROLE = {"model": _TEXT, "instructions": _TEXT, "examples": {"type": "array", "items": _EXAMPLE}}

TEAM = _keys(
    {
        "models": {"type": "object", "additionalProperties": _MODEL},
        "planner": _keys(_ROLE | {"review": {"enum": ["always", "auto"]}}),
        "embeddings": _MODEL,
        "critic": _keys(_ROLE),
        "skills": _keys({"folder": _TEXT, "save_score": {"type": "integer", "minimum": 1, "maximum": 10}}),
        "user_code": {"enum": ["refuse", "allow"]},
        "default_agent": _TEXT,
        "workers": {
            "type": "object",
            "minProperties": 1,
            "additionalProperties": {"type": "object", "properties": {"type": _TEXT}, "required": ["type"]},
        },
        "limits": _keys({limit.name: _COUNT for limit in fields(Limits)} | {"seconds": _SECONDS}),
        "prompts": _TEXT,
    },
    "workers",
)


def of_worker(kind: type[Worker]) -> dict[str, Any]:
    common = _ROLE | {"type": _TEXT, "description": _TEXT, "timeout": _SECONDS, "approve": {"type": "boolean"}}
    return _keys(common | kind.options_schema, *kind.required_options)
