"""The arena and sensors of `pursuit`."""

import math
from dataclasses import replace
from functools import cached_property

from pydantic import Field, model_validator

from pe_core.config import redefault
from pe_core.errors import PeError
from pe_core.games.drive.rules import DriveGame
from pe_core.games.hunt.rules import Hunt
from pe_core.sensing.sensors import Sensor
from pe_core.state import UNSEEN, Body

NEVER = 1e-7
"""A run of dropped tracks that is less likely than this is taken not to happen."""


class PursuitSettings(DriveGame, Hunt):
    """Differential-drive robots among round obstacles."""

    obstacles: int = redefault(Hunt, "obstacles", 3)
    obstacle_radius: float = redefault(Hunt, "obstacle_radius", 0.2)
    start_gap: float = redefault(Hunt, "start_gap", 0.05)
    wander_s: float = redefault(Hunt, "wander_s", 2.0)
    distance_reward: float = redefault(Hunt, "distance_reward", 0.02)
    overlap_reward: float = redefault(Hunt, "overlap_reward", 100.0)
    sensing_range: float | None = Field(
        None, ge=0.01, le=1000, description="How far tracks reach (m); null for no limit."
    )

    @model_validator(mode="after")
    def _sees_far_enough(self) -> "PursuitSettings":
        stopping = 2 * self.fastest * (self.worst_delay_s + self.limits.horizon_s)
        if self.sensor.reach < (least := self.body_radius + self.margin + stopping):
            raise PeError(f"sensing_range must be {least:.2f} m or more, for robots to stop in time.")
        return self

    def bodies(self) -> list[Body]:
        """Robots, then obstacles."""
        return self.hunt_bodies(self.body_radius, self.body_radius)

    @cached_property
    def sensor(self) -> Sensor:  # type: ignore[override]
        loss = min(self.track_loss + self.flawed * self.vary_track_loss, 0.999)
        gap_s = loss and self.tick_s * math.ceil(round(math.log(NEVER) / math.log(loss), 6))
        return replace(super().sensor, reach=self.sensing_range or UNSEEN, longest_gap_s=gap_s)

    @cached_property
    def least_start_gap(self) -> float:
        return max(self.start_gap, self.limits.least_gap)
