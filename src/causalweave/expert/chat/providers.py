"""The profile of each provider of chat models: its address, its key's variable and the request fields it takes."""

import os
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import urlsplit

from causalweave.errors import InputError

OWN_KEY = "CAUSALWEAVE_API_KEY"
"""The only key ever sent to an address given as `base_url`."""
OUTPUT_CAPS = {"logprobs": 16, "stated": 4096}
"""The most tokens in a reply, by mode. The second is generous, because a model's reasoning counts against it."""


@dataclass(frozen=True)
class Provider:
    base_url: str
    """Empty if the user must supply it."""
    key_variable: str = OWN_KEY
    price_list: str | None = None
    """Its name in genai-prices."""
    address_variable: str | None = None
    """An environment variable that overrides the address but keeps the key, as it does for the provider's own SDK."""
    path: str = ""
    """Appended to an address that names only a host."""
    sdk: Literal["openai", "anthropic"] = "openai"
    cap_field: str = "max_tokens"
    """The request's field for the most tokens to generate."""
    log_probabilities: bool = True
    """False if the provider is known to give none."""
    sampling: bool = True
    """False if the provider is known to take no temperature or top-p."""
    extras: dict[str, Any] = field(default_factory=dict)
    """Further fields for every request."""
    routing: dict[str, Any] = field(default_factory=dict)
    """Fields that stop a router from using upstream providers without log-probabilities. Not part of the cache key."""
    timeout: float = 180.0
    """The most seconds for one request."""
    first_pause: float = 0.5
    """Seconds before the first retry, unless the endpoint names a delay. Later pauses double."""

    @property
    def host(self) -> str:
        """The host and port, without any password."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    def request(self, messages: list[dict[str, str]], mode: str) -> dict[str, Any]:
        """The body of a request in this `ProbabilityMode`."""
        return {
            "messages": messages,
            self.cap_field: OUTPUT_CAPS[mode],
            **({} if mode == "stated" else {"logprobs": True, "top_logprobs": 5}),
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
    """A provider's profile, at the user's address if there is one. Its key and its prices do not apply there."""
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
