"""Sends one request through a provider's SDK, and returns a completion or an interpreted `Failure`.

The key goes only to its own address, and a reply's size is limited. The rest of the package speaks OpenAI's chat
completions, so Anthropic's Messages API is translated here.
"""

import importlib
import json
import os
import ssl
import time
import weakref
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from causalweave.errors import InputError
from causalweave.expert.backend import Json
from causalweave.expert.chat.failure import Failure
from causalweave.expert.chat.providers import OWN_KEY, Provider

MOST_REPLY_BYTES = 1_000_000
_SHORTEST_SECRET = 8
"""A shorter key is a placeholder, and redacting it from a completion could change the answer."""
_UNFINISHED = ("error", "aborted", "insufficient_system_resource")
"""Finish reasons by which OpenRouter and DeepSeek report a failure of their own."""
_FINISH_REASONS = {"refusal": "content_filter", "max_tokens": "length", "model_context_window_exceeded": "length"}
"""Anthropic's stop reasons in OpenAI's terms."""


class _OversizedError(Exception):
    pass


class Client:
    """A connection to one model, which threads may share."""

    def __init__(self, provider: Provider, model: str, key: str) -> None:
        self._provider, self._model, self._key = provider, model, key
        try:
            self._sdk = importlib.import_module(sdk := provider.sdk)
        except ImportError:
            raise InputError(f"This model needs the {sdk} package. Install it with: pip install {sdk}") from None
        _check_key(key, provider)
        address, native = urlsplit(provider.base_url), provider.sdk == "anthropic"
        # Anthropic's SDK adds the version to the path itself.
        path = address.path.removesuffix("/v1") if native else address.path
        client = (self._sdk.Anthropic if native else self._sdk.OpenAI)(
            base_url=address._replace(path=path, query="", fragment="").geturl(),
            default_query=dict(parse_qsl(address.query)),
            api_key=key or "no-key",
            default_headers=self._headers(),
            # The SDK's own retries go on after a billing error, and its waits cannot be interrupted.
            max_retries=0,
            timeout=self._sdk.Timeout(provider.timeout, connect=10),
            http_client=self._http_client(),
        )
        self._create = (client.messages if native else client.chat.completions).with_raw_response.create
        weakref.finalize(self, client.close)

    def post(self, request: Json) -> Json | Failure:
        """The reply as a chat completion, whichever SDK is used."""
        native = self._provider.sdk == "anthropic"
        fields = _to_messages_api(request) if native else dict(request)
        named = {name: fields.pop(name) for name in ("messages", "max_tokens") if name in fields}
        try:
            response = self._create(model=self._model, **named, extra_body=fields).http_response
        except self._sdk.APIStatusError as error:
            response = error.response
        except (self._sdk.APIError, _OversizedError, TimeoutError) as error:
            return self._transport_failure(error)
        body = self._parse(response.text)
        reply = _from_messages_api(body) if native else body
        if response.is_success and isinstance(reply, dict) and reply.get("choices") and not reply.get("error"):
            return _unfinished(reply) or reply
        return Failure.of(response.status_code, body, response.headers)

    def _http_client(self) -> Any:
        settings: dict[str, Any] = {"event_hooks": {"response": [partial(_limit_body, self._provider.timeout)]}}
        if self._provider.on_this_machine:
            # A proxy would get a local server's questions and key. Python's own TLS context still reads SSL_CERT_FILE.
            secure = urlsplit(self._provider.base_url).scheme == "https"
            settings |= {"trust_env": False, "verify": ssl.create_default_context() if secure else True}
        try:
            # A redirect would take the questions, and any header that holds a key, to an address that nobody chose.
            return self._sdk.DefaultHttpxClient(follow_redirects=False, **settings)
        except (ImportError, ValueError):
            # The reason is not repeated, since it may hold the proxy's password.
            raise InputError(
                "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY cannot be used. Give it an http:// or https:// "
                "address, or for socks5:// run: pip install socksio"
            ) from None

    def _headers(self) -> dict[str, Any]:
        """Headers that stop the SDK from sending what its own environment variables hold to another address."""
        prefix = self._provider.sdk.upper()
        if self._provider.key_variable == f"{prefix}_API_KEY":
            return {}
        custom = [line.partition(":")[0].strip() for line in os.getenv(f"{prefix}_CUSTOM_HEADERS", "").splitlines()]
        private = [name for name in custom if name.lower() not in ("", "authorization")]
        omitted = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *private], self._sdk.omit)
        own = {self._provider.key_header: self._key} if self._provider.key_header and self._key else {}
        return omitted | own | {"Authorization": f"Bearer {self._key or 'no-key'}"}

    def _parse(self, text: str) -> Any:
        text = text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return text

    def _transport_failure(self, error: Exception) -> Failure:
        cause = error.__cause__ or error
        if isinstance(cause, _OversizedError):
            return Failure(200, f"over {MOST_REPLY_BYTES:,} bytes", frozenset({"oversized"}))
        # These two are matched by name, since the SDKs' releases differ in their HTTP library.
        if type(cause).__name__ in ("ConnectError", "ConnectTimeout"):
            return Failure(None, str(cause), frozenset({"unsent"}))
        late = isinstance(error, self._sdk.APITimeoutError) or isinstance(cause, TimeoutError)
        return Failure(None, str(cause), frozenset({"timeout"} if late else ()))


def _check_key(key: str, provider: Provider) -> None:
    variable = provider.key_variable
    if not key and variable != OWN_KEY:
        raise InputError(f"No API key for {provider.host}. Set the environment variable {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no API key has. Set it again.")


def _limit_body(timeout: float, response: Any) -> None:
    """Limit a body's size and total time. The SDKs read it whole through `iter_bytes`, even for an error.

    A busy endpoint may trickle blank lines, so the SDK's time-out between two reads is not enough.
    """

    def limited(chunks: Any = response.iter_bytes) -> Iterator[bytes]:
        size, deadline = 0, time.monotonic() + timeout
        for chunk in chunks():
            if (size := size + len(chunk)) > MOST_REPLY_BYTES:
                raise _OversizedError
            if time.monotonic() > deadline:
                raise TimeoutError("timed out")
            yield chunk

    response.iter_bytes = limited


def _unfinished(reply: Json) -> Failure | None:
    choice = reply["choices"][0] if isinstance(reply["choices"], list) else None
    if not isinstance(choice, dict) or not (choice.get("error") or choice.get("finish_reason") in _UNFINISHED):
        return None
    return Failure.of(200, reply | {"error": choice.get("error") or choice["finish_reason"]}, {})


def _to_messages_api(chat: Json) -> Json:
    """Anthropic takes the system message as a separate field."""
    system = "\n".join(message["content"] for message in chat["messages"] if message["role"] == "system")
    turns = [message for message in chat["messages"] if message["role"] != "system"]
    return chat | {"messages": turns} | ({"system": system} if system else {})


def _from_messages_api(body: Any) -> Any:
    """Anthropic's message, with its text added under `choices`. Any other body is returned unchanged."""
    if not isinstance(body, dict) or not isinstance(body.get("content"), list):
        return body
    blocks = (block for block in body["content"] if isinstance(block, dict) and block.get("type") == "text")
    text = "".join(str(block.get("text", "")) for block in blocks)
    finish = _FINISH_REASONS.get(str(body.get("stop_reason")), "stop")
    return body | {"choices": [{"message": {"content": text}, "finish_reason": finish}]}
