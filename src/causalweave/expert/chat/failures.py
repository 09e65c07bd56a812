"""Reads an endpoint's failure: what it said, whether the request is worth repeating, and whether it may be billed."""

import json
import random
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

FIRST_PAUSE_SECONDS = 0.5
_DOUBLINGS = 4
_LONGEST_PAUSE_SECONDS = 120
_BILLING_CODES = {"insufficient_quota", "billing_error", "enforced_spend_limit_reached"}


@dataclass(frozen=True)
class Failure:
    """An exchange that brought no completion."""

    status: int | None
    """None where no whole response came."""
    message: str
    codes: frozenset[str] = frozenset()
    """The endpoint's own, and ours: "unsent", "timeout", "oversized" and "midway"."""
    retry_after: float | None = None
    usage: Any = None
    """What the endpoint says that it took all the same."""

    @classmethod
    def of(cls, status: int, body: Any, headers: Mapping[str, str]) -> "Failure":
        """From a response. Providers wrap their errors in several ways, and some send them with status 200."""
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
        return cls(status, text, frozenset(codes), _retry_after(headers), outer.get("usage"))

    @property
    def billing(self) -> bool:
        """The account is out of money. A 402 that names a time to come back is only a delay."""
        return bool(self.codes & _BILLING_CODES) or (self.status == 402 and self.retry_after is None)

    @property
    def temporary(self) -> bool:
        if self.billing or self.status is None:
            return not self.billing
        return self.status in (402, 408, 409, 429) or self.status >= 500 or (self.status < 400 and self._midway)

    @property
    def free(self) -> bool:
        """Whether the request was turned away before a model could work on it."""
        if self.status is None or self._midway:
            return "unsent" in self.codes
        return self.status in (503, 529) or (300 <= self.status < 500 and self.status != 408)

    @property
    def _midway(self) -> bool:
        """It failed after the endpoint had answered with status 200."""
        return "midway" in self.codes

    def pause(self, repeats: int) -> float | None:
        """Seconds to wait before one more repeat, or None if waiting is no use."""
        if not self.temporary:
            return None
        usual = FIRST_PAUSE_SECONDS * 2 ** min(repeats, _DOUBLINGS) * random.Random().uniform(0.75, 1.25)
        seconds = self.retry_after or usual
        return seconds if seconds <= _LONGEST_PAUSE_SECONDS else None


def _codes(fields: dict[str, Any]) -> set[str]:
    details, metadata = (part if isinstance(part := fields.get(name), dict) else {} for name in ("details", "metadata"))
    # OpenRouter's moderation answers 403, as a bad key might.
    flagged = "content_filter" if "flagged_input" in metadata else None
    return {str(code) for code in (fields.get("code"), fields.get("type"), details.get("error_code"), flagged) if code}


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
