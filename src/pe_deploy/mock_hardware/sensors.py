"""The odometry and scans of one lock-step episode, and the poses that its robots report."""

import cmath
import math
import random
from collections.abc import Callable, Sequence

from pe_core.games.drive.rules import DriveGame
from pe_core.planar import Planar
from pe_core.sensing.scan import Scan
from pe_core.state import Array, Bodies, Body
from pe_deploy.localisation.odometry import Odometry
from pe_deploy.mock_hardware.lidar import Cast, MockLidar
from pe_deploy.mock_hardware.wheels import WheelOdometry

DRIFT = 0.05
"""For a game that is no fleet's: distances are then up to 2.5% off."""
MARK_M, MARK_RAD = 0.15, math.radians(10)
"""How far off its rough mark a robot may start."""

Look = Callable[[], Sequence[Cast]]
"""Each robot's view of one moment, which a renderer may still be working on."""


def scanned_tick(game: DriveGame, robot: int, tick: int) -> int | None:
    """The tick of the scan that reaches a robot at this one, if any. All but the first are a tick old."""
    if tick == 0:
        return 0
    return tick - 1 if tick > 1 and game.lidar_of(robot).make.is_due(tick - 1, game.tick_s) else None


class Sensors:
    """Call `read`, `reported` and `hear` at each tick. No true pose comes out of it."""

    def __init__(self, game: DriveGame, bodies: Bodies, seed: str) -> None:
        self._game, self._bodies, dice = game, bodies[: game.robots], random.Random(seed)
        drifts = [each.drift for each in game.localisation] or [DRIFT] * game.robots
        self.wheels = [WheelOdometry(body, drift, dice) for body, drift in zip(bodies, drifts, strict=False)]
        self._lidars = [MockLidar(game.lidar_of(me), f"{seed}/{me}") for me in range(game.robots)]
        self._slacks, self._origins = [MARK_M] * game.robots, []
        for body in self._bodies:
            off = cmath.rect(dice.uniform(0, MARK_M), dice.uniform(0, math.tau))
            self._origins.append(Planar.of(body).then(Planar(off, dice.uniform(-MARK_RAD, MARK_RAD))))
        self._last: tuple[float, Look] | None = None

    def read(self, tick: int, time_s: float, look: Look) -> list[tuple[Odometry, Scan | None]]:
        (scanned_s, earlier), self._last = self._last or (time_s, look), (time_s, look)
        found = []
        for me, (body, wheels, lidar) in enumerate(zip(self._bodies, self.wheels, self._lidars, strict=True)):
            wheels.follow(body)
            lidar.trail.add(time_s, Planar.of(body))
            due = scanned_tick(self._game, me, tick) is not None
            odometry = Odometry(time_s, wheels.pose, wheels.speed, float(body.turn))
            found.append((odometry, lidar.scan(scanned_s, earlier()[me]) if due else None))
        return found

    def reported(self) -> dict[str, Body]:
        """Each robot's last estimate, carried on by its odometry; or at first, its rough mark."""
        poses = {}
        for me, name in enumerate(self._game.robot_names):
            body, wheels = self._bodies[me], self.wheels[me]
            at, yaw = self._origins[me].then(wheels.pose)
            velocity, slack = cmath.rect(wheels.speed, yaw), self._slacks[me] + body.slack
            poses[name] = Body(
                at.real,
                at.imag,
                yaw,
                velocity.real,
                velocity.imag,
                body.turn,
                slack=slack,
                caught=body.caught,
            )
        return poses

    def lay_out(self, robot: int, scan: Scan) -> Array:
        """Where a recent scan's points truly lie. This alone is not for robots."""
        return self._lidars[robot].lay_out(scan)

    def hear(self, robot: int, estimate: Body) -> None:
        """Where a robot says that it is, at this tick."""
        self._origins[robot] = Planar.of(estimate).then(self.wheels[robot].pose.inverse())
        self._slacks[robot] = estimate.slack
