"""Plays `seek` on lidars in one process with no ROS, in a world that may differ from the map."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import ndimage

from pe_core import load_player
from pe_core.maps.floor import Floor
from pe_core.play import wire
from pe_core.play.match import Match
from pe_core.play.pilot import Pilot
from pe_core.sensing.lidars import Cylinder
from pe_core.sensing.scan import Scan
from pe_deploy.mock_hardware.lidar import caster
from pe_deploy.mock_hardware.sensors import Sensors
from pe_deploy.perception.stepper import Stepper


@dataclass
class Rig:
    """`scenery` gives the things on no map at a time. `world` is Gazebo's, or None to cast rays."""

    game: Any
    players: tuple[str | None, str | None] = None, "roam"
    seed: int = 0
    world: Any = None
    rebuild: Callable[[Floor], Floor] = lambda walls: walls
    scenery: Callable[[float], Sequence[Cylinder]] = lambda _: ()
    times_s: list[float] = field(default_factory=list)

    def begin(self, episode: int, poses: Sequence[tuple[float, float, float]] = ()) -> None:
        self.match = match = Match(self.game, self.seed, self.world and self.world.advance)
        game, robots = match.game, range(self.game.robots)
        match.begin(episode)
        for body, pose in zip(match.bodies, poses, strict=False):
            body.x, body.y, body.yaw = pose
        self.walls = self.rebuild(game.walls(episode))
        if self.world:
            self.world.build(game.floor(episode), self.walls)
            self.world.place(match.bodies)
        self.sensors = Sensors(game, match.bodies, f"{self.seed}/{episode}")
        self.steppers = [Stepper(game, me, self.seed, episode) for me in robots]
        players = [load_player(game, game.team_of(me), self.players[me >= game.pursuers]) for me in robots]
        self.pilots = [Pilot(game, me, player, self.seed) for me, player in enumerate(players)]
        for pilot in self.pilots:
            pilot.begin(episode)

    def sense(self) -> list[wire.Tracks]:
        """Each robot's tracks. `messages` are then what they told their teams."""
        match, game = self.match, self.match.game
        stamp_ns = round((match.seconds + 1.0) * wire.NS_PER_S)
        extra = self.scenery(match.seconds)
        casts = [caster(game, self.walls, match.bodies, me, extra) for me in range(game.robots)]
        look = self.world.look(match.bodies) if self.world else lambda: casts
        readings = self.sensors.read(match.episode.tick, stamp_ns / wire.NS_PER_S, look)
        poses, self.messages, tracks = self.sensors.reported(), [], []
        for stepper, (odometry, scan) in zip(self.steppers, readings, strict=True):
            started_s = time.thread_time()
            message, own = stepper.step(stamp_ns, odometry, scan and as_read(scan), poses)
            self.times_s += [time.thread_time() - started_s] * bool(scan and match.episode.tick)
            self.messages.append(message)
            tracks.append(wire.merge_poses(own, poses))
        for me, message in enumerate(self.messages):
            self.sensors.hear(me, message[game.robot_names[me]])
            for stepper in self.steppers:
                stepper.team.hear(stamp_ns, message)
        return tracks

    def play(self, seconds: float = np.inf) -> Iterator[None]:
        """Yields at each tick, between sensing and moving."""
        while self.match.running and self.match.seconds < seconds:
            tracks = self.sense()
            self.commands = [pilot.step(own)[0] for pilot, own in zip(self.pilots, tracks, strict=True)]
            yield
            self.match.step(self.commands)


def as_read(scan: Scan) -> Scan:
    return scan._replace(ranges=np.where((scan.ranges > 0) & (scan.ranges < np.inf), scan.ranges, np.nan))


def move_furniture(walls: Floor, match: Match, share: float, seed: int) -> Floor:
    """Shifts that share of the free-standing things, or at least one, by 0.3 to 0.5 m, sparing the robots."""
    dice, solid = np.random.default_rng(seed), walls.solid.copy()
    labels, count = ndimage.label(solid, np.ones((3, 3)))
    sizes, (rows, columns) = np.bincount(labels.ravel()), np.indices(solid.shape)
    places = complex(walls.x, walls.y) + walls.resolution * (columns + 1j * rows)
    taken = np.any([abs(places - complex(body.x, body.y)) < 0.25 for body in match.bodies], axis=0)
    pieces = [k for k in range(1, count + 1) if k != labels[0, 0] and sizes[k] < 4 / walls.resolution**2]
    for piece in dice.permutation(pieces)[: max(round(share * len(pieces)), 1)]:
        shift = dice.uniform(0.3, 0.5) * np.exp(1j * dice.uniform(0, 7)) / walls.resolution
        solid[labels == piece] = False
        solid |= np.roll(labels == piece, (round(shift.imag), round(shift.real)), (0, 1)) & ~taken
    return Floor(solid, walls.resolution, walls.x, walls.y)
