"""What a call costs: by the team's own `price`, or by the table that ships with genai-prices. Never a guess."""

from orchestrator.core.events import Usage
from orchestrator.models.spec import ModelSpec


def cost_of(spec: ModelSpec, usage: Usage) -> float | None:
    """In US dollars."""
    cached = min(usage.cached_tokens, usage.prompt_tokens)
    if price := spec.price:
        reading = (usage.prompt_tokens - cached) * price.input
        reading += cached * (price.input if price.cached is None else price.cached)
        return round((reading + usage.completion_tokens * price.output) / 1e6, 10)
    if not needs_table(spec):
        return None
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.prompt_tokens, cache_read_tokens=cached, output_tokens=usage.completion_tokens
    )
    try:
        if spec.provider == "openai" and spec.is_loopback:  # a proxy on this machine
            return float(genai_prices.calc_price(tokens, spec.name, provider_id="openai").total_price)
        return float(genai_prices.calc_price(tokens, spec.name, provider_api_url=spec.base_url).total_price)
    except (LookupError, ValueError):
        return None


def needs_table(spec: ModelSpec) -> bool:
    return not (spec.price or is_own(spec)) and (spec.provider == "openai" or not spec.is_loopback)


def is_own(spec: ModelSpec) -> bool:
    """Whether it runs on the user's own machines, where nobody sends a bill."""
    return spec.source != "server" or spec.provider in ("ollama", "llamacpp")
