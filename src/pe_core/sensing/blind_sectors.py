"""What a lidar sees of its own robot, and where something may stand too near it to be seen."""

import math

import numpy as np

from pe_core.sensing.lidars import Lidar
from pe_core.sensing.scan import Scan
from pe_core.state import Array

LEARNED_AFTER = math.radians(90)
"""A return is the robot's own once it has stayed put in the scan while the robot turned this far."""
LEG_ANGLES = math.radians(24), math.radians(120)
"""How wide a hole a leg makes in a scan when it is inside the lidar's least range."""

_BINS, _OWN_WITHIN, _STEADY = 180, 0.1, 0.03
_FIRST_SCANS = 3


class BlindSectors:
    """A post turns with its robot, and a leg does not. So nothing is learned at rest."""

    def __init__(self, lidar: Lidar, radius: float) -> None:
        """`radius` is the one that the robot sweeps."""
        self._lidar, self._reach = lidar, radius + _OWN_WITHIN
        self._ranges = np.full(_BINS, np.nan)
        self._least_yaw, self._most_yaw = np.zeros(_BINS), np.zeros(_BINS)
        self._first: list[Array] = []

    @property
    def is_ready(self) -> bool:
        """Whether it has had enough scans to find their holes."""
        return len(self._first) >= _FIRST_SCANS

    def without_own(self, scan: Scan, yaw: float) -> Array:
        """The scan's ranges, less the robot's own parts. `yaw` is the robot's heading, not wrapped."""
        angles, ranges = scan.angles(), scan.ranges
        bins = (angles * (_BINS / math.tau)).astype(np.intp) % _BINS
        if len(self._first) <= _FIRST_SCANS:
            self._first.append(np.full(_BINS, np.nan))
            np.fmin.at(self._first[-1], bins, ranges)
        from_axle = abs(self._lidar.mount.carry(ranges * np.exp(1j * angles)))
        near, nearest = from_axle < self._reach, np.full(_BINS, np.nan)
        if not near.any() and np.isnan(self._ranges).all():
            return ranges
        np.fmin.at(nearest, bins, ranges)
        changed = np.zeros(_BINS, bool)
        changed[bins[from_axle >= 0.0]] = True
        steady = abs(nearest - self._ranges) < _STEADY
        changed &= ~steady
        self._ranges[changed] = np.nan
        self._ranges[bins[near]] = np.where(steady, self._ranges, nearest)[bins[near]]
        self._least_yaw = np.where(
            changed, yaw, np.where(steady, np.minimum(self._least_yaw, yaw), self._least_yaw)
        )
        self._most_yaw = np.where(
            changed, yaw, np.where(steady, np.maximum(self._most_yaw, yaw), self._most_yaw)
        )
        own = np.where(self._most_yaw - self._least_yaw >= LEARNED_AFTER, self._ranges, np.nan)
        beside = own[(bins + np.arange(-1, 2)[:, None]) % _BINS]  # a post's edge falls in and out of a bin
        learned = (abs(beside - ranges) < _STEADY).any(0)
        return np.where(learned | (from_axle < self._lidar.solid_radius), np.nan, ranges)

    def holes(self, reach: float) -> Array:
        """Once, after the first scans: the angles across each hole in them that may be a leg's shadow.

        A hole whose rims are beyond `reach` is only too far to be seen.
        """
        if len(self._first) != _FIRST_SCANS:
            return np.zeros(0)
        ranges = np.fmin.reduce(self._first)
        rims = np.flatnonzero(ranges >= 0.0)
        widths, step = np.diff(rims, append=rims[:1] + _BINS), math.tau / _BINS
        found = [
            np.linspace(rim, rim + width, 5)[1:-1] * step
            for rim, width in zip(rims, widths, strict=True)
            if LEG_ANGLES[0] <= width * step <= LEG_ANGLES[1]
            and len(rims) > _BINS / 3
            and min(ranges[rim], ranges[(rim + width) % _BINS]) < reach
        ]
        return np.concatenate([np.zeros(0), *found])
