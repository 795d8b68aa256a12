"""The hosted services that have a name in `--model`, as in anthropic:NAME."""

import os
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Service:
    title: str
    base_url: str
    key_variables: tuple[str, ...]  # the usual one first
    suggested_model: str
    id_in_price_table: str
    address_variable: str | None = None  # where its maker's own library looks for another address

    @property
    def key_variable(self) -> str:
        """The first that is set, or else the usual one."""
        for name in self.key_variables:
            if os.environ.get(name, "").strip():
                return name
        return self.key_variables[0]

    @property
    def address(self) -> str:
        if self.address_variable:
            return os.environ.get(self.address_variable) or self.base_url
        return self.base_url


HOSTED = {
    "anthropic": Service(
        title="Anthropic",
        base_url="https://api.anthropic.com/v1",
        key_variables=("ANTHROPIC_API_KEY",),
        suggested_model="claude-sonnet-5-6",
        id_in_price_table="anthropic",
        address_variable="ANTHROPIC_BASE_URL",
    ),
    "openai": Service(
        title="OpenAI",
        base_url="https://api.openai.com/v1",
        key_variables=("OPENAI_API_KEY",),
        suggested_model="gpt-6.2-sol",
        id_in_price_table="openai",
        address_variable="OPENAI_BASE_URL",
    ),
    "gemini": Service(
        title="Google",
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        suggested_model="gemini-3.8-flash",
        id_in_price_table="google",
    ),
    "openrouter": Service(
        title="OpenRouter",
        base_url="https://openrouter.ai/api/v1",
        key_variables=("OPENROUTER_API_KEY",),
        suggested_model="anthropic/claude-sonnet-5.6",
        id_in_price_table="openrouter",
    ),
}
