"""Which of a scan's points the arena and the fleet account for. Points are in the arena frame."""

from collections.abc import Sequence

import numpy as np

from pe_core.sensing.matching import tolerance
from pe_core.sensing.obstacles import KEEP
from pe_core.state import Array

COVERED, EXPLAINED = 0.02, 0.1
"""A point this near to a known body's edge is avoided with that body; and this near, is taken for it (m)."""
SHORTEST_WALL = 0.6
"""Anything shorter at a rectangle's edge may be a person who stands there (m)."""


def outside_of(discs: Sequence[tuple[complex, float]], points: Array) -> Array:
    """How far each point is from the nearest of these centres and radii."""
    if not discs:
        return np.full(len(points), np.inf)
    centres, radii = map(np.array, zip(*discs, strict=True))
    return (abs(points - centres[:, None]) - radii[:, None]).min(0)


def beyond_rectangle(width: float, height: float, points: Array, ranges: Array, slack: float) -> Array:
    """As `outside_of`, for walls along a rectangle's edge and for all that is well beyond it."""
    inside = np.minimum(0.5 * width - abs(points.real), 0.5 * height - abs(points.imag))
    edge, walled = np.flatnonzero(inside < slack + tolerance(ranges)), inside < -KEEP
    steps = abs(points[edge] - np.roll(points[edge], 1))
    groups = np.cumsum(steps > 0.1 + 0.1 * ranges[edge])
    if len(edge) and not groups[0]:  # the last runs on into the first
        groups[groups == groups[-1]] = 0
    for group in np.unique(groups):
        members = edge[groups == group]
        walled[members] |= (
            np.hypot(np.ptp(points[members].real), np.ptp(points[members].imag)) > SHORTEST_WALL
        )
    return np.where(walled, np.minimum(inside, EXPLAINED - 1e-3), np.inf)
