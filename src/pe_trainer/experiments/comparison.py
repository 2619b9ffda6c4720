"""The statistics of a comparison: how soon a curve rises, and intervals over seeds, alone and in pairs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import integrate, stats

from pe_core.state import Array


def mean_and_margin(values: Array | Sequence[Array | float]) -> tuple[Array, Array]:
    """The mean over the first axis, and half the width of its 95% Student interval (0 for one value)."""
    values = np.asarray(values, float)
    if len(values) < 2:
        return values.mean(0), np.zeros_like(values.mean(0))
    return values.mean(0), stats.t.ppf(0.975, len(values) - 1) * values.std(0, ddof=1) / len(values) ** 0.5


def figure_of(values: Sequence[float]) -> dict[str, Any]:
    """One figure of a table, as its JSON has it."""
    mean, margin = mean_and_margin(values)
    return {"mean": float(mean), "margin95": float(margin), "values": list(values)}


def area_under(steps: Array, rates: Array) -> float:
    """A curve's mean height, from step 0 to its end. Until its first point it is taken to be level."""
    return float((integrate.trapezoid(rates, steps) + rates[0] * steps[0]) / steps[-1])


def steps_to(threshold: float, steps: Array, rates: Array) -> float:
    """Where a curve first reaches the threshold. One that never does counts as its whole length."""
    reached = np.flatnonzero(rates >= threshold)
    return float(steps[reached[0] if len(reached) else -1])


def paired_lead(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """One figure less another, seed by seed. A seed gives both the same episodes, so their luck cancels."""
    return figure_of([a - b for a, b in zip(first["values"], second["values"], strict=True)])


def verdict(lead: dict[str, Any]) -> str:
    """`ahead` or `behind` if the lead's whole interval is, and otherwise `not shown`."""
    if len(lead["values"]) < 2 or abs(lead["mean"]) <= lead["margin95"]:
        return "not shown"
    return "ahead" if lead["mean"] > 0 else "behind"
