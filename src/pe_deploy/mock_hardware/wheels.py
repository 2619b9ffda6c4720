"""A base's count of its own motion, which starts at zero and drifts."""

import math
import random

from pe_core.planar import Planar
from pe_core.state import Body


class WheelOdometry:
    """The shares of `drift` come from wheel size, from a steady veer, and from the gyro's scale."""

    def __init__(self, body: Body, drift: float, dice: random.Random) -> None:
        self.stretch, self.veer, self.overturn = (dice.uniform(-drift, drift) / n for n in (2, 6, 15))
        self.pose, self.speed, self._last = Planar(0j, 0.0), 0.0, Planar.of(body)

    def follow(self, body: Body) -> None:
        """Call it whenever the body has driven."""
        if Planar.of(body) != self._last:
            self._count(body)
        self.speed = (1 + self.stretch) * (body.vx * math.cos(body.yaw) + body.vy * math.sin(body.yaw))

    def _count(self, body: Body) -> None:
        moved, turned = self._last.inverse().then(Planar.of(body))
        seen = Planar(moved * (1 + self.stretch), turned * (1 + self.overturn) + self.veer * abs(moved))
        self.pose, self._last = self.pose.then(seen), Planar.of(body)

    def miss(self, body: Body) -> None:
        """The body has been carried."""
        self._last = Planar.of(body)
