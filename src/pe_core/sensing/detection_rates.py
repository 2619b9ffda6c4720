"""How often perception reports an evader that is in sight, as `benchmarks/lidar.py detection` measures it."""

import math
from typing import Any

import numpy as np

from pe_core.geometry import distance
from pe_core.sensing.lidars import MODELS, ModelName
from pe_core.state import Body

RATE_STEP, RATES = 0.5, 12
MEASURED_WIDTH = 0.1
MEASURED: dict[ModelName, tuple[float, ...]] = {
    "lds01": (1.0, 1.0, 0.99, 0.96, 0.93, 0.91, 0.84),
    "lds02": (1.0, 1.0, 0.99, 0.96, 0.94, 0.91, 0.91, 0.9, 0.79, 0.83),
    "lds03": (1.0, 1.0, 0.99, 0.97, 0.96, 0.97, 0.95, 0.94, 0.75, 0.83),
    "rplidar": (1.0, 0.97, 0.95, 0.89, 0.9, 0.89, 0.79, 0.85, 0.45, 0.81),
}
"""The share of ticks with a sighting, for each `RATE_STEP` of range (m), of an evader of that width (m)."""
FALSE_FROM = 0.2
"""A sighting that is this far from the evader is of something else (m)."""
LEAST_TICKS = 30
SPEED_NOISE_PER_M = 2.0
"""The noise of a sighting's velocity (m/s) over that of its position."""


def measured_rates(model: ModelName, width: float) -> list[float]:
    """An evader of another width is seen as often as one that fills the same angle. Past the table, never."""
    ranges, known = RATE_STEP * (np.arange(RATES) + 0.5), MEASURED[model]
    rates = np.interp(ranges * MEASURED_WIDTH / max(width, 1e-6), ranges[: len(known)], known, right=0.0)
    return (rates * (ranges < MODELS[model].reach[1])).round(3).tolist()


class Sightings:
    """Counts, tick by tick, what a pursuer reported of an evader against where that was."""

    def __init__(self) -> None:
        self.in_sight, self.sighted = np.zeros(RATES, int), np.zeros(RATES, int)
        self.errors: list[float] = []
        self.false_alarms, self.seconds = 0, 0.0

    def add(
        self, viewer: Body, evader: Body, sighting: Body | None, *, in_sight: bool, tick_s: float
    ) -> None:
        """`in_sight` is by the game's rule: within its sensing range, with no wall between the centres."""
        error = distance(evader, sighting) if sighting else math.inf
        self.seconds += tick_s
        self.false_alarms += FALSE_FROM < error < math.inf
        self.errors += [error] * (error <= FALSE_FROM)
        if in_sight and (step := int(distance(viewer, evader) / RATE_STEP)) < RATES:
            self.in_sight[step] += 1
            self.sighted[step] += error <= FALSE_FROM

    def fields(self) -> dict[str, Any]:
        """The game's fields that they measure. A range with too few ticks is taken from its neighbours."""
        known = np.flatnonzero(self.in_sight >= LEAST_TICKS)
        if not len(known) or not self.errors:
            return {}
        rates = np.interp(range(known[-1] + 1), known, self.sighted[known] / self.in_sight[known])
        return {
            "detection_rate": rates.round(2).tolist(),
            "sighting_noise": round(math.sqrt(np.mean(np.square(self.errors)) / 2), 3),
            "false_alarms": round(60 * self.false_alarms / self.seconds, 2),
        }
