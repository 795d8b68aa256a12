"""The words that models are sent: the templates in prompts/, or a team's own versions of them."""

import hashlib
import json
import re
import secrets
from collections.abc import Mapping
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from orchestrator.core.events import Message
from orchestrator.core.roles import Role
from orchestrator.errors import TeamError
from orchestrator.models.profile import ModelProfile
from orchestrator.text import clip, fit, one_line

if TYPE_CHECKING:
    from jinja2 import Environment

_TURN = re.compile(r"^--- (user|assistant)$", re.MULTILINE)
# While a template is rendered, its own markers carry a tag that no value can know.
_MARKER = re.compile(r"--- (?=user|assistant|\{)")
_TAG = secrets.token_hex(8)


@cache
def built_in() -> dict[str, str]:
    return _texts_in_prompts("*.j2")


def _texts_in_prompts(pattern: str) -> dict[str, str]:
    root = Path(str(files("orchestrator.prompts")))
    return {path.relative_to(root).as_posix(): path.read_text(encoding="utf-8") for path in root.rglob(pattern)}


@cache
def build_digest() -> str:
    """Differs between any two releases that could word a prompt differently."""
    sources = []
    for package in ("orchestrator", "orchestrator.workers"):
        sources += [path.read_bytes() for path in Path(str(files(package))).rglob("*.py")]
    prompts = json.dumps(built_in() | _texts_in_prompts("profile.yaml"), sort_keys=True)
    return hashlib.sha256(b"".join(sorted(sources)) + prompts.encode()).hexdigest()[:12]


class Templates:
    def __init__(self, overrides: Mapping[str, str] | None = None, profile_name: str = "") -> None:
        self._overrides = dict(overrides or {})
        self._profile_name = profile_name

    def for_profile(self, profile: ModelProfile) -> "Templates":
        """With the profile's own templates in place of the general ones. A team's version comes before both."""
        return Templates(self._overrides, profile.name)

    @cached_property
    def _environment(self) -> "Environment":
        return _environment(tuple(self._overrides.items()), self._profile_name)

    def is_overridden(self, name: str) -> bool:
        return f"{name}.j2" in self._overrides

    def render(self, name: str, /, **values: Any) -> str:
        try:
            text = self._environment.get_template(f"{name}.j2").render(values).strip()
        except Exception as error:
            if not self._overrides:
                raise
            raise TeamError(f"The prompt {name}.j2 cannot be rendered: {error}. Fix the team's template.") from None
        # A line of a value, such as a user's cell, is indented so that it starts no turn.
        return _TURN.sub(r" \g<0>", text).replace(_TAG, "")


@cache
def _environment(overrides: tuple[tuple[str, str], ...], profile_name: str) -> "Environment":
    from jinja2 import DictLoader, StrictUndefined
    from jinja2.sandbox import SandboxedEnvironment

    texts = _seen_by(profile_name, built_in()) | _seen_by(profile_name, dict(overrides))
    texts = {path: _MARKER.sub(f"--- {_TAG}", text) for path, text in texts.items()}
    # Sandboxed, because a shared transcript carries its team's templates and a replay renders them.
    environment = SandboxedEnvironment(
        loader=DictLoader(texts), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"clip": clip, "fit": fit, "one_line": one_line, "json": _json}
    return environment


def _seen_by(profile_name: str, texts: dict[str, str]) -> dict[str, str]:
    folder = f"profiles/{profile_name}/"
    own = {path.removeprefix(folder): text for path, text in texts.items() if path.startswith(folder)}
    return texts | own


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def as_messages(text: str, role: Role | None = None) -> tuple[Message, ...]:
    """A system prompt and any example turns, each under a line `--- user` or `--- assistant`.

    The role's own instructions and examples are added to them.
    """
    role = role or Role()
    system, *turns = _TURN.split(text)
    messages = [Message("system", f"{system.strip()}\n\n{role.instructions}".strip())]
    for sender, body in zip(turns[::2], turns[1::2], strict=True):
        messages.append(Message(cast(Any, sender), body.strip()))
    for example in role.examples:
        reply = example.reply if isinstance(example.reply, str) else _json(example.reply)
        messages += [Message("user", example.user), Message("assistant", reply)]
    return tuple(messages)
