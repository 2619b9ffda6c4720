"""What a robot must keep away from: its scan's points, which it remembers until it has seen past them."""

import math

import numpy as np

from pe_core.planar import Planar
from pe_core.sensing.scan import Rays
from pe_core.state import Array

KEEP = 0.3
"""From a point that nothing explains, since feet reach out below the scan plane (m)."""
RANGE = 2.5
"""Farther points are left out (m)."""
NEAR = 0.6
"""Within this of the robot's rim, a point stays until beams return from beyond it (m)."""
FORGET_S, UNECHOED_S = 20.0, 1.0
"""For how long a farther one stays while it is hidden, and while its beams find nothing at all."""

_DEPTH, _THINNEST, _WIDEST_STEP = 0.06, 0.02, math.radians(5)
_SECTORS, _MOST_STANDING, _STANDING_S, _STANDING_GRID = 16, 24, 0.7, 0.2
_MOST_POINTS = 2000
_NOISE = 0.02
"""The nearest of a wall's noisy points is about this much too near, which the filter's margin covers (m)."""
_POINT = np.dtype(
    [("at", complex), ("keep", float), ("since_s", float), ("seen_s", float), ("passed", float)]
)


class Obstacles:
    """Points in the frame of the rays that it is given, each with the gap to keep from it."""

    def __init__(self, radius: float) -> None:
        """`radius` is the one that the robot sweeps."""
        self._radius = radius
        self._points = np.zeros(0, _POINT)

    def update(self, rays: Rays, ends: Array, unexplained: Array, covered: Array, now_s: float) -> None:
        """`covered` beams have met what the filter already avoids, such as another robot."""
        old, near = self._points, rays.ranges < self._radius + NEAR
        since_s = np.full(len(ends), now_s)
        if len(old):
            before, after, apart = rays.beside(old["at"])
            sides = rays.ranges[before] - apart, rays.ranges[after] - apart
            renewed = np.zeros(len(old), bool)
            for beams, depth in zip((before, after), sides, strict=True):
                same = abs(depth) < _DEPTH
                np.minimum.at(since_s, beams[same], old["since_s"][same])
                renewed |= same
            # Two beams may pass on either side of a thin leg, and the more easily the wider apart they are.
            between = (rays.angles[after] - rays.angles[before]) % math.tau
            passed = (np.minimum(*sides) > _DEPTH) & (between < _WIDEST_STEP)
            old["passed"] += 0.5 * passed * np.minimum(_THINNEST / (apart * between + 1e-9), 1.0)
            unseen_s, unechoed = now_s - old["seen_s"], np.isnan(sides[0]) & np.isnan(sides[1])
            lasts = (old["keep"] > 0.0) & (unseen_s < np.where(unechoed, UNECHOED_S, FORGET_S))
            old = old[~renewed & (old["passed"] < 1.0) & (lasts | (apart < self._radius + NEAR))]
        kept = (near | (unexplained & (rays.ranges < RANGE))) & ~covered
        new = np.zeros(np.count_nonzero(kept), _POINT)
        new["at"] = (ends + _NOISE * ~unexplained * np.exp(1j * rays.angles))[kept]
        new["keep"], new["since_s"], new["seen_s"] = KEEP * unexplained[kept], since_s[kept], now_s
        self._points = np.concatenate([new, old])
        if len(self._points) > _MOST_POINTS:
            self._points = self._points[abs(self._points["at"] - rays.origins[-1]).argsort()[:_MOST_POINTS]]

    def suspect(self, points: Array, now_s: float) -> None:
        """Something may stand at these, too near to be seen."""
        new = np.zeros(len(points), _POINT)
        new["at"], new["keep"], new["since_s"], new["seen_s"] = points, KEEP, now_s - 2 * _STANDING_S, now_s
        self._points = np.concatenate([new, self._points])

    def move(self, frame: Planar) -> None:
        """The rays' frame has jumped, and its points go with it."""
        self._points["at"] = frame.carry(self._points["at"])

    def nearest(self, centre: complex, reach: float) -> list[tuple[complex, float]]:
        """For the filter: in each sector, the point that leaves the robot least room, within `reach`."""
        if not len(self._points):
            return []
        points, keeps = self._points["at"], self._points["keep"]
        gaps = abs(points - centre) - keeps - self._radius
        order = gaps.argsort()[: np.count_nonzero(gaps < reach)]
        sectors = np.floor(np.angle(points[order] - centre) * (_SECTORS / math.tau))
        chosen = order[np.unique(sectors, return_index=True)[1]]
        return list(zip(points[chosen].tolist(), keeps[chosen].tolist(), strict=True))

    def standing(self, centre: complex) -> list[complex]:
        """For planning: the nearest unexplained points that have stayed put, one in each small square."""
        held = self._points
        points = held["at"][(held["keep"] > 0.0) & (held["seen_s"] - held["since_s"] >= _STANDING_S)]
        if not len(points):
            return []
        points = points[np.unique(np.round(points / _STANDING_GRID), return_index=True)[1]]
        return points[abs(points - centre).argsort()[:_MOST_STANDING]].tolist()
