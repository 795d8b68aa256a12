"""What a team file tells one user of a model: the Planner, the critic or a worker."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

DEFAULT_MODEL = "default"


@dataclass(frozen=True)
class Example:
    user: str
    reply: Any = field(metadata={"json_schema_extra": {"type": ["string", "object"]}})


@dataclass(frozen=True, kw_only=True)
class Role:
    model: str = DEFAULT_MODEL
    instructions: str = ""
    examples: tuple[Example, ...] = ()


def role_in(options: Mapping[str, Any]) -> Role:
    """From a worker's options, which stay a mapping because each type of worker has its own."""
    examples = tuple(Example(**example) for example in options.get("examples", ()))
    return Role(instructions=options.get("instructions", ""), examples=examples)
