"""What the rest of the program knows about a model."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from orchestrator.core.events import Message, Notice, Progress, Token, Usage
from orchestrator.models.spec import ModelSpec
from orchestrator.text import estimate_tokens

Report = Callable[[Notice | Progress], None]

_END_OF_THOUGHT = re.compile(r"(?:^|(?<=```))[ \t]*</think>|</think>(?=[ \t]*(?:\r?$|```))", re.MULTILINE)
_END_TOKENS = re.compile(r"(<\|(im_end|eot_id|endoftext|end)\|>|<end_of_turn>)\s*\Z")


@dataclass(frozen=True, slots=True)
class Request:
    messages: tuple[Message, ...]
    schema: dict[str, Any] | None = None
    # Hints, which only llama.cpp follows:
    static: int = 0  # how many leading messages are the same in every session, and so worth caching on disk
    opening: str = ""  # the reply starts with this
    closing: str = ""  # the reply ends at the first of these after the opening
    grammar: str = ""  # GBNF, in place of the schema
    next_grammar: Callable[[str], str] | None = None  # from the reply so far, what follows it, if anything. It blocks.
    bias: tuple[tuple[str, float], ...] = ()  # words, each with what is added to its logit
    wants_odds: bool = False  # a short reply, with the probability of each token
    tools: tuple[dict[str, Any], ...] = ()  # to offer natively, each with its name, description and schema
    vary: bool = False  # the likeliest reply has already failed, so sample another

    @property
    def tools_text(self) -> str:
        return json.dumps(self.tools, ensure_ascii=False, separators=(",", ":")) if self.tools else ""

    @property
    def size(self) -> int:
        """In tokens, estimated on the high side. Tokenizers join JSON's signs, which the estimate counts one by one."""
        return size_of(self.messages) + estimate_tokens(self.tools_text) * 2 // 3


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    complete: bool  # False if it was cut off
    usage: Usage
    tokens: tuple[Token, ...] = ()
    cache_writes: int = 0  # those of the prompt's tokens that were written to the server's cache
    billed: float | None = None  # US dollars, if the server says


class Model(Protocol):
    spec: ModelSpec

    async def prepare(self, report: Report) -> None:
        """Do whatever slow work comes before the first call."""

    async def window(self) -> int | None:
        """The tokens that it has room for just now, if it can be asked."""

    async def complete(self, request: Request, stream: Callable[[str], None], report: Report) -> Reply:
        """`stream` is given the text so far. Raises ModelError."""

    async def close(self) -> None: ...


def size_of(messages: Iterable[Message]) -> int:
    """In tokens, estimated on the high side."""
    return sum(estimate_tokens(message.content) + 5 for message in messages)


def without_thinking(text: str) -> str:
    """A reply without the reasoning that some models put first, or the end-of-turn token that some servers leave."""
    if text.lstrip().startswith("<think>"):
        text = text.partition("</think>")[2]
    # The chat template may have supplied the opening tag. A closing one inside a block of code is that code's own.
    elif ends := [end for end in _END_OF_THOUGHT.finditer(text) if text.count("```", end.end()) % 2 == 0]:
        text = text[ends[-1].end() :]
    return _END_TOKENS.sub("", text).strip()
