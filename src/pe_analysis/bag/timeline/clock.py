"""Puts every message of a bag on one clock.

Headers carry whatever clock their sender had, and a `Twist` has none. Only the log times share a clock, but
they include the network's jitter, and mean nothing to a simulation that ran faster or slower than real time.
"""

import numpy as np

from pe_analysis.bag.timeline.streams import Table
from pe_core.play.wire import NS_PER_S
from pe_core.state import Array

_SIMULATED_BEFORE_NS = 10**8 * NS_PER_S  # three years after the epoch
_AGREE_S = 1.0
_LEAST_LAG_PERCENTILE = 0.5
_STRETCH_S = 30.0
_SYNCHRONISED_S = 0.05  # stamps that arrive this soon are taken to be on the recorder's clock
_LEAST_IN_STRETCH = 40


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
        """Stamps; those of another clock, moved by their least lag; or arrivals, where stamps will not do."""
        arrived_s = self.arrived_s(log_ns)
        if not _ticks(stamp_ns):
            return arrived_s
        if self.simulated and abs(np.median(arrived_s - stamp_ns / NS_PER_S)) < _AGREE_S:
            return stamp_ns / NS_PER_S
        stamp_s = (stamp_ns - stamp_ns[0]) / NS_PER_S
        lag_s = arrived_s - stamp_s
        # The two clocks drift apart, so the least lag is taken anew for each stretch.
        count = int(np.clip(np.ptp(stamp_s) / _STRETCH_S, 1, max(len(lag_s) // _LEAST_IN_STRETCH, 1)))
        middles_s = [part.mean() for part in np.array_split(stamp_s, count)]
        leasts_s = [np.percentile(part, _LEAST_LAG_PERCENTILE) for part in np.array_split(lag_s, count)]
        own_s = self._logged_s(stamp_ns[0])
        if not self.simulated and all(0.0 <= least_s - own_s < _SYNCHRONISED_S for least_s in leasts_s):
            leasts_s = [own_s] * count
        placed_s = stamp_s + np.interp(stamp_s, middles_s, leasts_s)
        agree = np.percentile(abs(arrived_s - placed_s), 95) < _AGREE_S
        return placed_s if agree and abs(arrived_s - placed_s).max() < _STRETCH_S else arrived_s

    def _logged_s(self, log_ns: Array) -> Array:
        return (log_ns - self._origin_ns) / NS_PER_S

    def arrived_s(self, log_ns: Array) -> Array:
        """Log times, on this clock."""
        log_s = self._logged_s(log_ns)
        if not self.simulated:
            return log_s
        beyond_s = log_s - log_s.clip(self._log_s[0], self._log_s[-1])
        return np.interp(log_s, self._log_s, self._stamp_s) + beyond_s


def _ticks(stamp_ns: Array) -> bool:
    """Whether these come from a running clock: they mostly advance, and never jump back."""
    steps = np.diff(stamp_ns)
    return len(steps) > 0 and steps.min() > -_AGREE_S * NS_PER_S and np.median(steps) > 0
