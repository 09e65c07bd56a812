"""Reads an endpoint's failure: what it said, and whether the request is worth repeating."""

import json
import random
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 120
_BILLING_CODES = {"insufficient_quota", "enforced_spend_limit_reached"}


@dataclass(frozen=True)
class Failure:
    """An exchange that brought no completion."""

    status: int | None
    """None where no response came at all."""
    message: str
    codes: frozenset[str] = frozenset()
    retry_after: float | None = None

    @classmethod
    def of(cls, status: int, body: Any, headers: Mapping[str, str]) -> "Failure":
        """From a response. Providers wrap their errors in several ways, and some send them with status 200."""
        error = body[0] if isinstance(body, list) and body else body
        if isinstance(error, dict):
            error = error.get("error") or error
        fields = error if isinstance(error, dict) else {"message": error}
        message = fields.get("message") or fields.get("detail") or error
        if status < 400 and isinstance(fields.get("code"), int):
            status = fields["code"]
        codes = frozenset(str(fields.get(name)) for name in ("code", "type"))
        return cls(status, message if isinstance(message, str) else json.dumps(message), codes, _retry_after(headers))

    @property
    def billing(self) -> bool:
        """The account is out of money. A 402 that names a time to come back is only a delay."""
        return bool(self.codes & _BILLING_CODES) or (self.status == 402 and self.retry_after is None)

    @property
    def temporary(self) -> bool:
        return not self.billing and (self.status is None or self.status in (402, 408, 409, 429) or self.status >= 500)

    def pause(self, repeats: int) -> float | None:
        """Seconds to wait before one more repeat, or None if waiting is no use."""
        if not self.temporary:
            return None
        seconds = self.retry_after or FIRST_PAUSE_SECONDS * 2**repeats * random.Random().uniform(0.75, 1.25)
        return seconds if seconds <= _LONGEST_PAUSE_SECONDS else None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return seconds
    return None
