"""The back end for OpenAI-compatible chat endpoints."""

import json
import os
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from threading import Event, Lock
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from causalweave.errors import ExpertError, InputError
from causalweave.expert.backend import Deliver, Json
from causalweave.expert.failures import Failure
from causalweave.expert.providers import OWN_KEY, Provider
from causalweave.expert.usage import Usage, completion_usage

RETRIES = 5
"""Times a request is repeated after a temporary failure."""
TIMEOUT_SECONDS = 180
_SHORTEST_SECRET = 8
"""A shorter key is a placeholder, and blanking it out of a completion could change the answer."""
_FILTERED: Json = {"choices": [{"message": {"content": None}, "finish_reason": "content_filter"}]}
"""Stands for the reply to a question that a content filter kept from the model."""


class RequestRefusedError(ExpertError):
    """The endpoint does not accept the request as it was written."""


def no_log_probabilities(model: str) -> ExpertError:
    return ExpertError(
        f"{model} replied without log-probabilities. Use --probabilities stated or auto. "
        "If the endpoint has since been set to give them, choose a new folder with --cache."
    )


class Endpoint:
    """Sends chat requests, several at a time."""

    def __init__(self, provider: Provider, model: str, concurrency: int) -> None:
        self.identity = [provider.base_url, model]
        self._provider, self._model, self._concurrency = provider, model, concurrency
        self._address = urlsplit(provider.base_url)
        self._host = self._address.netloc.rpartition("@")[2]
        self._key = os.environ.get(provider.key_variable, "").strip()

    def usage(self, reply: Json) -> Usage:
        return completion_usage(reply, self._model, self._provider.price_list)

    def send(self, requests: Sequence[Json], deliver: Deliver) -> None:
        """After a failure or an interrupt nothing more is sent, and replies on their way are still delivered."""
        client, stopped, delivering = self._client, Event(), Lock()

        def exchange(position: int) -> None:
            try:
                if reply := self._persist(client, requests[position], stopped):
                    with delivering:
                        deliver(position, reply)
            except BaseException:
                stopped.set()
                raise

        with ThreadPoolExecutor(self._concurrency) as pool:
            try:
                list(pool.map(exchange, range(len(requests))))
            finally:
                stopped.set()

    @cached_property
    def _client(self) -> Any:
        """One for all requests, so that questions sent one at a time share a TLS context and a connection."""
        client = self._connect()
        weakref.finalize(self, client.close)
        return client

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
            base_url=self._address._replace(query="", fragment="").geturl(),
            default_query=dict(parse_qsl(self._address.query)),
            api_key=key,
            default_headers=headers,
            # The SDK's own repeats go on after a billing error, and its waits cannot be interrupted.
            max_retries=0,
            timeout=openai.Timeout(TIMEOUT_SECONDS, connect=10),
        )

    def _persist(self, client: Any, request: Json, stopped: Event) -> Json | None:
        """The completion, after as many repeats as temporary failures call for. None once the run has stopped."""
        repeats = 0
        while not stopped.is_set():
            outcome = self._post(client, request)
            if not isinstance(outcome, Failure):
                return outcome
            if "content_filter" in outcome.codes:
                return _FILTERED
            if repeats == RETRIES or (pause := outcome.pause(repeats)) is None:
                raise self._explain(outcome, request)
            stopped.wait(pause)
            repeats += 1
        return None

    def _post(self, client: Any, request: Json) -> Json | Failure:
        import openai

        fields = {name: value for name, value in request.items() if name != "messages"}
        try:
            response = client.chat.completions.with_raw_response.create(
                model=self._model, messages=request["messages"], extra_body=fields
            ).http_response
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIError as error:
            return Failure(None, str(error.__cause__ or error))
        text = response.text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else response.text
        try:
            body = json.loads(text)
        except ValueError:
            body = text
        if response.is_success and isinstance(body, dict) and body.get("choices") and not body.get("error"):
            return body
        return Failure.of(response.status_code, body, response.headers)

    def _explain(self, failure: Failure, request: Json) -> ExpertError:
        kind, event = ExpertError, "sent no completion"
        remedy = "Check the model's name and the address, which usually ends in /v1."
        if failure.status is None:
            event, remedy = "could not be reached", "Check the address, and that the server is running."
        elif failure.billing:
            event, remedy = "wants payment", "Check the account's credit and spending limit."
        elif failure.status == 429:
            event, remedy = "is limiting requests", "Wait, or lower --concurrency."
        elif failure.temporary:
            event, remedy = "keeps failing", "Try again later."
        elif failure.status in (401, 403):
            event, remedy = "denied access", f"Check the key in {self._provider.key_variable}."
            if not self._key:
                remedy = (
                    f"No key was sent: put this endpoint's key in {OWN_KEY}. "
                    "A provider's own variable, such as OPENAI_API_KEY, is never sent to --base-url."
                )
        elif failure.status in (400, 422):
            kind, event = RequestRefusedError, "refused the request"
            remedy = f"Check the model's name{', or use --probabilities stated' if 'logprobs' in request else ''}."
        said = failure.message.replace(self._key, "[key]") if self._key else failure.message
        said = " ".join(said.split())[:400].rstrip(".")
        detail = said if failure.status is None else f"status {failure.status}: {said or 'no reason given'}"
        return kind(
            f"{self._model} at {self._host} {event} ({detail}). {remedy} "
            "Replies received so far are cached, so running again goes on from here."
        )
