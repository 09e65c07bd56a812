"""The back end for chat endpoints: concurrent requests, retries after temporary failures, and the spending cap."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from itertools import count
from threading import Event, Lock

from causalweave.errors import ExpertError, InputError
from causalweave.expert.backend import Deliver, Json, Usage
from causalweave.expert.chat.client import Client, Failure
from causalweave.expert.chat.costs import OWN_PRICE, Pricing, SpendingCap
from causalweave.expert.chat.providers import OWN_KEY, Provider

RETRIES = 5
"""Retries after a temporary failure, while the endpoint has never replied and its address may simply be wrong."""
PROVEN_RETRIES = 12
"""Retries once the endpoint has replied. If a third of requests fail, under one question in a million is lost."""
_PATIENCE_SECONDS = 600
"""No request is retried later than this after it was first sent."""
_FILTERED: Json = {
    "choices": [{"message": {"content": None}, "finish_reason": "content_filter"}],
    "usage": {"prompt_tokens": 0, "completion_tokens": 0},
}
"""The stand-in reply to a question that a content filter blocked."""
_TOO_LONG = {"context_length_exceeded", "exceed_context_size_error"}


class RequestRefusedError(ExpertError):
    """The endpoint does not accept the request as it was written."""


class QuestionTooLongError(ExpertError):
    """The request does not fit the model's context."""


class Endpoint:
    """A chat model as a `Backend`. `max_cost` covers everything sent through this object."""

    def __init__(self, provider: Provider, model: str, concurrency: int, max_cost: float | None = None) -> None:
        self.identity: object = [provider.base_url, model]
        self.pricing, self.usage = Pricing(model, provider.price_list), Usage()
        self.provider, self._model, self._concurrency = provider, model, concurrency
        self._key = os.environ.get(provider.key_variable, "").strip()
        self._cap = None if max_cost is None else SpendingCap(max_cost)
        self._retries, self._lock = RETRIES, Lock()
        if self._cap and not self.pricing.known:
            raise InputError(
                f"--max-cost cannot be kept, since the price of {model} at {provider.host} is not known. Set "
                f"{OWN_PRICE} to its dollars for a million tokens in and out, such as 2.5,10. Or cap the questions "
                "with --budget, and lift this cap with --max-cost inf."
            )

    def send(self, requests: Sequence[Json], deliver: Deliver) -> None:
        """After a failure or an interrupt nothing more is sent, and replies on their way are still delivered."""
        client, stopped = self._client, Event()

        def exchange(position: int) -> None:
            try:
                if reply := self._post_with_retries(client, requests[position], stopped):
                    with self._lock:
                        self.usage += self.pricing.usage(reply)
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
    def _client(self) -> Client:
        """One client for all requests, so that questions sent one at a time share a TLS context and a connection."""
        return Client(self.provider, self._model, self._key)

    def _post_with_retries(self, client: Client, request: Json, stopped: Event) -> Json | None:
        """The completion, retried after temporary failures. None once the run has stopped."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for retries in count():
            if stopped.is_set() or (outcome := self._post(client, request, stopped)) is None:
                break
            if not isinstance(outcome, Failure):
                self._retries = PROVEN_RETRIES
                return outcome
            if outcome.usage:
                with self._lock:
                    self.usage += replace(self.pricing.usage({"usage": outcome.usage}), calls=0)
            if "content_filter" in outcome.codes:
                return _FILTERED
            pause = outcome.pause(retries, self.provider.first_pause)
            if pause is None or retries >= self._retries or time.monotonic() + pause > deadline:
                raise self._error_for(outcome, request)
            stopped.wait(pause)
        return None

    def _post(self, client: Client, request: Json, stopped: Event) -> Json | Failure | None:
        """Post once, within the spending cap. None if the run stopped while the request waited for room."""
        if self._cap is None:
            return client.post(request)
        texts = [message["content"] for message in request["messages"]]
        most, cost = self.pricing.most(texts, request[self.provider.cap_field]) or 0.0, None
        self._cap.reserve(most)
        try:
            outcome = None if stopped.is_set() else client.post(request)
            cost = 0.0 if outcome is None else self._cost(outcome)
        finally:
            self._cap.settle(most, cost)
        return outcome

    def _cost(self, outcome: Json | Failure) -> float | None:
        """The cost in dollars, or None if the endpoint may bill for the request and has not said how much."""
        if isinstance(outcome, Failure) and outcome.free and not outcome.usage:
            return 0.0
        used = self.pricing.usage({"usage": outcome.usage} if isinstance(outcome, Failure) else outcome)
        return None if used.unpriced else used.dollars

    def _error_for(self, failure: Failure, request: Json) -> ExpertError:
        kind: type[ExpertError] = QuestionTooLongError if failure.codes & _TOO_LONG else ExpertError
        event, remedy = self._diagnose(failure)
        # A router answers 404 when none of its upstreams takes the request's fields.
        unroutable = failure.status == 404 and self.provider.routed(request) != request
        if unroutable or (failure.status in (400, 422) and not failure.billing and not failure.codes & _TOO_LONG):
            kind, event = RequestRefusedError, "refused the request"
            remedy = f"Check the model's name{', or use --probabilities stated' if 'logprobs' in request else ''}."
        said = failure.message.replace(self._key, "[key]") if self._key else failure.message
        said = " ".join(said.split())[:400].rstrip(".")
        detail = said if failure.status is None else f"status {failure.status}: {said or 'no reason given'}"
        return kind(
            f"{self._model} at {self.provider.host} {event} ({detail}). {remedy} "
            "Replies received so far are cached, so running again goes on from here."
        )

    def _diagnose(self, failure: Failure) -> tuple[str, str]:
        """What happened, and the remedy."""
        if "timeout" in failure.codes:
            return "did not reply in time", "Try again later, or lower --concurrency if the server is busy."
        if failure.status is None:
            return "could not be reached", "Check the address, and that the server is running."
        if "oversized" in failure.codes:
            return "sent a reply that is too large", "Check the address, and that the server heeds the cap on output."
        if failure.codes & _TOO_LONG:
            return "has no room for the question", "Give the server a larger context, or shorten the descriptions."
        if failure.billing:
            return "wants payment", "Check the account's credit and spending limit."
        if failure.status == 429:
            return "is limiting requests", "Wait, or lower --concurrency."
        if failure.temporary:
            return "keeps failing", "Try again later."
        if 300 <= failure.status < 400:
            return "answered with a redirect", "Redirects are not followed, so give the final address."
        if failure.status in (401, 403) and self._key:
            return "denied access", f"Check the key in {self.provider.key_variable}."
        if failure.status in (401, 403):
            return "denied access", (
                f"No key was sent: put this endpoint's key in {OWN_KEY}. "
                "A provider's own variable, such as OPENAI_API_KEY, is never sent to --base-url."
            )
        return "sent no completion", "Check the model's name and the address, which usually ends in /v1."
