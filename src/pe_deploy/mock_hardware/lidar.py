"""A lidar with its make's rate, beams, noise and gaps, over any world that can cast its rays."""

import math
import random
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from pe_core.games.drive.rules import DriveGame
from pe_core.maps.floor import Floor
from pe_core.planar import Planar, Trail
from pe_core.sensing.lidars import Cylinder, Lidar
from pe_core.sensing.rays import cast
from pe_core.sensing.scan import Scan
from pe_core.state import Array, Bodies

Cast = Callable[[Array, Array], Array]
"""The true ranges from some origins, at some angles."""


class MockLidar:
    """Keep `trail` at the robot's true poses. A sweep takes time, so a turning robot's scan is smeared."""

    def __init__(self, lidar: Lidar, seed: str) -> None:
        self.lidar, self.trail = lidar, Trail()
        self._dice = np.random.default_rng(random.Random(seed).getrandbits(64))

    def scan(self, end_s: float, caster: Cast) -> Scan:
        """The sweep that ends at this time, with the driver's own values for no return."""
        make, dice = self.lidar.make, self._dice
        count = int(dice.integers(make.beams[0], make.beams[1] + 1))
        step, sweep_s = math.tau / count, (count - 1) / count / make.hz
        first = step * dice.random() * (make.beams[0] < make.beams[1])
        scan = Scan(end_s - sweep_s * (not make.stamps_at_end), first, step, sweep_s, np.zeros(count))
        angles, ranges = scan.angles(), caster(*self._rays(scan)).clip(0, 1e3)
        ranges += np.maximum(make.noise[0], make.noise[1] * ranges) * dice.normal(size=count)
        found = (ranges >= make.reach[0]) & (ranges <= make.reach[1]) & (dice.random(count) >= make.gaps)
        for start, stop in np.radians(make.blind_deg).reshape(-1, 2):
            found &= (angles < start) | (angles > stop)
        return scan._replace(
            ranges=np.where(found, ranges.round(3), make.no_return[dice.integers(len(make.no_return))])
        )

    def lay_out(self, scan: Scan) -> Array:
        origins, angles = self._rays(scan)
        found = (scan.ranges > 0.0) & (scan.ranges < np.inf)
        return origins[found] + scan.ranges[found] * np.exp(1j * angles[found])

    def _rays(self, scan: Scan) -> tuple[Array, Array]:
        mount, end_s = self.lidar.mount, scan.stamp_s + scan.sweep_s * (not self.lidar.make.stamps_at_end)
        places, yaws = self.trail.at(end_s - scan.ages_s())
        return places + mount.at * np.exp(1j * yaws), yaws + mount.yaw + scan.angles()


def caster(
    game: DriveGame, walls: Floor | None, bodies: Bodies, robot: int, extra: Sequence[Cylinder] = ()
) -> Cast:
    """For one robot's lidar, among the bodies as they stand now. `extra` things are on no map."""
    things, height = list(extra), game.lidar_of(robot).height
    for index, body in enumerate(bodies):
        if index >= game.robots:
            things.append(Cylinder(complex(body.x, body.y), body.radius))
        elif index != robot:
            parts = game.lidar_of(index).silhouette(body.radius)
            things += [part._replace(at=Planar.of(body).carry(part.at)) for part in parts]
    return partial(cast, walls, [each for each in things if each.top > height])
