"""Holds a run's spending under `--max-cost`."""

from threading import Condition

from causalweave.errors import ExpertError
from causalweave.expert.chat.prices import dollars


class Ledger:
    """Each request first sets aside the most that it can cost, so those under way together cannot overspend."""

    def __init__(self, cap: float) -> None:
        self._cap, self._spent, self._changed = cap, 0.0, Condition()
        self._held: list[float] = []
        self._markup = 1.0
        """How far a stated charge has exceeded the listed price at worst, as a router's may."""

    def hold(self, most: float) -> None:
        """Wait until the cap has room for a request. Raises once there is none, with nothing left to wait for."""
        with self._changed:
            while self._spent + (sum(self._held) + most) * self._markup > self._cap:
                if not self._held:
                    raise ExpertError(
                        f"The run stopped at --max-cost {self._cap:g}: it has spent up to {dollars(self._spent)}, and "
                        f"the next request could cost {dollars(most * self._markup)}. Raise --max-cost, or set a "
                        "--budget to finish with fewer questions. Replies received so far are cached, so running "
                        "again goes on from here."
                    )
                self._changed.wait()
            self._held.append(most)

    def settle(self, most: float, cost: float | None) -> None:
        """Replace what a request held by what it cost. If that is not known, it counts at its most."""
        with self._changed:
            self._held.remove(most)
            self._spent += most * self._markup if cost is None else cost
            if cost and most:
                self._markup = max(self._markup, cost / most)
            self._changed.notify_all()
