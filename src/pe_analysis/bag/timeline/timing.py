"""Rates, gaps and the spread of delays."""

from typing import Any

import numpy as np

from pe_core.state import Array

GAP_PERIODS = 3.0
LEAST_GAP_S = 0.1
"""A gap is a silence longer than this, and than `GAP_PERIODS` times the topic's usual period."""


def gap_threshold_s(times_s: Array) -> float:
    """The longest silence between these sorted times that is not yet a gap."""
    steps = np.diff(times_s)
    return max(GAP_PERIODS * float(np.median(steps)), LEAST_GAP_S) if len(steps) else LEAST_GAP_S


def gaps(times_s: Array) -> Array:
    """The start and end of each gap in sorted times, (gaps, 2)."""
    before = np.flatnonzero(np.diff(times_s) > gap_threshold_s(times_s))
    return np.stack([times_s[before], times_s[before + 1]], axis=1)


def rate_hz(times_s: Array) -> float | None:
    span_s = float(times_s[-1] - times_s[0]) if len(times_s) else 0.0
    return (len(times_s) - 1) / span_s if span_s else None


def steady_rate_hz(times_s: Array) -> float | None:
    """The rate between the gaps."""
    steps = np.diff(times_s)
    steps = steps[steps <= gap_threshold_s(times_s)]
    return len(steps) / float(steps.sum()) if steps.any() else None


def spread_ms(delays_s: Array) -> dict[str, float] | None:
    if not len(delays_s):
        return None
    return dict(zip(("median", "p95", "max"), 1e3 * np.percentile(delays_s, (50, 95, 100)), strict=True))


def latest(times: Array, at: Array) -> Array:
    """For each of `at`, the index of the last of the sorted `times` that is not later; -1 for none."""
    return np.searchsorted(times, at, side="right") - 1


def by_time(rows: Any) -> Any:
    """A table in order of time, with the last of any rows that share one."""
    rows = rows[np.argsort(rows.t, kind="stable")]
    return rows[np.diff(rows.t, append=np.inf) > 0]
