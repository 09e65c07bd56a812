"""Where each provider's OpenAI-compatible endpoint is, and what it accepts."""

import os
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from causalweave.errors import InputError

OWN_KEY = "CAUSALWEAVE_API_KEY"
"""The only key ever sent to an address given as `base_url`."""
_LETTER_TOKENS = 16
_STATED_TOKENS = 4096
"""Generous, because a model's thinking counts against it."""


@dataclass(frozen=True)
class Provider:
    base_url: str
    key_variable: str = OWN_KEY
    price_list: str | None = None
    """Its name in genai-prices."""
    cap_field: str = "max_tokens"
    """The request's field for the most tokens to generate."""
    log_probabilities: bool = True
    """False where asking for them is known to be useless."""
    extras: dict[str, Any] = field(default_factory=dict)
    """Further fields for every request."""

    def request(self, messages: list[dict[str, str]], way: str) -> dict[str, Any]:
        """A request whose probabilities are "stated" or "logprobs"."""
        stated = way == "stated"
        return {
            "messages": messages,
            self.cap_field: _STATED_TOKENS if stated else _LETTER_TOKENS,
            **({} if stated else {"logprobs": True, "top_logprobs": 5}),
            **self.extras,
        }


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY", "openai", cap_field="max_completion_tokens"),
    "anthropic": Provider("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "anthropic", log_probabilities=False),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "google", log_probabilities=False
    ),
    "deepseek": Provider(
        "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek", extras={"thinking": {"type": "disabled"}}
    ),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openrouter"),
    "ollama": Provider("http://localhost:11434/v1"),
    "server": Provider(""),
}


def locate(name: str, base_url: str | None) -> Provider:
    """A provider's profile, moved to the user's address if there is one. Its key and its prices do not move with it."""
    provider = PROVIDERS[name]
    if base_url:
        provider = replace(provider, base_url=base_url.strip(), key_variable=OWN_KEY, price_list=None)
    elif name == "openai":
        provider = replace(provider, base_url=os.environ.get("OPENAI_BASE_URL", "").strip() or provider.base_url)
    try:
        address = urlsplit(provider.base_url)
        valid = address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        valid = False
    if not valid or " " in provider.base_url or not provider.base_url.isprintable():
        # The address is not repeated, since it may hold a password.
        setting = "OPENAI_BASE_URL" if name == "openai" and not base_url else "--base-url"
        raise InputError(f"--model {name}:NAME needs an address such as http://localhost:8000/v1 in {setting}.")
    return replace(provider, base_url=provider.base_url.rstrip("/").removesuffix("/chat/completions"))
