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
from causalweave.expert.chat.client import Client
from causalweave.expert.chat.costs import OWN_PRICE, Pricing
from causalweave.expert.chat.failure import Failure
from causalweave.expert.chat.providers import OWN_KEY, Provider
from causalweave.expert.chat.spending_cap import SpendingCap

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
_SHORT_REPLY_TOKENS = 1024
"""The cap on output where the usual one is too much for the server."""
_ROUTER_FEE = 0.05
"""What OpenRouter adds to an upstream's bill when the user brings their own key, as a share of it."""
_ROUTER_HEADROOM = 3.0
"""Under a spending cap, a router may use an upstream that charges up to this many times the listed price."""


class RequestRefusedError(ExpertError):
    """The endpoint does not accept the request as it was written."""


class QuestionTooLongError(ExpertError):
    """The request does not fit the model's context."""


class Endpoint:
    """A chat model as a `Backend`. `max_cost` covers everything sent through this object."""

    def __init__(self, provider: Provider, model: str, concurrency: int | None, max_cost: float | None = None) -> None:
        self.identity: object = [provider.base_url, model]
        self.pricing, self.usage = Pricing(model, provider.price_list), Usage()
        self.provider, self._model, self._concurrency = provider, model, concurrency or provider.concurrency
        self._no_thinking = provider.no_thinking
        """Emptied once the model has refused these fields and replied without them."""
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
                if reply := self._complete(client, requests[position], stopped):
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

    def _complete(self, client: Client, request: Json, stopped: Event) -> Json | None:
        """The completion, or None once the run has stopped. A request that is turned away may be sent in another form.

        Every form is stored under the request's own cache key, so replies from before a field was added still serve.
        """
        no_thinking = self._no_thinking
        while isinstance(outcome := self._post_with_retries(client, request | no_thinking, stopped), Failure):
            if outcome.filtered:
                return _FILTERED
            if self._needs_shorter_reply(outcome, request):
                request = request | {self.provider.cap_field: _SHORT_REPLY_TOKENS}
            elif no_thinking and self._refuses(outcome, request):
                no_thinking = {}
            else:
                raise self._error_for(outcome, request)
        if outcome and not no_thinking:
            self._no_thinking = {}
        return outcome

    def _post_with_retries(self, client: Client, request: Json, stopped: Event) -> Json | Failure | None:
        """The completion or the last failure, after retrying temporary ones. None once the run has stopped."""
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
            if outcome.filtered or self._needs_shorter_reply(outcome, request):
                return outcome
            pause = outcome.pause(retries, self.provider.first_pause)
            if pause is None or retries >= self._retries or time.monotonic() + pause > deadline:
                return outcome
            stopped.wait(pause)
        return None

    def _post(self, client: Client, request: Json, stopped: Event) -> Json | Failure | None:
        """Post once, within the spending cap. None if the run stopped while the request waited for room."""
        if self._cap is None:
            return client.post(request | self.provider.routing(request, None))
        texts = [message["content"] for message in request["messages"]]
        fee, headroom = (_ROUTER_FEE, _ROUTER_HEADROOM) if self.provider.router else (0.0, 1.0)
        most = (1 + fee) * (self.pricing.most(texts, request[self.provider.cap_field]) or 0.0)
        reserved = self._cap.reserve(most, headroom)
        outcome, cost = None, None
        try:
            routing = self.provider.routing(request, self.pricing.per_million(reserved / most if most else 1.0))
            outcome = None if stopped.is_set() else client.post(request | routing)
            cost = 0.0 if outcome is None else self._cost(outcome)
        finally:
            self._cap.settle(most, reserved, cost, rejected=cost == 0 and not isinstance(outcome, dict))
        return outcome

    def _cost(self, outcome: Json | Failure) -> float | None:
        """The cost in dollars, or None if the endpoint may bill for the request and has not said how much."""
        if isinstance(outcome, Failure) and outcome.free and not outcome.usage:
            return 0.0
        used = self.pricing.usage({"usage": outcome.usage} if isinstance(outcome, Failure) else outcome)
        return None if used.unpriced else used.dollars

    def _needs_shorter_reply(self, failure: Failure, request: Json) -> bool:
        """vLLM counts the cap on output against the context, and on a CPU a model that rambles on to it times out."""
        slow = "timeout" in failure.codes and self.provider.on_this_machine
        return (failure.too_long or slow) and request[self.provider.cap_field] > _SHORT_REPLY_TOKENS

    def _refuses(self, failure: Failure, request: Json) -> bool:
        """Whether the request's fields may be at fault. A router answers 404 when no upstream takes them."""
        unroutable = failure.status == 404 and bool(self.provider.routing(request, None))
        return failure.refused or (unroutable and not failure.overpriced)

    def _error_for(self, failure: Failure, request: Json) -> ExpertError:
        kind: type[ExpertError] = QuestionTooLongError if failure.too_long else ExpertError
        event, remedy = self._diagnose(failure)
        if self._refuses(failure, request):
            kind, event, remedy = RequestRefusedError, "refused the request", "Check the model's name."
            if "logprobs" in request and "logprobs" in failure.message:
                remedy = "Use --probabilities stated or auto."
            elif "logprobs" in request:
                remedy = "Check the model's name, or use --probabilities stated."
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
        if failure.too_long:
            return "has no room for the question", "Give the server a larger context, or shorten the descriptions."
        if failure.billing:
            return "wants payment", "Check the account's credit and spending limit."
        if failure.overpriced:
            return "has no upstream at a price that keeps --max-cost", (
                "Raise --max-cost, or upgrade genai-prices. Or cap the questions with --budget, and lift this cap "
                "with --max-cost inf."
            )
        if "daily" in failure.codes:
            return "has used up the day's quota", "Go on tomorrow, or raise the quota."
        if failure.status == 429:
            return "is limiting requests", "Wait, or lower --concurrency."
        if failure.temporary:
            return "keeps failing", "Try again later."
        if 300 <= failure.status < 400:
            return "answered with a redirect", "Redirects are not followed, so give the final address."
        if failure.denied and self._key:
            allowed = ", and that its account may use this model" * (failure.status == 403)
            return "denied access", f"Check the key in {self.provider.key_variable}{allowed}."
        if failure.denied:
            return "denied access", (
                f"No key was sent: put this endpoint's key in {OWN_KEY}. "
                "A provider's own variable, such as OPENAI_API_KEY, is never sent to --base-url."
            )
        return "sent no completion", "Check the model's name and the address, which usually ends in /v1."
