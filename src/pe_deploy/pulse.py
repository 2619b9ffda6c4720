"""How old a stream's newest message is, on the local monotonic clock, whatever the sender's clock says."""

import math

FORGET_S = 1.5
"""After this much silence the sender may have restarted, with any clock."""

CREEP = 0.03
"""The share by which the lag may grow unnoticed, which is far more than two clocks drift."""


class Pulse:
    """Takes the quickest recent delivery as on time. So a late, repeated or queued message is not fresh."""

    def __init__(self) -> None:
        self.stamp_s = -math.inf
        self.lag_s = 0.0
        """The local clock less the sender's, plus the quickest delivery."""
        self._heard_s = 0.0

    def hear(self, stamp_s: float, now_s: float) -> bool:
        """Note a message, and say whether it is news."""
        if stamp_s != self.stamp_s and self.age_s(now_s) > FORGET_S:
            self.lag_s = now_s - stamp_s
        elif stamp_s > self.stamp_s:
            self.lag_s = min(self.lag_s + CREEP * (now_s - self._heard_s), now_s - stamp_s)
        else:
            return False
        self.stamp_s, self._heard_s = stamp_s, now_s
        return True

    def sender_s(self, now_s: float) -> float:
        """The stamp that a message would have if it arrived now, on time."""
        return now_s - self.lag_s

    def age_s(self, now_s: float) -> float:
        """Infinite until the first message."""
        return self.sender_s(now_s) - self.stamp_s
