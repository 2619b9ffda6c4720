"""One turn of a lidar: as its driver gives it, and as rays on the floor."""

import math
from typing import NamedTuple

import numpy as np

from pe_core.planar import Planar
from pe_core.state import Array


class Scan(NamedTuple):
    """The fields of a `sensor_msgs/LaserScan`. A beam that found nothing has the range NaN."""

    stamp_s: float
    angle_min: float
    angle_increment: float
    sweep_s: float
    """From its first beam to its last."""
    ranges: Array
    range_max: float = math.inf

    def angles(self) -> Array:
        return self.angle_min + self.angle_increment * np.arange(len(self.ranges))

    def ages_s(self) -> Array:
        """How long before the end of the sweep each beam was taken."""
        return np.linspace(self.sweep_s, 0.0, len(self.ranges))


class Rays(NamedTuple):
    """Each beam from where the lidar stood when it was taken. `angles` rise, and do not wrap."""

    origins: Array
    angles: Array
    ranges: Array

    def ends(self) -> Array:
        """NaN where a beam found nothing."""
        return self.origins + self.ranges * np.exp(1j * self.angles)

    def carried(self, frame: Planar) -> "Rays":
        """These are given in `frame`."""
        return Rays(frame.carry(self.origins), self.angles + frame.yaw, self.ranges)

    def beside(self, points: Array) -> tuple[Array, Array, Array]:
        """The beams on each side of each point, and its distance."""
        offsets = points - self.origins[len(self.origins) // 2]
        turned = (np.angle(offsets) - self.angles[0]) % math.tau
        after = np.searchsorted(self.angles, self.angles[0] + turned) % len(self.angles)
        return after - 1, after, abs(points - self.origins[after])
