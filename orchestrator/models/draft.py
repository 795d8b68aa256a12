"""A reply as it arrives from a server, chunk by chunk."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from orchestrator.core.events import Token, Usage
from orchestrator.models.base import Reply, Request
from orchestrator.models.faults import Fault
from orchestrator.models.odds import token_in
from orchestrator.text import estimate_tokens, one_line

LONGEST_REPLY = 2_000_000  # characters, reasoning included

_CUT_OFF = ("", "length", "max_tokens", "error", "abort", "insufficient_system_resource", "other", "language")
_BAD_CALL = ("function_call_filter", "malformed_function_call", "unexpected_tool_call")
_FILTERED = ("content_filter", "recitation", "safety", "blocklist", "prohibited_content", "spii")
_LOOP, _LONGEST_PERIOD = 20_000, 4000  # characters that must be one passage over and over, and that passage's
# On reversed text. A small model that has written the same thing four times goes on until its cap, a minute later.
_SHORT_LOOP = re.compile(r"(.{20,240}?)\1{3}", re.DOTALL)


def fault_in(error: object) -> Fault:
    """An error that came in the body of a reply, after the status 200."""
    details = error if isinstance(error, dict) else {}
    code = str(details.get("code") or details.get("status"))
    status = int(code) if len(code) == 3 and code.isdecimal() else None
    if status is None and details.get("type") == "invalid_request_error":
        status = 400
    return Fault(status, message_in(error), str(error))


def _loops(text: str) -> bool:
    tail = text[-_LOOP:]
    period = len(tail) - _LONGEST_PERIOD - tail.rfind(tail[-_LONGEST_PERIOD:], 0, -1)
    return len(tail) == _LOOP and period <= _LONGEST_PERIOD and tail[period:] == tail[:-period]


def _parsed(arguments: str) -> Any:
    try:
        return json.loads(arguments or "{}")
    except ValueError:
        return arguments  # for the tool's schema to refuse


def message_in(error: object) -> str:
    if isinstance(error, list) and error:
        return message_in(error[0])
    if isinstance(error, dict):
        return message_in(error.get("message") or error.get("error") or error.get("detail"))
    return str(error or "")


@dataclass(slots=True)
class Draft:
    """Servers leave out any part of a chunk, so nothing is taken for granted."""

    content: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: list[dict[str, str]] = field(default_factory=list)
    tokens: list[Token] = field(default_factory=list)
    length: int = 0
    finish: str | None = None
    refusal: str = ""
    checked: int = 0  # the length at which it was last looked at for a loop
    usage: dict[str, Any] = field(default_factory=dict)

    def add(self, chunk: Any) -> None:
        if chunk is None:
            return
        if error := chunk.get("error"):
            raise fault_in(error)
        self.usage = chunk.get("usage") or self.usage
        for choice in (chunk.get("choices") or [])[:1]:
            delta = choice.get("delta") or choice.get("message") or {}
            content = delta.get("content") or ""
            self.refusal += delta.get("refusal") or ""
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            thought = delta.get("reasoning_content") or delta.get("reasoning") or ""
            self.content += [content] if content else []
            self.reasoning += [thought] if thought else []
            self.length += len(content) + len(thought)
            for part in delta.get("tool_calls") or ():
                self._add_call(part.get("index"), part.get("function") or {})
            for entry in (choice.get("logprobs") or {}).get("content") or ():
                self.tokens.append(token_in(entry))
            self.finish = choice.get("finish_reason") or self.finish

    def runs_away(self, *, is_short: bool) -> bool:
        """`is_short` says that it was meant to be a few lines."""
        if self.length - self.checked < (16 if is_short else _LONGEST_PERIOD):
            return False
        self.checked, text = self.length, "".join(self.content)
        if is_short and _SHORT_LOOP.match(text[:-1000:-1]):
            return True
        arguments = self.calls[-1]["arguments"] if self.calls else ""
        return self.length > LONGEST_REPLY or any(map(_loops, (text, "".join(self.reasoning), arguments)))

    @property
    def withheld(self) -> str:
        """Why there is no answer, if asking again would not help."""
        if self._ending in _FILTERED:
            detail = one_line(str(self.finish).removeprefix("content_filter").strip(": "), 60)
            return "was stopped by the server's content filter" + (f" ({detail})" if detail else "")
        if self.refusal or self.finish == "refusal":
            return f"gave a refusal: {one_line(self.refusal, 300).rstrip('.') or 'no reason was given'}"
        return ""

    @property
    def _ending(self) -> str:
        """Gemini adds its own reason after a colon, as in "content_filter: RECITATION"."""
        return str(self.finish or "").partition(":")[0].strip().lower()

    def _add_call(self, index: int | None, function: dict[str, Any]) -> None:
        """A name starts a call. Some servers give every call the same index, or none."""
        if function.get("name") or not self.calls:
            self.calls.append({"tool": function.get("name") or "", "arguments": ""})
        arguments = function.get("arguments") or ""
        call = self.calls[index if not function.get("name") and index and index < len(self.calls) else -1]
        call["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)
        self.length += len(str(arguments))

    def reply(self, request: Request) -> Reply:
        text, reasoning = "".join(self.content), "".join(self.reasoning)
        counts = self.usage
        details = counts.get("prompt_tokens_details") or {}
        usage = Usage(
            calls=1,
            prompt_tokens=int(counts.get("prompt_tokens") or request.size),
            cached_tokens=int(details.get("cached_tokens") or counts.get("prompt_cache_hit_tokens") or 0),
            completion_tokens=_tokens_written(counts) or estimate_tokens(text + reasoning),
        )
        if self.calls:
            text = json.dumps({"calls": [call | {"arguments": _parsed(call["arguments"])} for call in self.calls]})
        if request.schema and not text.strip():
            text = reasoning  # some servers file a constrained reply there; free reasoning is never an answer
        tokens = tuple(self.tokens) if request.wants_odds else ()
        is_whole = self._ending not in (*_CUT_OFF, *_BAD_CALL)
        return Reply(text, is_whole, usage, tokens, int(details.get("cache_write_tokens") or 0), _billed(counts))


def _tokens_written(counts: dict[str, Any]) -> int:
    """Thinking included. Gemini bills for it, but counts it only in the total."""
    written = int(counts.get("completion_tokens") or 0)
    thought = int((counts.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0)
    if thought > written:  # so it cannot be a part of them
        written += thought
    if counts.get("prompt_tokens") and counts.get("total_tokens"):
        return max(written, int(counts["total_tokens"]) - int(counts["prompt_tokens"]))
    return written


def _billed(counts: dict[str, Any]) -> float | None:
    """As OpenRouter gives it. With the user's own key for a provider, that provider's bill comes on top."""
    if not isinstance(counts.get("cost"), int | float):
        return None
    upstream = (counts.get("cost_details") or {}).get("upstream_inference_cost") if counts.get("is_byok") else 0
    return float(counts["cost"] + (upstream or 0))
