"""One robot's motion capture or AMCL, which is also what stands behind `tf`."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

from pe_core.geometry import wrap
from pe_core.planar import Planar
from pe_core.play import wire
from pe_core.sensing.tracks import YAW_NOISE_PER_M
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.frames import Frames
from pe_deploy.mock_hardware.base import scatter
from pe_deploy.spec import AMCL_USUAL_SPREAD, Robot

AMCL_EVERY_M, AMCL_EVERY_RAD = 0.25, 0.2
AMCL_RMS_M, AMCL_YAW_NOISE = 0.04, 0.02
AMCL_LASTING = 0.9
"""The share of AMCL's error that one pose passes on to the next."""

HIDDEN_EVERY_S, HIDDEN_S = 5.0, 0.1
_PLACEHOLDERS = (0.0, 0.0, 0.0, 0.0), (0.0, 1.0, 0.0, 0.0)


class Fix(NamedTuple):
    """The marker's position, its rotation as (w, x, y, z), and the spread that AMCL claims."""

    position: Sequence[float]
    rotation: Sequence[float]
    spread: float = 0.0


class MockPoseSource:
    """Motion capture loses its body now and then, as Vicon does. AMCL is sparse, and unsure of itself."""

    def __init__(self, fleet: Fleet, robot: Robot, noise: float, seed: int) -> None:
        self._is_amcl, self._noise = robot.pose_source != "mocap", noise
        names = sorted(fleet.arena.frames, key=lambda name: (name == "map") != self._is_amcl)
        self.frame = names[0].strip("/") if names else wire.FRAME
        self._frames = Frames(fleet.arena.frames, robot.marker)
        self._dice = random.Random(f"{seed}/{robot.name}/pose")
        self._phase_s = self._dice.uniform(0, HIDDEN_EVERY_S)
        self._error = scatter(self._dice, AMCL_RMS_M / math.sqrt(2))
        self._last: Planar | None = None

    def request_update(self) -> None:
        """Have AMCL publish though the robot has not driven."""
        self._last = None

    def fix(self, pose: Planar, stamp_s: float) -> Fix | None:
        """What it publishes now of a robot that is truly at `pose`, if anything."""
        if self._is_amcl:
            return self._amcl(pose)
        times, since_s = divmod(stamp_s + self._phase_s, HIDDEN_EVERY_S)
        if since_s < HIDDEN_S:
            return Fix((0.0, 0.0, 0.0), _PLACEHOLDERS[int(times) % 2])
        return self._seen(pose, 0j, 0.0, 0.0)

    def _amcl(self, pose: Planar) -> Fix | None:
        last = self._last
        if (
            last
            and abs(pose.at - last.at) <= AMCL_EVERY_M
            and abs(wrap(pose.yaw - last.yaw)) <= AMCL_EVERY_RAD
        ):
            return None
        fresh = scatter(self._dice, AMCL_RMS_M * math.sqrt((1 - AMCL_LASTING**2) / 2))
        self._last, self._error = pose, AMCL_LASTING * self._error + fresh
        return self._seen(pose, self._error, AMCL_YAW_NOISE, self._dice.uniform(0.25, AMCL_USUAL_SPREAD))

    def _seen(self, pose: Planar, error: complex, yaw_noise: float, spread: float) -> Fix:
        at = pose.at + error + scatter(self._dice, self._noise)
        yaw = pose.yaw + self._dice.gauss(0, max(yaw_noise, YAW_NOISE_PER_M * self._noise))
        position, rotation = self._frames.from_arena(self.frame, Planar(at, yaw))
        return Fix(position.tolist(), rotation.tolist(), spread)
