"""The profile of each provider of chat models: its address, its key's variable and the request fields it takes."""

import os
import re
from dataclasses import dataclass, field, replace
from ipaddress import ip_address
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
    key_header: str | None = None
    """A header that carries the key, besides `Authorization`."""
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
    no_thinking: dict[str, Any] = field(default_factory=dict)
    """Fields that switch thinking off, which some of its models refuse. Unlike `extras`, not part of the cache key."""
    router: bool = False
    """Whether it passes requests on to upstream providers, which differ in their fields and their prices."""
    concurrency: int = 8
    """Requests at one time, unless the user chooses."""
    timeout: float = 180.0
    """The most seconds for one request."""
    first_pause: float = 0.5
    """Seconds before the first retry, unless the endpoint names a delay. Later pauses double."""

    @property
    def host(self) -> str:
        """The host and port, without any password."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    @property
    def on_this_machine(self) -> bool:
        """Whether the host is a loopback address, or 0.0.0.0, which servers print as their own."""
        name = (urlsplit(self.base_url).hostname or "").rstrip(".")
        try:
            return ip_address(name).is_loopback or ip_address(name).is_unspecified
        except ValueError:
            return name.rpartition(".")[2] == "localhost"

    def request(self, messages: list[dict[str, str]], mode: str) -> dict[str, Any]:
        """The body of a request in this `ProbabilityMode`."""
        return {
            "messages": messages,
            self.cap_field: OUTPUT_CAPS[mode],
            **({} if mode == "stated" else {"logprobs": True, "top_logprobs": 5}),
            **self.extras,
        }

    def routing(self, request: dict[str, Any], ceiling: tuple[float, float] | None) -> dict[str, Any]:
        """Fields that limit a router's choice of upstream. They are not part of the cache key.

        It must give log-probabilities if they are asked for, and charge no more than `ceiling`, in dollars for a
        million tokens in and out.
        """
        wanted: dict[str, Any] = {"require_parameters": True} if "logprobs" in request else {}
        if ceiling:
            wanted["max_price"] = {"prompt": f"{ceiling[0]:f}", "completion": f"{ceiling[1]:f}"}
        return {"provider": wanted} if self.router and wanted else {}


_NEW_CAP = "max_completion_tokens"
_NO_EFFORT = {"reasoning_effort": "none"}
"""OpenAI's reasoning models take log-probabilities, temperature and top-p only with this."""
_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "openai",
        "OPENAI_BASE_URL",
        cap_field=_NEW_CAP,
        no_thinking=_NO_EFFORT,
    ),
    "azure": Provider(
        "",
        "AZURE_OPENAI_API_KEY",
        None,  # A deployment's name does not tell its price.
        "AZURE_OPENAI_ENDPOINT",
        key_header="api-key",
        path="/openai/v1",
        cap_field=_NEW_CAP,
        no_thinking=_NO_EFFORT,
    ),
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
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        "google",
        log_probabilities=False,
        no_thinking=_NO_EFFORT,
    ),
    "deepseek": Provider(
        "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek", extras={"thinking": {"type": "disabled"}}
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        "openrouter",
        no_thinking={"reasoning": {"effort": "none"}},
        router=True,
    ),
    # By default Ollama serves one request at a time, and those in its queue would time out.
    "ollama": Provider("http://localhost:11434/v1", path="/v1", no_thinking=_NO_EFFORT, concurrency=1),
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
    return replace(provider, base_url=_without_route(provider))


def _without_route(provider: Provider) -> str:
    """The address that the SDK adds a route to, from a bare host or from the whole address that a console shows."""
    whole = provider.base_url.rstrip("/")
    address = urlsplit(whole)
    route = "/messages" if provider.sdk == "anthropic" else "/(chat/completions|responses)"
    path = re.sub(rf"{route}/*$", "", address.path)
    if provider.path == "/openai/v1" and path == "/openai":
        # Azure shows its dated API for responses, under which a chat completion would need the deployment's path.
        return address._replace(path=provider.path, query="").geturl()
    if provider.path and not path.strip("/"):
        path = provider.path
    # The address is part of the cache key, so one that needs no change keeps its spelling.
    return whole if path == address.path else address._replace(path=path).geturl()


def _is_address(text: str) -> bool:
    try:
        address = urlsplit(text)
        whole = address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        return False
    return whole and " " not in text and text.isprintable()
