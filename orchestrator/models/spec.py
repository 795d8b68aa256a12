"""Read a model's name, from `--model` or a team file. Nothing here opens a connection."""

import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from orchestrator.errors import UsageError
from orchestrator.models import profile as profiles
from orchestrator.models.services import HOSTED

EMBEDDED = "HuggingFaceTB/SmolLM3-3B"
ALTERNATIVES = (
    "ollama:NAME, anthropic:NAME, openai:NAME, gemini:NAME, openrouter:NAME, lmstudio:NAME, llamacpp:NAME, "
    "FILE.gguf, hf:REPO[:QUANT], or NAME with --base-url URL"
)
SCRIPTED = "scripted"
KEY_VARIABLE = "ORCHESTRATOR_API_KEY"
LLAMA_KEY_VARIABLE = "LLAMA_API_KEY"  # llama-server reads its own key there
LM_STUDIO_KEY_VARIABLE = "LM_API_TOKEN"
_OLLAMA_CLOUD = "ollama.com"
_HOSTED_WINDOW = 128_000  # tokens
_OLLAMA_PORT, _LLAMA_PORT, _LM_STUDIO_PORT = 11434, 8080, 1234
_OWN_FIELDS = frozenset({"model", "messages", "stream", "tools"})

if TYPE_CHECKING:
    ProfileName = str
else:
    ProfileName = Literal[profiles.NAMES]  # so that a team file is checked against the folders that exist


@dataclass(frozen=True, slots=True)
class Price:
    """US dollars for a million tokens."""

    input: float = field(metadata={"ge": 0})
    output: float = field(metadata={"ge": 0})
    cached: float | None = field(default=None, metadata={"ge": 0})  # None: as `input`
    cache_write: float | None = field(default=None, metadata={"ge": 0})


@dataclass(frozen=True, slots=True)
class ModelEntry:
    """A model as a team file or `--model` gives it. None leaves a setting to the kind of model."""

    model: str
    base_url: str | None = None
    api_key_env: str | None = None
    profile: ProfileName | None = None
    context: int | None = field(default=None, metadata={"ge": 1024})
    max_tokens: int | None = field(default=None, metadata={"ge": 1})
    timeout: float | None = field(default=None, metadata={"gt": 0})
    temperature: float | Literal["auto"] | None = "auto"  # None sends no temperature at all
    extra: dict[str, Any] | None = None
    price: Price | None = None


@dataclass(frozen=True, slots=True)
class ModelSpec:
    source: Literal["hub", "file", "server", "script"]
    name: str
    base_url: str = ""
    api_key_env: str | None = None
    profile: ProfileName = "full"
    context: int = 32_768
    max_tokens: int | None = None
    timeout: float = 180  # seconds of silence before a call counts as stalled
    temperature: float | Literal["auto"] | None = "auto"
    extra: dict[str, Any] = field(default_factory=dict, hash=False)  # further fields of each request
    price: Price | None = None
    provider: Literal["", "openai", "anthropic", "gemini", "openrouter", "ollama", "llamacpp", "lmstudio"] = ""
    is_context_assumed: bool = False  # so the server's own figure replaces it
    is_waited_for: bool = False  # silence before a reply is taken for reasoning or a queue, and not for a stall

    @property
    def is_loopback(self) -> bool:
        return urlsplit(self.base_url).hostname in ("127.0.0.1", "localhost", "::1")

    @property
    def is_ollama_cloud(self) -> bool:
        """Such a model runs at ollama.com, even if it is asked for through this machine's Ollama."""
        if self.provider != "ollama":
            return False
        tag = self.name.lower().partition(":")[2]
        return tag == "cloud" or tag.endswith("-cloud") or urlsplit(self.base_url).hostname == _OLLAMA_CLOUD

    @property
    def follows_grammar(self) -> bool:
        """Only llama.cpp is sure to obey a grammar."""
        return self.source in ("hub", "file") or self.provider == "llamacpp"

    @property
    def model_profile(self) -> profiles.ModelProfile:
        return profiles.load(self.profile, follows_grammar=self.follows_grammar)

    @property
    def label(self) -> str:
        if self.is_ollama_cloud:
            return f"{self.name} at {_OLLAMA_CLOUD}"
        if self.source == "server":
            return f"{self.name} at {urlsplit(self.base_url).netloc}"
        if self.source == "script":
            return "scripted replies"
        where = "embedded" if is_embedded(self.name) else "local"
        return f"{Path(self.name).name} ({where}, on this machine)"


def is_embedded(name: str) -> bool:
    """Whether it is the default model or a size of SmolLM2, which we convert ourselves."""
    return name == EMBEDDED or name.startswith("HuggingFaceTB/SmolLM2-")


def parse(entry: ModelEntry, folder: Path, embedded: str = EMBEDDED) -> ModelSpec:
    """A relative file is looked for in `folder`."""
    options = {key: value for key, value in asdict(entry).items() if value is not None}
    options |= {"temperature": entry.temperature, "price": entry.price}
    name, base_url = options.pop("model"), options.pop("base_url", None)
    if ours := sorted(_OWN_FIELDS.intersection(entry.extra or ())):
        raise UsageError(f"`extra` cannot set {ours[0]}, which Orchestrator fills in. Remove it.")
    provider, _, rest = name.partition(":")

    if provider == "ollama" and rest:
        return _on_ollama(rest, base_url, options)
    if provider == "lmstudio" and rest:
        return _on_lm_studio(rest, base_url, options)
    if provider == "llamacpp" and rest:
        return _on_llama_server(rest, base_url, options)
    if provider in HOSTED and rest:
        service = HOSTED[provider]
        return _hosted(provider, rest, base_url or service.address, {"api_key_env": service.key_variable} | options)
    if base_url:
        return _served(name, base_url, options)

    if name == SCRIPTED:
        return ModelSpec("script", name, **options)

    options = {"context": 8192} | options
    if name == "embedded" or (provider == "hf" and "/" in rest):
        name = rest or embedded
        if is_embedded(name):
            options.setdefault("profile", "compact")
        return ModelSpec("hub", name, **options)
    if name.lower().endswith(".gguf"):
        return ModelSpec("file", str((folder / Path(os.path.expanduser(name))).resolve()), **options)
    raise UsageError(f"It is not clear where the model {name!r} runs. Use embedded, {ALTERNATIVES}.")


