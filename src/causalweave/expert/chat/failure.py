"""Reads a provider's error: what went wrong, whether it may be billed, and how long to wait before a retry."""

import json
import random
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

_DOUBLINGS = 4
_LONGEST_PAUSE_SECONDS = 120
_BILLING_CODES = {
    "insufficient_quota",
    "billing_error",
    "credit_balance_exhausted",
    "enforced_spend_limit_reached",
    "organization_usage_limit_exceeded",
    *(f"{whose}_spend_limit_exceeded" for whose in ("organization", "project", "api_key")),
}
_FILTER_CODES = {"content_filter", "content_policy_violation", "invalid_prompt", "bio_policy", "cyber_policy"}
_TOO_LONG_CODES = {"context_length_exceeded", "exceed_context_size_error", "request_too_large"}
# Anthropic and vLLM give these a plain 400, so only their words tell them from a malformed request.
_BILLING_WORDS = re.compile(r"reached your specified (workspace )?API usage limits|credit balance is too low")
_TOO_LONG_WORDS = re.compile(r"maximum (context|model) length|context length is only|max_model_len|prompt is too long")


@dataclass(frozen=True)
class Failure:
    """A request that returned no completion: the endpoint's message, whether to retry, and whether it may be billed."""

    status: int | None
    """The HTTP status, or None if no complete response arrived."""
    message: str
    codes: frozenset[str] = frozenset()
    """The endpoint's error codes, and ours: "unsent", "timeout", "oversized", "daily", and "midway" (after a 200)."""
    retry_after: float | None = None
    usage: Any = None
    """The usage that the endpoint reports despite the failure."""

    @classmethod
    def of(cls, status: int, body: Any, headers: Mapping[str, str]) -> "Failure":
        """Parse a response. Providers wrap their errors in several ways, and some send them with status 200."""
        whole = body[0] if isinstance(body, list) and body else body
        outer = whole if isinstance(whole, dict) else {}
        error = outer.get("error") or whole
        fields = error if isinstance(error, dict) else {"message": error}
        message = fields.get("message") or fields.get("detail") or error
        codes = _codes(fields)
        if status < 300 and (outer.get("error") or (isinstance(body, str) and not body.strip())):
            codes.add("midway")
        if status < 300 and isinstance(fields.get("code"), int) and 400 <= fields["code"] < 600:
            status = fields["code"]
        text = message if isinstance(message, str) else json.dumps(message)
        wait = _retry_after(headers)
        return cls(status, text, frozenset(codes), _retry_delay(fields) if wait is None else wait, outer.get("usage"))

    @property
    def billing(self) -> bool:
        """Whether the account is out of money. A 402 with a Retry-After header is only a delay."""
        if self.status == 400 and _BILLING_WORDS.search(self.message):
            return True
        return bool(self.codes & _BILLING_CODES) or (self.status == 402 and self.retry_after is None)

    @property
    def filtered(self) -> bool:
        """Whether a content filter blocked this one question."""
        return bool(self.codes & _FILTER_CODES)

    @property
    def too_long(self) -> bool:
        """Whether the question, with the room that it asks for its reply, does not fit the model's context."""
        return bool(self.codes & _TOO_LONG_CODES or (self.status == 400 and _TOO_LONG_WORDS.search(self.message)))

    @property
    def overpriced(self) -> bool:
        """Whether all of a router's upstreams charge more than the request allows."""
        return self.status == 404 and "max price" in self.message

    @property
    def denied(self) -> bool:
        """Whether the key is missing, wrong or not allowed the model. Gemini answers a wrong key with 400."""
        return not self.refused and (self.status in (401, 403) or "API_KEY_INVALID" in self.codes)

    @property
    def refused(self) -> bool:
        """Whether the request may be at fault as it is written. OpenAI can refuse log-probabilities with 403."""
        if self.billing or self.filtered or self.too_long or "API_KEY_INVALID" in self.codes:
            return False
        return self.status in (400, 422) or (self.status == 403 and "logprobs" in self.message)

    @property
    def temporary(self) -> bool:
        if self.billing or "daily" in self.codes:
            return False
        if self.status is None:
            return True
        midway = self.status < 400 and "midway" in self.codes
        return midway or self.status in (402, 408, 409, 429) or self.status >= 500

    @property
    def free(self) -> bool:
        """Whether the request was rejected before a model could work on it, and so costs nothing."""
        if self.status is None or "midway" in self.codes:
            return "unsent" in self.codes
        return self.status in (503, 529) or (300 <= self.status < 500 and self.status != 408)

    def pause(self, retries: int, first: float) -> float | None:
        """Seconds to wait after this many retries, doubling from `first`, or None if waiting will not help."""
        if not self.temporary:
            return None
        seconds = self.retry_after or first * 2 ** min(retries, _DOUBLINGS) * random.Random().uniform(0.75, 1.25)
        return seconds if seconds <= _LONGEST_PAUSE_SECONDS else None


def _objects(part: Any) -> list[dict[str, Any]]:
    """A field's objects. `details` is one object at Anthropic, and a list of them at Google."""
    return [member for member in (part if isinstance(part, list) else [part]) if isinstance(member, dict)]


def _codes(fields: dict[str, Any]) -> set[str]:
    codes = [fields.get("code"), fields.get("type")]
    for detail in _objects(fields.get("details")):
        codes += [detail.get("error_code"), detail.get("reason")]
        # Gemini names a wait of seconds even when the quota that ran out is the day's.
        codes += ["daily" for quota in _objects(detail.get("violations")) if "PerDay" in str(quota.get("quotaId"))]
    # OpenRouter's moderation answers 403, as a bad key might.
    codes += ["content_filter" for metadata in _objects(fields.get("metadata")) if "flagged_input" in metadata]
    return {str(code) for code in codes if code}


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def _retry_delay(fields: dict[str, Any]) -> float | None:
    """The wait in Google's `RetryInfo`, such as "57s". Gemini rounds it down, so a second is added."""
    for detail in _objects(fields.get("details")):
        if delay := re.fullmatch(r"(\d+(\.\d+)?)s", str(detail.get("retryDelay"))):
            return float(delay[1]) + 1
    return None
