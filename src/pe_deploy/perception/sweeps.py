"""Lays each scan out on the floor by the robot's odometry, and notices a lidar that has failed."""

import math
from typing import NamedTuple

import numpy as np

from pe_core.geometry import wrap
from pe_core.planar import Planar, Trail
from pe_core.sensing.blind_sectors import BlindSectors
from pe_core.sensing.lidars import Lidar
from pe_core.sensing.scan import Rays, Scan
from pe_core.state import Array
from pe_deploy.localisation.motion import Motion
from pe_deploy.localisation.odometry import Odometry
from pe_deploy.pulse import Pulse

REPEAT_M, REPEAT_RAD = 0.02, math.radians(2)
"""A scan that is the same after the robot has moved this much is a frozen driver's."""


class Sweep(NamedTuple):
    """`rays` are in the robot's frame as it stood at the end, which was at `odometry`."""

    rays: Rays
    ages_s: Array
    odometry: Planar
    turn: float
    end_s: float
    """On the odometry's clock."""


class Sweeps:
    """Drivers differ in what a stamp means, and all publish as a sweep ends. So its arrival times it."""

    def __init__(self, lidar: Lidar, radius: float, top_turn: float) -> None:
        self.blind = BlindSectors(lidar, radius)
        self.period_s = 1.0 / lidar.make.hz
        """The lidar's own, once it has been heard."""
        self.reach = 0.0
        """Within this, a wall is sure to be in range (m)."""
        self._lidar, self._motion, self._trail = lidar, Motion(top_turn), Trail()
        self._odometry, self._scans = Pulse(), Pulse()
        self._last: tuple[Array, Planar] | None = None
        self._repeats = False

    @property
    def is_heard(self) -> bool:
        return self._scans.stamp_s > -math.inf

    def hear_odometry(self, odometry: Odometry, now_s: float) -> None:
        if self._odometry.hear(odometry.stamp_s, now_s):
            self._trail.add(odometry.stamp_s, self._motion.add(odometry).pose)

    def odometry(self, now_s: float) -> Odometry | None:
        """Carried on to now."""
        if not self._motion.history:
            return None
        last, stamp_s = self._motion.history[-1], self._odometry.sender_s(now_s)
        return last._replace(stamp_s=stamp_s, pose=last.pose_at(stamp_s))

    def take(self, scan: Scan, now_s: float) -> Sweep | None:
        """Nothing, if the scan is no news."""
        last_s = self._scans.stamp_s
        if not self._motion.history or not self._scans.hear(scan.stamp_s, now_s):
            return None
        if 0.0 < scan.stamp_s - last_s < 1.0:
            self.period_s += 0.2 * (min(scan.stamp_s - last_s, 0.25) - self.period_s)
        self.reach = 0.8 * min(scan.range_max, self._lidar.make.reach[1])
        last, ages_s = self._motion.history[-1], scan.ages_s()
        end_s = self._odometry.sender_s(scan.stamp_s + self._scans.lag_s)
        places, yaws = self._trail.at(end_s - ages_s, last.speed, last.turn)
        end = Planar(complex(places[-1]), float(yaws[-1]))
        self._watch_repeats(scan.ranges, end)
        mount, turns = self._lidar.mount, yaws - end.yaw
        origins = end.inverse().carry(places) + mount.at * np.exp(1j * turns)
        parts = origins, scan.angles() + mount.yaw + turns, self.blind.without_own(scan, end.yaw), ages_s
        *rays, ages_s = (part[:: 1 if scan.angle_increment > 0 else -1] for part in parts)
        turn = max(abs(last.turn), abs(turns[0]) / max(scan.sweep_s, 0.01))
        return Sweep(Rays(*rays), ages_s, Planar(end.at, wrap(end.yaw)), turn, end_s)

    def problem(self, now_s: float, patience_s: float) -> str:
        """`patience_s` is how late a scan may be."""
        if self._scans.age_s(now_s) > self.period_s + patience_s:
            return "is silent"
        return "repeats itself" * self._repeats if self.blind.is_ready else "has only just begun"

    def _watch_repeats(self, ranges: Array, pose: Planar) -> None:
        if self._last and np.array_equal(ranges, self._last[0], equal_nan=True) and (ranges >= 0.0).any():
            moved = self._last[1].inverse().then(pose)
            self._repeats |= abs(moved.at) > REPEAT_M or abs(moved.yaw) > REPEAT_RAD
        else:
            self._last, self._repeats = (ranges, pose), False