def check_available(spec: ModelSpec) -> None:
    if spec.source == "file" and not Path(spec.name).is_file():
        raise UsageError(f"The model file {spec.name} does not exist. Check its path.")
    if spec.api_key_env and not (key := os.environ.get(spec.api_key_env, "").strip()):
        raise UsageError(f"The model {spec.name} needs a key. Set the environment variable {spec.api_key_env}.")
    if spec.api_key_env and not (key.isascii() and key.isprintable()):
        raise UsageError(f"{spec.api_key_env} holds characters that no key has. Copy the key again.")


def _with_own_window(provider: str, options: dict[str, Any]) -> dict[str, Any]:
    return {"provider": provider, "is_context_assumed": "context" not in options} | options


def _hosted(provider: str, name: str, base_url: str, options: dict[str, Any]) -> ModelSpec:
    spec = _served(name, base_url, {"provider": provider, "context": _HOSTED_WINDOW} | options)
    address = urlsplit(base_url)
    if provider == "anthropic":  # its own library takes the address without the version
        path = address.path.rstrip("/").removesuffix("/v1") + "/v1"
        return replace(spec, base_url=address._replace(path=path).geturl())
    return spec


def _on_ollama(name: str, base_url: str | None, options: dict[str, Any]) -> ModelSpec:
    base_url = base_url or _address_in("OLLAMA_HOST", _OLLAMA_PORT)
    spec = _served(name, base_url, _with_own_window("ollama", options))
    if urlsplit(base_url).hostname == _OLLAMA_CLOUD:
        spec = replace(spec, api_key_env=spec.api_key_env or "OLLAMA_API_KEY")
    if spec.is_context_assumed:
        return replace(spec, context=_HOSTED_WINDOW if spec.is_ollama_cloud else 4096)
    return spec


def _on_lm_studio(name: str, base_url: str | None, options: dict[str, Any]) -> ModelSpec:
    if os.environ.get(LM_STUDIO_KEY_VARIABLE):
        options = {"api_key_env": LM_STUDIO_KEY_VARIABLE} | options
    return _served(name, base_url or f"http://127.0.0.1:{_LM_STUDIO_PORT}/v1", _with_own_window("lmstudio", options))


def _on_llama_server(name: str, base_url: str | None, options: dict[str, Any]) -> ModelSpec:
    defaults: dict[str, Any] = {"context": 8192, "timeout": 900}  # on a CPU it is silent while it reads a prompt
    if not base_url and os.environ.get(LLAMA_KEY_VARIABLE):
        defaults["api_key_env"] = LLAMA_KEY_VARIABLE
    if name == "embedded" or "smollm" in name.lower():
        defaults["profile"] = "compact"
    base_url = base_url or _address_in("LLAMA_HOST", _LLAMA_PORT)
    spec = _served(name, base_url, defaults | _with_own_window("llamacpp", options))
    if not spec.model_profile.needs_grammar:
        return spec
    # Such a model needs a cap, which leaves no room for reasoning.
    most = spec.max_tokens or spec.model_profile.local_reply.within(spec.context)
    return replace(spec, max_tokens=most, extra={"chat_template_kwargs": {"enable_thinking": False}} | spec.extra)


def _address_in(variable: str, usual_port: int) -> str:
    """A base URL, by Ollama's rules for OLLAMA_HOST. That is also what its server binds, so it may be 0.0.0.0."""
    given = os.environ.get(variable, "").strip().strip("\"'")
    scheme, has_scheme, rest = given.rpartition("://")
    place, _, path = rest.partition("/")
    host, _, port = place.rpartition(":")
    if ":" not in place or (":" in host and not host.endswith("]")):  # no port, as in a bare IPv6 address
        host, port = place, ""
    host = host.strip("[]")
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    if not (port.isdecimal() and int(port) <= 65535):
        port = {"http": "80", "https": "443"}.get(scheme, str(usual_port))
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return f"{scheme if has_scheme else 'http'}://{address}/{path}".rstrip("/") + "/v1"


def _served(name: str, base_url: str, options: dict[str, Any]) -> ModelSpec:
    try:
        address = urlsplit(base_url)
        valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        valid = False
    if valid and address.password:
        raise UsageError("A base URL is recorded, so it must not hold a password. Name a variable in api_key_env.")
    if not valid:
        raise UsageError(f"{base_url!r} is not a base URL. Write it like http://127.0.0.1:8080/v1.")
    if "provider" not in options:
        for provider, service in HOSTED.items():
            if address.hostname == urlsplit(service.base_url).hostname:
                return _hosted(provider, name, base_url, options)
        if address.port == _OLLAMA_PORT:
            options = _with_own_window("ollama", options)
        elif address.port == _LM_STUDIO_PORT:
            options = _with_own_window("lmstudio", options)
    spec = ModelSpec("server", name, base_url, **options)
    if spec.provider:
        return replace(spec, is_waited_for=spec.provider != "llamacpp")
    return replace(spec, is_waited_for="timeout" not in options)  # or the team has said what a stall is there
