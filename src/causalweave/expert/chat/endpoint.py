"""The back end for chat endpoints: several requests at a time, repeated where that helps, and within a cost."""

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
from causalweave.expert.chat.client import Client
from causalweave.expert.chat.costs import OWN_PRICE, Pricing, SpendingCap
from causalweave.expert.chat.failures import Failure
from causalweave.expert.chat.providers import OWN_KEY, Provider

RETRIES = 5
"""Times a request is repeated after a temporary failure, while the address may simply be wrong."""
PROVEN_RETRIES = 12
"""The same once the endpoint has replied. If a third of requests fail, this loses under one question in a million."""
_PATIENCE_SECONDS = 600
"""No request is repeated later than this after it was first sent."""
_FILTERED: Json = {
    "choices": [{"message": {"content": None}, "finish_reason": "content_filter"}],
    "usage": {"prompt_tokens": 0, "completion_tokens": 0},
}
"""Stands for the reply to a question that a content filter kept from the model."""
_TOO_LONG = {"context_length_exceeded", "exceed_context_size_error"}


class RequestRefusedError(ExpertError):
    """The endpoint does not accept the request as it was written."""


class QuestionTooLongError(ExpertError):
    """The request does not fit the model's context."""


def no_log_probabilities(model: str) -> ExpertError:
    return ExpertError(
        f"{model} replied without log-probabilities. Use --probabilities stated or auto. "
        "If the endpoint has since been set to give them, choose a new folder with --cache."
    )


class Endpoint:
    """`max_cost` holds for all that is sent through it."""

    def __init__(self, provider: Provider, model: str, concurrency: int, max_cost: float | None = None) -> None:
        self.identity = [provider.base_url, model]
        self.pricing, self.wasted = Pricing(model, provider.price_list), Usage()
        self._provider, self._model, self._concurrency = provider, model, concurrency
        self._key = os.environ.get(provider.key_variable, "").strip()
        self._ledger = None if max_cost is None else SpendingCap(max_cost)
        self._retries, self._counting = RETRIES, Lock()
        if self._ledger and not self.pricing.known:
            raise InputError(
                f"--max-cost cannot be kept, since the price of {model} at {provider.host} is not known. Set "
                f"{OWN_PRICE} to its dollars for a million tokens in and out, such as 2.5,10. Or cap the questions "
                "with --budget, and lift this cap with --max-cost inf."
            )

    def usage(self, reply: Json) -> Usage:
        return self.pricing.usage(reply)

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
    def _client(self) -> Client:
        """One for all requests, so that questions sent one at a time share a TLS context and a connection."""
        return Client(self._provider, self._model, self._key)

    def _persist(self, client: Client, request: Json, stopped: Event) -> Json | None:
        """The completion, after as many repeats as temporary failures call for. None once the run has stopped."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for repeats in count():
            if stopped.is_set() or (outcome := self._attempt(client, request, stopped)) is None:
                break
            if not isinstance(outcome, Failure):
                self._retries = PROVEN_RETRIES
                return outcome
            self._count_waste(outcome)
            if "content_filter" in outcome.codes:
                return _FILTERED
            pause = outcome.pause(repeats)
            if pause is None or repeats >= self._retries or time.monotonic() + pause > deadline:
                raise self._explain(outcome, request)
            stopped.wait(pause)
        return None

    def _attempt(self, client: Client, request: Json, stopped: Event) -> Json | Failure | None:
        """None if the run stopped while the request waited for room under the cap."""
        if self._ledger is None:
            return client.post(request)
        texts = [message["content"] for message in request["messages"]]
        most, cost = self.pricing.most(texts, request[self._provider.cap_field]) or 0.0, None
        self._ledger.hold(most)
        try:
            outcome = None if stopped.is_set() else client.post(request)
            cost = 0.0 if outcome is None else self._cost(outcome)
        finally:
            self._ledger.settle(most, cost)
        return outcome

    def _cost(self, outcome: Json | Failure) -> float | None:
        """None where the endpoint may bill for it, and has not said how much."""
        if isinstance(outcome, Failure) and outcome.free and not outcome.usage:
            return 0.0
        used = self.usage({"usage": outcome.usage} if isinstance(outcome, Failure) else outcome)
        return None if used.unpriced else used.dollars

    def _count_waste(self, failure: Failure) -> None:
        if failure.usage:
            with self._counting:
                self.wasted += replace(self.usage({"usage": failure.usage}), calls=0)

    def _explain(self, failure: Failure, request: Json) -> ExpertError:
        kind: type[ExpertError] = QuestionTooLongError if failure.codes & _TOO_LONG else ExpertError
        event, remedy = self._diagnose(failure)
        # A router answers 404 when none of its upstreams takes the request's fields.
        unroutable = failure.status == 404 and self._provider.routed(request) != request
        if unroutable or (failure.status in (400, 422) and not failure.billing and not failure.codes & _TOO_LONG):
            kind, event = RequestRefusedError, "refused the request"
            remedy = f"Check the model's name{', or use --probabilities stated' if 'logprobs' in request else ''}."
        said = failure.message.replace(self._key, "[key]") if self._key else failure.message
        said = " ".join(said.split())[:400].rstrip(".")
        detail = said if failure.status is None else f"status {failure.status}: {said or 'no reason given'}"
        return kind(
            f"{self._model} at {self._provider.host} {event} ({detail}). {remedy} "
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
            return "denied access", f"Check the key in {self._provider.key_variable}."
        if failure.status in (401, 403):
            return "denied access", (
                f"No key was sent: put this endpoint's key in {OWN_KEY}. "
                "A provider's own variable, such as OPENAI_API_KEY, is never sent to --base-url."
            )
        return "sent no completion", "Check the model's name and the address, which usually ends in /v1."
