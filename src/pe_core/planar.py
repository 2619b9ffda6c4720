"""Poses on the floor, and the trail of them that a robot leaves. A point is the complex number x + iy."""

import cmath
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from pe_core.geometry import wrap
from pe_core.state import Array, Body

_TRAIL_POSES = 40


class Planar(NamedTuple):
    """A pose, which is also a frame."""

    at: complex
    yaw: float

    @classmethod
    def of(cls, body: Body) -> "Planar":
        return cls(complex(body.x, body.y), body.yaw)

    def carry(self, points: Any) -> Any:
        """One point or many, which are given in this pose's frame."""
        return self.at + points * cmath.rect(1.0, self.yaw)

    def then(self, other: "Planar") -> "Planar":
        """`other`, which is given in this pose's frame."""
        return Planar(self.carry(other.at), wrap(self.yaw + other.yaw))

    def inverse(self) -> "Planar":
        """The origin, in this pose's frame."""
        return Planar(-self.at * cmath.rect(1.0, -self.yaw), -self.yaw)

    def after(self, speed: float, turn: float, seconds: float) -> "Planar":
        """Where a short drive leads."""
        return self.then(Planar(cmath.rect(speed * seconds, 0.5 * turn * seconds), turn * seconds))


class Trail:
    """A robot's latest poses, between which it can be placed at any time."""

    def __init__(self) -> None:
        self._rows: deque[tuple[float, float, float, float]] = deque(maxlen=_TRAIL_POSES)

    def add(self, time_s: float, pose: Planar) -> None:
        """A time that is not the latest begins it anew."""
        if self._rows and time_s <= self._rows[-1][0]:
            self._rows.clear()
        last = self._rows[-1][3] if self._rows else pose.yaw
        self._rows.append((time_s, pose.at.real, pose.at.imag, last + wrap(pose.yaw - last)))

    def at(self, times_s: Array, speed: float = 0.0, turn: float = 0.0) -> tuple[Array, Array]:
        """Positions, and headings that do not wrap. Past its end, the robot drives on at this twist."""
        known_s, x, y, yaw = np.array(self._rows).T
        past_s = np.maximum(times_s - known_s[-1], 0.0)
        onward = past_s * cmath.rect(speed, yaw[-1])
        places, yaws = np.interp(times_s, known_s, x + 1j * y), np.interp(times_s, known_s, yaw)
        return places + onward, yaws + turn * past_s
