"""One exchange through a provider's SDK, with the key kept to its address and the reply within its limits."""

import importlib
import json
import os
import time
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from causalweave.errors import InputError
from causalweave.expert.backend import Json
from causalweave.expert.chat.failures import Failure
from causalweave.expert.chat.providers import OWN_KEY, Provider

TIMEOUT_SECONDS = 180.0
MOST_REPLY_BYTES = 1_000_000
_SHORTEST_SECRET = 8
"""A shorter key is a placeholder, and blanking it out of a completion could change the answer."""
_UNFINISHED = ("error", "aborted", "insufficient_system_resource")
"""Finish reasons by which OpenRouter and DeepSeek report a failure of their own."""


class _OversizedError(Exception):
    pass


class Client:
    """Threads may share it."""

    def __init__(self, provider: Provider, model: str, key: str) -> None:
        self._provider, self._model, self._key = provider, model, key
        self._sdk = _import(provider.sdk)
        _check_key(key, provider)
        address, native = urlsplit(provider.base_url), provider.sdk == "anthropic"
        # Anthropic's SDK adds the version to the path itself.
        path = address.path.removesuffix("/v1") if native else address.path
        client = (self._sdk.Anthropic if native else self._sdk.OpenAI)(
            base_url=address._replace(path=path, query="", fragment="").geturl(),
            default_query=dict(parse_qsl(address.query)),
            api_key=key or "no-key",
            default_headers=self._headers(),
            # The SDK's own repeats go on after a billing error, and its waits cannot be interrupted.
            max_retries=0,
            timeout=self._sdk.Timeout(TIMEOUT_SECONDS, connect=10),
            # A redirect would take the questions, and any header that holds a key, to an address that nobody chose.
            http_client=self._sdk.DefaultHttpxClient(follow_redirects=False, event_hooks={"response": [_limit]}),
        )
        self._create = (client.messages if native else client.chat.completions).with_raw_response.create
        weakref.finalize(self, client.close)

    def post(self, request: Json) -> Json | Failure:
        """A chat completion, whichever SDK brought it."""
        native = self._provider.sdk == "anthropic"
        fields = to_messages_api(request) if native else self._provider.routed(request)
        named = {name: fields.pop(name) for name in ("messages", "max_tokens") if name in fields}
        try:
            response = self._create(model=self._model, **named, extra_body=fields).http_response
        except self._sdk.APIStatusError as error:
            response = error.response
        except (self._sdk.APIError, _OversizedError, TimeoutError) as error:
            return self._broken_off(error)
        body = self._parse(response.text)
        reply = from_messages_api(body) if native else body
        if response.is_success and _is_completion(reply):
            return _unfinished(reply) or reply
        return Failure.of(response.status_code, body, response.headers)

    def _headers(self) -> dict[str, Any]:
        """Unless told otherwise, an SDK sends what its own environment variables hold to any address."""
        prefix = self._provider.sdk.upper()
        if self._provider.key_variable == f"{prefix}_API_KEY":
            return {}
        custom = [line.partition(":")[0].strip() for line in os.getenv(f"{prefix}_CUSTOM_HEADERS", "").splitlines()]
        private = [name for name in custom if name.lower() not in ("", "authorization")]
        omitted = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *private], self._sdk.omit)
        return omitted | {"Authorization": f"Bearer {self._key or 'no-key'}"}

    def _parse(self, text: str) -> Any:
        text = text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return text

    def _broken_off(self, error: Exception) -> Failure:
        cause = error.__cause__ or error
        if isinstance(cause, _OversizedError):
            return Failure(200, f"over {MOST_REPLY_BYTES:,} bytes", frozenset({"oversized"}))
        # These two are matched by name, since the SDKs' releases differ in their HTTP library.
        if type(cause).__name__ in ("ConnectError", "ConnectTimeout"):
            return Failure(None, str(cause), frozenset({"unsent"}))
        late = isinstance(error, self._sdk.APITimeoutError) or isinstance(cause, TimeoutError)
        return Failure(None, str(cause), frozenset({"timeout"} if late else ()))


def _import(sdk: str) -> ModuleType:
    try:
        return importlib.import_module(sdk)
    except ImportError:
        raise InputError(f"This model needs the {sdk} package. Install it with: pip install {sdk}") from None


def _check_key(key: str, provider: Provider) -> None:
    variable = provider.key_variable
    if not key and variable != OWN_KEY:
        raise InputError(f"No API key for {provider.host}. Set the environment variable {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no API key has. Set it again.")


def _limit(response: Any) -> None:
    """The SDKs read a whole body, an error's too, before they hand it over. They read it through `iter_bytes`."""
    response.iter_bytes = partial(_limited, response.iter_bytes)


def _limited(chunks: Callable[[], Iterator[bytes]]) -> Iterator[bytes]:
    """A busy endpoint may trickle blank lines, so the time-out between two reads is not enough."""
    size, deadline = 0, time.monotonic() + TIMEOUT_SECONDS
    for chunk in chunks():
        if (size := size + len(chunk)) > MOST_REPLY_BYTES:
            raise _OversizedError
        if time.monotonic() > deadline:
            raise TimeoutError("timed out")
        yield chunk


def _is_completion(body: Any) -> bool:
    return isinstance(body, dict) and bool(body.get("choices")) and not body.get("error")


def _unfinished(reply: Json) -> Failure | None:
    choice = reply["choices"][0] if isinstance(reply["choices"], list) else None
    if not isinstance(choice, dict) or not (choice.get("error") or choice.get("finish_reason") in _UNFINISHED):
        return None
    return Failure.of(200, reply | {"error": choice.get("error") or choice["finish_reason"]}, {})


# JOINED: Between Anthropic's Messages API and the chat completions that the rest of the package speaks.

_FINISH_REASONS = {"refusal": "content_filter", "max_tokens": "length", "model_context_window_exceeded": "length"}


def to_messages_api(chat: Json) -> Json:
    """The system line is a field of its own."""
    system = "\n".join(message["content"] for message in chat["messages"] if message["role"] == "system")
    turns = [message for message in chat["messages"] if message["role"] != "system"]
    return chat | {"messages": turns} | ({"system": system} if system else {})


def from_messages_api(body: Any) -> Any:
    """The message whole, with its text added as a choice. Anything but a message comes back as it is."""
    if not isinstance(body, dict) or not isinstance(body.get("content"), list):
        return body
    blocks = (block for block in body["content"] if isinstance(block, dict) and block.get("type") == "text")
    text = "".join(str(block.get("text", "")) for block in blocks)
    finish = _FINISH_REASONS.get(str(body.get("stop_reason")), "stop")
    return body | {"choices": [{"message": {"content": text}, "finish_reason": finish}]}
