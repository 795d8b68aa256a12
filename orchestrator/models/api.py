"""A server's API. Requests are built and replies read as chat completions, which each other API translates."""

from typing import Any

Json = dict[str, Any]


class ChatApi:
    """OpenAI's chat completions. An instance serves one call, so that it can keep what the reply has said so far."""

    def address(self, base_url: str) -> str:
        """Whole, or relative to the base URL."""
        return "/chat/completions"

    def request(self, body: Json) -> Json:
        return body

    def chunk(self, event: Json) -> Json | None:
        """One event of a stream, or a whole reply, as a chunk of a chat completion. None if it says nothing."""
        return event


def chunk_of(delta: Json | None = None, finish: str | None = None, usage: Json | None = None) -> Json:
    return {"choices": [{"delta": delta, "finish_reason": finish}], "usage": usage}


def call_of(name: str | None, arguments: Any) -> Json:
    return {"function": {"name": name, "arguments": arguments}}


def usage_of(prompt: int | None, completion: int | None, details: Json | None = None) -> Json:
    return {"prompt_tokens": prompt, "completion_tokens": completion, "prompt_tokens_details": details}


def take_reply_cap(body: Json) -> int | None:
    """Remove the cap from the body, under either of its names."""
    older, newer = body.pop("max_tokens", None), body.pop("max_completion_tokens", None)
    cap: int | None = newer or older
    return cap


def root_of(base_url: str) -> str:
    """Where a server's own API begins."""
    return base_url.partition("?")[0].rstrip("/").removesuffix("/v1")
