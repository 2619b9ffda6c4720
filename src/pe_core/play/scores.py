"""Episode outcomes, and their summary with a confidence interval."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pe_core.state import Array

Z95 = 1.959964


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a proportion."""
    if trials == 0:
        return 0.0, 1.0
    centre = (successes + Z95**2 / 2) / (trials + Z95**2)
    half = Z95 * math.sqrt(successes * (trials - successes) / trials + Z95**2 / 4) / (trials + Z95**2)
    return max(0.0, centre - half), min(1.0, centre + half)


@dataclass(frozen=True)
class Scores:
    """One entry for each episode, in order."""

    success: Array
    seconds: Array
    contacts: Array
    measures: dict[str, Array] = field(default_factory=dict)
    fixed_start: bool = False
    """Episodes that all start alike are no independent sample, and so get no interval."""

    def summary(self) -> dict[str, Any]:
        """The keys that `pe eval` and `pe run` print."""
        won = np.asarray(self.success, bool)
        wins = int(won.sum())
        return {
            "success_rate": wins / max(len(won), 1),
            "ci95": None if self.fixed_start else list(wilson_interval(wins, len(won))),
            "episodes": len(won),
            "failures": len(won) - wins,
            "contacts": int(np.sum(self.contacts)),
            "mean_success_s": float(np.asarray(self.seconds)[won].mean()) if wins else None,
            **{name: float(np.mean(values)) for name, values in self.measures.items()},
        }
