"""What a call costs: by the team's own `price`, or by the table that ships with genai-prices. Never a guess."""

from orchestrator.core.events import Usage
from orchestrator.models.base import Reply
from orchestrator.models.services import HOSTED
from orchestrator.models.spec import ModelSpec, Price

_ANTHROPIC_WRITE = 1.25  # times the price of input, for all its models


def cost_of_reply(spec: ModelSpec, reply: Reply) -> float | None:
    if spec.provider == "openrouter" and reply.billed is not None and not spec.price:
        return reply.billed  # it depends on which provider served the call
    return cost_of(spec, reply.usage, reply.cache_writes)


def cost_of(spec: ModelSpec, usage: Usage, cache_writes: int = 0) -> float | None:
    """In US dollars."""
    cached = min(usage.cached_tokens, usage.prompt_tokens)
    written = min(cache_writes, usage.prompt_tokens - cached)
    if price := spec.price:
        reading = (usage.prompt_tokens - cached - written) * price.input
        reading += cached * (price.input if price.cached is None else price.cached)
        reading += written * _price_of_writing(spec, price)
        return round((reading + usage.completion_tokens * price.output) / 1e6, 10)
    if not needs_table(spec):
        return None
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.prompt_tokens,
        cache_read_tokens=cached,
        cache_write_tokens=written,
        output_tokens=usage.completion_tokens,
    )
    try:
        if spec.is_loopback:  # a proxy on this machine
            provider = HOSTED[spec.provider].id_in_price_table
            return float(genai_prices.calc_price(tokens, spec.name, provider_id=provider).total_price)
        return float(genai_prices.calc_price(tokens, spec.name, provider_api_url=spec.base_url).total_price)
    except (LookupError, ValueError):
        return None


def needs_table(spec: ModelSpec) -> bool:
    return not (spec.price or is_own(spec)) and (spec.provider in HOSTED or not spec.is_loopback)


def is_own(spec: ModelSpec) -> bool:
    """Whether it runs on the user's own machines, where nobody sends a bill."""
    if spec.is_ollama_cloud:
        return False
    return spec.source != "server" or spec.provider in ("ollama", "llamacpp", "lmstudio")


def _price_of_writing(spec: ModelSpec, price: Price) -> float:
    if price.cache_write is not None:
        return price.cache_write
    return price.input * _ANTHROPIC_WRITE if spec.provider == "anthropic" else price.input
