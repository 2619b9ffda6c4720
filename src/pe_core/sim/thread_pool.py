"""Shares a loop over independent items among the processor's cores, when it is long enough to gain."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")

LEAST_SHARE_S = 250e-6
"""Waking a thread for less work than this costs more than it saves."""


def core_count() -> int:
    """Those that this process may use. Sweeps, Ray and users lower it with `OMP_NUM_THREADS`."""
    allowed, limit = len(os.sched_getaffinity(0)), os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(allowed, int(limit))) if limit.isdecimal() else allowed


def side_by_side(first: Callable[[], A], second: Callable[[], B]) -> tuple[A, B]:
    """The results of two pieces of work that share nothing, on a core each if there are two."""
    if core_count() == 1:
        return first(), second()
    given = _helpers(os.getpid()).submit(first)
    try:
        result = second()
    finally:
        wait([given])
    return given.result(), result


class SharedLoop:
    """Learns what the loop costs as it goes. Its work must release the interpreter's lock."""

    def __init__(self, items: int) -> None:
        self._items, self._most_shares = items, min(core_count(), items)
        self._shares = 1

    def run(self, work: Callable[[int, int], None]) -> None:
        """Call `work(first, stop)` on ranges that together hold every item once."""
        edges = [self._items * share // self._shares for share in range(self._shares + 1)]
        own, *others = pairwise(edges)
        given = [_helpers(os.getpid()).submit(work, *share) for share in others]
        began = time.perf_counter()
        work(*own)
        worth = (time.perf_counter() - began) * self._shares / LEAST_SHARE_S
        self._shares = max(1, min(self._most_shares, int(worth)))
        for future, share in zip(given, others, strict=True):
            if future.cancel():  # no core was free for it
                work(*share)
            else:
                future.result()


@cache
def _helpers(_process: int) -> ThreadPoolExecutor:
    """A pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(core_count(), "pe-simulator")
