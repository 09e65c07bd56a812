"""The back end for OpenAI-compatible chat endpoints."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Lock
from typing import Any
from urllib.parse import urlsplit

from causalweave.errors import ExpertError, InputError
from causalweave.expert.backend import Deliver, Json
from causalweave.expert.providers import OWN_KEY, Provider

RETRIES = 4
"""Times the SDK repeats a request after a time-out, 408, 409, 429 or 5xx. It honours Retry-After."""
TIMEOUT_SECONDS = 180


class RequestRefusedError(ExpertError):
    """The endpoint does not accept the request as it was written."""


class Endpoint:
    """Sends chat requests, several at a time."""

    def __init__(self, provider: Provider, model: str, concurrency: int) -> None:
        self.identity = [provider.base_url, model]
        self._provider, self._model, self._concurrency = provider, model, concurrency
        self._host = urlsplit(provider.base_url).netloc.rpartition("@")[2]
        self._key = os.environ.get(provider.key_variable, "").strip()

    def send(self, requests: Sequence[Json], deliver: Deliver) -> None:
        """After a failure or an interrupt nothing more is sent, and replies on their way are still delivered."""
        stopped, delivering = Event(), Lock()

        def exchange(position: int) -> None:
            if stopped.is_set():
                return
            try:
                reply = self._complete(client, requests[position])
                with delivering:
                    deliver(position, reply)
            except BaseException:
                stopped.set()
                raise

        with self._connect() as client, ThreadPoolExecutor(self._concurrency) as pool:
            try:
                list(pool.map(exchange, range(len(requests))))
            finally:
                stopped.set()

    def _connect(self) -> Any:
        import openai

        variable = self._provider.key_variable
        if not self._key and variable != OWN_KEY:
            raise InputError(f"No API key for {self._host}. Set the environment variable {variable}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{variable} holds characters that no API key has. Set it again.")
        key = self._key or "no-key"
        headers: dict[str, Any] = {}
        if variable != "OPENAI_API_KEY":
            # Unless told otherwise, the SDK sends what the OPENAI_* variables hold to any address.
            custom = [line.partition(":")[0].strip() for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").splitlines()]
            private = [name for name in custom if name.lower() not in ("", "authorization")]
            headers = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *private], openai.omit)
            headers["Authorization"] = f"Bearer {key}"
        return openai.OpenAI(
            base_url=self._provider.base_url,
            api_key=key,
            default_headers=headers,
            max_retries=RETRIES,
            timeout=TIMEOUT_SECONDS,
        )

    def _complete(self, client: Any, request: Json) -> Json:
        import openai

        fields = {name: value for name, value in request.items() if name != "messages"}
        try:
            reply = client.chat.completions.with_raw_response.create(
                model=self._model, messages=request["messages"], extra_body=fields
            ).http_response.json()
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            raise RequestRefusedError(
                self._explain(f"refused the request: {error}", "Check the model's name.")
            ) from None
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            remedy = f"Check the key in {self._provider.key_variable}."
            raise ExpertError(self._explain(f"denied access: {error}", remedy)) from None
        except openai.APIError as error:
            raise ExpertError(self._explain(f"failed: {error}", "Check the address and the model's name.")) from None
        except ValueError:
            raise ExpertError(self._explain("did not reply with JSON", "Check --base-url.")) from None
        if not isinstance(reply, dict) or reply.get("error") or not reply.get("choices"):
            raise ExpertError(self._explain(f"sent no completion: {reply}", "Check the address and the model's name."))
        return reply

    def _explain(self, event: str, remedy: str) -> str:
        event = event.replace(self._key, "[key]") if self._key else event
        return (
            f"{self._model} at {self._host} {event[:400].rstrip('.')}. {remedy} "
            "Replies received so far are cached, so running again goes on from here."
        )
