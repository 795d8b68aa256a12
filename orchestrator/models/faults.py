"""Tell from a server's error what to do about it."""

import contextlib
import re
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from orchestrator.models.spec import KEY_VARIABLE, LLAMA_KEY_VARIABLE, LM_STUDIO_KEY_VARIABLE, ModelSpec

_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) is too long|input token count|too many tokens"
    r"|maximum model length|cannot truncate prompt",
    re.I,
)
_WINDOW = re.compile(
    r"(?:n_ctx\W+|(?:context (?:length|size|window)|model length|configured limit)(?: is| of| of only)? \(?"
    r"|\(TPM\): Limit |tokens allowed \(?|(?:tokens|\d) > )(\d{3,})",
    re.I,
)
_RESPONSES = re.compile(r"v1/responses|responses api|not supported in the v1/chat/completions", re.I)
_DELAY = re.compile(r"(?:retry in|retryDelay\W+)\s*([\d.]+)s")  # Gemini puts it in the body
_BAD_KEY = re.compile(r"api.key.(not.valid|invalid|expired)|(invalid|incorrect|a valid).(x-)?api.key", re.I)
_NO_QUOTA = re.compile(
    r"insufficient[ _](quota|balance)|credit balance|specified api usage limits|billing_hard_limit", re.I
)
_HOW_TO_START = {"ollama": " (`ollama serve`)", "lmstudio": " (`lms server start`)"}


@dataclass
class Fault(Exception):
    """A call that went wrong. `status` is None if no HTTP status says how."""

    status: int | None
    cause: str
    body: str = ""
    retry_after: str | None = None
    is_silence: bool = False  # the server may still be at work on it, and would bill for a second request too

    @property
    def text(self) -> str:
        return f"{self.cause} {self.body}"

    @property
    def is_bad_generation(self) -> bool:
        """The server could not parse its own model's output, and may quote it: that says nothing about our request."""
        return bool(re.search(r"pars(e|ing) tool call", self.text))

    @property
    def is_overflow(self) -> bool:
        if self.status == 429:  # more than a minute's allowance, which no waiting will cure
            return "request too large" in self.text.lower()
        if self.is_bad_generation or re.search(r"max_\w*tokens'? is too large", self.text):
            return False
        return self.status == 413 or bool(_OVERFLOW.search(self.text))

    @property
    def is_refusal(self) -> bool:
        """Whether a request of another shape may pass. OpenRouter answers 404 if no provider has a feature."""
        if self.status == 404:
            return "support" in self.text
        return self.status in (400, 422, 500, 501) and not self.is_bad_generation

    @property
    def asks_for_responses(self) -> bool:
        """Whether OpenAI serves this model, or this use of it, only through its Responses API."""
        return self.status in (400, 404) and bool(_RESPONSES.search(self.text))

    @property
    def stated_window(self) -> int | None:
        match = _WINDOW.search(self.text)
        return int(match[1]) if match else None

    @property
    def may_pass(self) -> bool:
        if self.is_silence or _NO_QUOTA.search(self.text) or _BAD_KEY.search(self.text):
            return False
        return self.status is None or self.status in (408, 409, 425, 429) or self.status >= 500

    def wait(self) -> float | None:
        """The seconds that the server asked for, given as a number or as a date."""
        with contextlib.suppress(TypeError, ValueError):
            return max(0.0, float(self.retry_after or (_DELAY.findall(self.text) or [""])[0]))
        with contextlib.suppress(TypeError, ValueError):
            return max(0.0, parsedate_to_datetime(self.retry_after or "").timestamp() - time.time())
        return None

    def advice(self, spec: ModelSpec) -> str:
        if self.is_silence:
            return "The request was not sent again. If the model needs longer, raise its `timeout` in the team file."
        if self.status == 402 or _NO_QUOTA.search(self.text):
            return "The account's quota is used up. Add credit, or choose another --model."
        if self.status in (401, 403) or _BAD_KEY.search(self.text):
            if spec.api_key_env:
                return f"Check the key in {spec.api_key_env}."
            if spec.is_ollama_cloud:
                return "Run `ollama signin`, which its cloud models need."
            if spec.provider == "lmstudio":
                return f"No key was sent. Set {LM_STUDIO_KEY_VARIABLE}, or name a variable in api_key_env."
            advice = f"No key was sent. Name its variable in api_key_env, or with --base-url set {KEY_VARIABLE}."
            if spec.provider == "llamacpp":
                return f"{advice} Without a base URL, set {LLAMA_KEY_VARIABLE}."
            return advice
        if self.status == 404 and spec.provider == "ollama" and "model" in self.text.lower():
            return f"Run `ollama pull {spec.name}`, or name a model that `ollama list` shows."
        if self.status == 404:
            return f"Check the model's name, and that {spec.base_url} is the API's root, which usually ends in /v1."
        if self.status == 429:
            return "The server is limiting requests. Wait, or run fewer at once, then ask again."
        if self.may_pass:
            start = _HOW_TO_START.get(spec.provider, "") if self.status is None else ""
            return f"Check that the server at {spec.base_url} is running{start}, then ask again."
        if named := [name for name in ("temperature", *spec.extra) if name in self.text]:
            return f"Change or remove the model's `{named[0]}` in the team file."
        return "Check the model's settings."
