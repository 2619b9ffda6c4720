"""Puts every message of a bag on one clock.

Headers carry whatever clock their sender had, and a `Twist` has none. Only the log times share a clock, but
they include the network's jitter, and mean nothing to a simulation that ran faster or slower than real time.
"""

import numpy as np

from pe_analysis.bag.streams import Table
from pe_core.state import Array
from pe_core.wire import NS_PER_S

_SIMULATED_BEFORE_NS = 10**8 * NS_PER_S  # three years after the epoch
_AGREE_S = 1.0
_LEAST_LAG_PERCENTILE = 5


class Clock:
    """Simulated time if `reference` is stamped with that, and otherwise the recorder's, in seconds."""

    def __init__(self, reference: Table | None, origin_ns: int) -> None:
        """`origin_ns` is the log time that is 0 on the recorder's clock."""
        self._origin_ns = origin_ns
        self._log_s = self._stamp_s = np.zeros(0)
        if (
            reference is not None
            and _ticks(reference.stamp_ns)
            and reference.stamp_ns[-1] < _SIMULATED_BEFORE_NS
        ):
            self._log_s, self._stamp_s = self._logged_s(reference.log_ns), reference.stamp_ns / NS_PER_S
        self.simulated = len(self._log_s) > 0

    def times_s(self, log_ns: Array, stamp_ns: Array) -> Array:
        """Stamps, moved by the least time that they took to arrive; or arrivals, where stamps will not do."""
        arrived_s = self._arrived_s(log_ns)
        if not _ticks(stamp_ns):
            return arrived_s
        if self.simulated and abs(np.median(arrived_s - stamp_ns / NS_PER_S)) < _AGREE_S:
            return stamp_ns / NS_PER_S
        stamp_s = (stamp_ns - stamp_ns[0]) / NS_PER_S
        least, most = np.percentile(arrived_s - stamp_s, (_LEAST_LAG_PERCENTILE, 100 - _LEAST_LAG_PERCENTILE))
        return stamp_s + least if most - least < _AGREE_S else arrived_s

    def _logged_s(self, log_ns: Array) -> Array:
        return (log_ns - self._origin_ns) / NS_PER_S

    def _arrived_s(self, log_ns: Array) -> Array:
        log_s = self._logged_s(log_ns)
        if not self.simulated:
            return log_s
        beyond_s = log_s - log_s.clip(self._log_s[0], self._log_s[-1])
        return np.interp(log_s, self._log_s, self._stamp_s) + beyond_s


def _ticks(stamp_ns: Array) -> bool:
    """Whether these come from a running clock: they mostly advance, and never jump back."""
    steps = np.diff(stamp_ns)
    return len(steps) > 0 and steps.min() > -_AGREE_S * NS_PER_S and np.median(steps) > 0
