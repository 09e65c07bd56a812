"""Where each provider's endpoint is, and what it accepts."""

import os
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import urlsplit

from causalweave.errors import InputError

OWN_KEY = "CAUSALWEAVE_API_KEY"
"""The only key ever sent to an address given as `base_url`."""
OUTPUT_CAPS = {"logprobs": 16, "stated": 4096}
"""In tokens. The second is generous, because a model's thinking counts against it."""


@dataclass(frozen=True)
class Provider:
    base_url: str
    """Empty where only the user knows it."""
    key_variable: str = OWN_KEY
    price_list: str | None = None
    """Its name in genai-prices."""
    address_variable: str | None = None
    """Moves the provider, key and all, as it does for the provider's own SDK."""
    path: str = ""
    """Completes an address that names only a host."""
    sdk: Literal["openai", "anthropic"] = "openai"
    cap_field: str = "max_tokens"
    """The request's field for the most tokens to generate."""
    log_probabilities: bool = True
    """False where asking for them is known to be useless."""
    sampling: bool = True
    """Whether a temperature and top-p are worth trying."""
    extras: dict[str, Any] = field(default_factory=dict)
    """Further fields for every request."""
    routing: dict[str, Any] = field(default_factory=dict)
    """Fields that keep a request for log-probabilities from upstreams that have none. No part of the cache's key."""

    @property
    def host(self) -> str:
        """Without any password."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    def request(self, messages: list[dict[str, str]], way: str) -> dict[str, Any]:
        """A request whose probabilities are "stated" or "logprobs"."""
        return {
            "messages": messages,
            self.cap_field: OUTPUT_CAPS[way],
            **({} if way == "stated" else {"logprobs": True, "top_logprobs": 5}),
            **self.extras,
        }

    def routed(self, request: dict[str, Any]) -> dict[str, Any]:
        return request | (self.routing if "logprobs" in request else {})


_NEW_CAP = "max_completion_tokens"
_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY", "openai", "OPENAI_BASE_URL", cap_field=_NEW_CAP),
    # A deployment's name does not tell its price.
    "azure": Provider("", "AZURE_OPENAI_API_KEY", None, "AZURE_OPENAI_ENDPOINT", "/openai/v1", cap_field=_NEW_CAP),
    "anthropic": Provider(
        "https://api.anthropic.com/v1",
        "ANTHROPIC_API_KEY",
        "anthropic",
        "ANTHROPIC_BASE_URL",
        sdk="anthropic",
        log_probabilities=False,
        sampling=False,
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "google", log_probabilities=False
    ),
    "deepseek": Provider(
        "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek", extras={"thinking": {"type": "disabled"}}
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        "openrouter",
        routing={"provider": {"require_parameters": True}},
    ),
    "ollama": Provider("http://localhost:11434/v1", path="/v1"),
    "vllm": Provider("", path="/v1", extras=_NO_THINKING),
    "llama-server": Provider("", path="/v1", extras=_NO_THINKING),
    "server": Provider(""),
}


def locate(name: str, base_url: str | None) -> Provider:
    """A provider's profile, moved to the user's address if there is one. Its key and its prices do not move with it."""
    provider = PROVIDERS[name]
    setting = "--base-url" if base_url else provider.address_variable or "--base-url"
    if base_url:
        provider = replace(provider, base_url=base_url.strip(), key_variable=OWN_KEY, price_list=None)
    elif provider.address_variable:
        provider = replace(provider, base_url=os.environ.get(setting, "").strip() or provider.base_url)
    if not _is_address(provider.base_url):
        # The address is not repeated, since it may hold a password.
        example = "https://RESOURCE.openai.azure.com" if name == "azure" else "http://localhost:8000/v1"
        raise InputError(f"--model {name}:NAME needs an address such as {example} in {setting}.")
    route = "/messages" if provider.sdk == "anthropic" else "/chat/completions"
    whole = provider.base_url.rstrip("/").removesuffix(route)
    if provider.path and not (address := urlsplit(whole)).path.strip("/"):
        whole = address._replace(path=provider.path).geturl()
    return replace(provider, base_url=whole)


def _is_address(text: str) -> bool:
    try:
        address = urlsplit(text)
        whole = address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        return False
    return whole and " " not in text and text.isprintable()
