"""Enforces `--max-cost`. Each request first reserves the most it can cost, so concurrent ones cannot overspend."""

from threading import Condition

from causalweave.errors import ExpertError
from causalweave.expert.chat.costs import dollars


class SpendingCap:
    """Requests go one at a time until one has been charged, since the charge may prove the listed price wrong."""

    def __init__(self, cap: float) -> None:
        self._cap, self._spent, self._changed = cap, 0.0, Condition()
        self._reserved: list[float] = []
        """At listed prices."""
        self._markup = 1.0
        """The highest ratio so far of a charge to the most that its request should have cost."""
        self._unlisted = 0.0
        """The charge, if there has been one, for a request that is listed as free."""
        self._charged = False

    def reserve(self, most: float, headroom: float = 1.0) -> float:
        """Wait for room, and reserve `headroom` times `most` or, failing that, all that is left. Returns the amount.

        Raises if there is no room for `most` and no other request is under way.
        """
        with self._changed:
            while self._reserved and not (self._charged and self._room >= (most or self._unlisted) * headroom):
                self._changed.wait()
            if self._room < (most := most or self._unlisted):
                raise ExpertError(
                    f"The run stopped at --max-cost {self._cap:g}: it has spent up to {dollars(self._spent)}, and "
                    f"the next request could cost {dollars(most * self._markup)}. Raise --max-cost, or set a "
                    "--budget to finish with fewer questions. Replies received so far are cached, so running "
                    "again goes on from here."
                )
            self._reserved.append(min(most * headroom, self._room))
            return self._reserved[-1]

    def settle(self, most: float, reserved: float, cost: float | None, rejected: bool) -> None:
        """Replace a reservation by the request's cost. An unknown cost counts as the whole reservation."""
        with self._changed:
            self._reserved.remove(reserved)
            self._spent += reserved * self._markup if cost is None else cost
            if cost and most:
                self._markup = max(self._markup, cost / most)
            elif cost:
                self._unlisted = cost
            self._charged |= not rejected
            self._changed.notify_all()

    @property
    def _room(self) -> float:
        return (self._cap - self._spent) / self._markup - sum(self._reserved)
