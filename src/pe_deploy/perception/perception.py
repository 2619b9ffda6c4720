"""One robot's eyes: where it is, whom it sees, and what it must keep away from."""

import cmath
import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pe_core.games.drive.rules import DriveGame
from pe_core.maps.floor import Floor
from pe_core.planar import Planar
from pe_core.play.wire import Tracks
from pe_core.sensing.detection import Target, Targets, candidates
from pe_core.sensing.locator import Locator, slack_of
from pe_core.sensing.matching import LEAST_POINTS, REACH, Cloud, Matcher, tolerance
from pe_core.sensing.obstacles import KEEP, Obstacles
from pe_core.sensing.scan import Rays, Scan
from pe_core.state import POINT, Array, Body
from pe_deploy.perception import explain
from pe_deploy.perception.sweeps import Sweep, Sweeps

VETO = 0.25
"""A target that is farther than this from every evader's reported pose, beyond its slack, is none (m)."""
EMPTY_S = 0.5
"""For how long scans may stay empty where the map predicts returns."""

_HERE = Planar(0j, 0.0)
_LOOKOUT_S = 2.0


class Perception:
    """Keep `reported` at the newest poses that the robots report, and give `sweeps` the odometry.

    Those poses serve safety alone: they veto false targets, and tell robots from what nothing explains.
    On a map it works in the map's frame. In a rectangle it only watches for obstacles, in its odometry's.
    """

    def __init__(self, game: DriveGame, robot: int, walls: Floor | None) -> None:
        self.game, self.robot, self.name = game, robot, game.robot_names[robot]
        self.lidar = game.lidar_of(robot)
        self.reported: Tracks = {}
        self.hints: Sequence[Planar] = ()
        """Roughly where it may be, for when it is lost."""
        self.sweeps = Sweeps(self.lidar, game.body_radius, game.top_turn)
        self.locator = Locator(_matcher(walls)) if walls else None
        self.obstacles = Obstacles(game.body_radius)
        self.last: Sweep | None = None
        self._bodies = dict(zip(game.body_names, game.bodies(), strict=True))
        self._evaders = game.robot_names[game.pursuers :] if robot < game.pursuers else []
        self._width = game.evader_width(robot)
        self._targets = Targets(game.fastest)
        self._frame, self._empty_s = _HERE, 0.0
        self._standing: list[complex] = []

    @property
    def slack(self) -> float:
        return slack_of(self.locator.spread) if self.locator else 0.0

    def hear_scan(self, scan: Scan, now_s: float) -> bool:
        """Says whether it was news."""
        if not (sweep := self.sweeps.take(scan, now_s)):
            return False
        rays, self.last = self._locate(sweep), sweep
        ends = rays.ends()
        self._watch_empty(rays)
        self._suspect_holes(sweep)
        known = [self._disc(name, body) for name, body in self._others()]
        if not self.locator:
            unexplained, covered = self._in_rectangle(known, ends, rays.ranges, now_s)
        elif self.locator.problem:
            unexplained = covered = np.zeros(len(ends), bool)
        else:
            unmapped = self.locator.matcher.clearance(np.where(rays.ranges >= 0.0, ends, 0.0)) > tolerance(
                rays.ranges
            )
            gaps = explain.outside_of(known, ends) - self.slack
            unexplained, covered = unmapped & (gaps > explain.EXPLAINED), gaps < explain.COVERED
            self._detect(rays, ends[unmapped & (rays.ranges < REACH)], sweep.end_s)
        self.obstacles.update(rays, ends, unexplained, covered, sweep.end_s)
        self._standing = self.obstacles.standing(rays.origins[-1])
        return True

    def problem(self, now_s: float, patience_s: float, topic: str) -> str:
        """Why the robot may not move. `patience_s` is how late a scan on that topic may be."""
        if fault := self.sweeps.problem(now_s, patience_s):
            return f"its scan on {topic} {fault}"
        if self._empty_s > EMPTY_S:
            return f"its scan on {topic} is empty, though there are walls in range. Is the lidar covered?"
        return self.locator.problem if self.locator else ""

    def own(self, now_s: float) -> Body | None:
        """Its pose and twist, in its own working frame."""
        if not (odometry := self.sweeps.odometry(now_s)):
            return None
        at, yaw = self._frame.then(odometry.pose)
        velocity = cmath.rect(odometry.speed, yaw)
        return Body(at.real, at.imag, yaw, velocity.real, velocity.imag, odometry.turn, slack=self.slack)

    def targets(self) -> list[Target]:
        """What it takes for evaders within the game's sensing range, before the veto."""
        if not self.last or not self.locator or self.locator.problem:
            return []
        here, reach = self.scanned_pose().at, self.game.sight_range(self.robot)
        return [each for each in self._targets.confirmed(self.last.end_s) if abs(each.at - here) < reach]

    def sightings(self, now_s: float) -> dict[str, Body]:
        """The targets that pass the veto, each under the name of the evader that it is."""
        found, odometry = {}, self.sweeps.odometry(now_s)
        free = {name: body for name, body in self._others() if name in self._evaders and not body.caught}
        for target in sorted(self.targets(), key=lambda each: each.seen_s) if odometry and free else ():
            at, velocity = target.expected(odometry.stamp_s if odometry else 0.0), target.velocity
            gap, name = min((abs(at - Planar.of(body).at) - body.slack, name) for name, body in free.items())
            if gap < VETO + self.slack:
                found[name] = Body(at.real, at.imag, cmath.phase(velocity), velocity.real, velocity.imag)
        return found

    def points(self, now_s: float) -> dict[str, Body]:
        """Tracks of what to keep away from, each with that gap as its slack.

        The near ones are placed from the pose that the filter goes by, so that its error does not matter.
        """
        if not self.last or not (own := self.own(now_s)) or not (told := self.reported.get(self.name)):
            return {}
        into_arena = Planar.of(told).then(Planar.of(own).inverse())
        near = self.obstacles.nearest(
            Planar.of(own).at, self.game.margin + told.slack + self.game.fastest * _LOOKOUT_S
        )
        found = [(into_arena.carry(at), keep) for at, keep in near] + [
            (at, KEEP) for at in self.standing(now_s)
        ]
        return {f"{POINT}{k}": Body(at.real, at.imag, slack=keep) for k, (at, keep) in enumerate(found)}

    def standing(self, now_s: float) -> list[complex]:
        """Unmapped things that paths should go round, in the arena frame."""
        if self.locator:
            return self._standing
        own, told = self.own(now_s), self.reported.get(self.name)
        return (
            [Planar.of(told).then(Planar.of(own).inverse()).carry(at) for at in self._standing]
            if own and told
            else []
        )

    def scanned_pose(self) -> Planar:
        """Where it was at the end of its last scan."""
        return self._frame.then(self.last.odometry) if self.last else self._frame

    def _others(self) -> list[tuple[str, Body]]:
        return [each for each in self.reported.items() if each[0] != self.name and each[0] in self._bodies]

    def _disc(self, name: str, body: Body) -> tuple[complex, float]:
        return complex(body.x, body.y), self._bodies[name].radius + body.slack

    def _locate(self, sweep: Sweep) -> Rays:
        """Returns the rays in the working frame."""
        rays = sweep.rays
        if locator := self.locator:
            was_lost, usable = bool(locator.problem), rays.ranges < REACH
            ways, ranges = np.exp(1j * rays.angles[usable]), rays.ranges[usable]
            cloud = Cloud(rays.origins[usable] + ways * ranges, ways, ranges, sweep.ages_s[usable])
            locator.update(cloud, sweep.odometry, sweep.turn, sweep.end_s, self.hints)
            frame, self._frame = self._frame, locator.origin or _HERE
            if was_lost or locator.problem:
                self.obstacles.move(self._frame.then(frame.inverse()))
            rays = rays._replace(angles=rays.angles + locator.twist[0] + locator.twist[1] * sweep.ages_s)
        return rays.carried(self._frame.then(sweep.odometry))

    def _in_rectangle(
        self, known: list[tuple[complex, float]], ends: Array, ranges: Array, now_s: float
    ) -> tuple[Array, Array]:
        own, told = self.own(now_s), self.reported.get(self.name)
        if not own or not told:
            return np.zeros(len(ends), bool), np.zeros(len(ends), bool)
        points = Planar.of(told).then(Planar.of(own).inverse()).carry(ends)
        walls = explain.beyond_rectangle(self.game.width, self.game.height, points, ranges, told.slack)
        gaps = np.minimum(explain.outside_of(known, points), walls) - told.slack
        return (gaps > explain.EXPLAINED + 0.05 * ranges) & (ranges >= 0.0), gaps < explain.COVERED

    def _detect(self, rays: Rays, points: Array, now_s: float) -> None:
        """Teammates and caught evaders are no secret. A target must have room to be a robot."""
        if self._evaders and self._width and self.locator:
            named = [
                self._disc(name, body)
                for name, body in self._others()
                if body.caught or name not in self._evaders
            ]
            points = points[explain.outside_of(named, points) > explain.EXPLAINED]
            centres, clutter = candidates(points, rays.origins[-1], self._width)
            roomy = self.locator.matcher.clearance(centres) > 0.5 * self.game.body_radius
            self._targets.update(centres[roomy], clutter, now_s)

    def _watch_empty(self, rays: Rays) -> None:
        empty = self.locator is not None and np.count_nonzero(rays.ranges >= 0.0) < LEAST_POINTS
        if empty and self.locator and self.locator.origin:
            empty = self._predicts_returns(rays.origins[-1], np.linspace(0, math.tau, 36)).mean() > 0.2
        self._empty_s = self._empty_s + self.sweeps.period_s if empty else 0.0

    def _suspect_holes(self, sweep: Sweep) -> None:
        if len(angles := self.sweeps.blind.holes(self.sweeps.reach)):
            lidar = self.scanned_pose().then(self.lidar.mount)
            if self.locator and not self.locator.problem:
                angles = angles[self._predicts_returns(lidar.at, angles + lidar.yaw)]
            self.obstacles.suspect(lidar.carry(self.lidar.make.reach[0] * np.exp(1j * angles)), sweep.end_s)

    def _predicts_returns(self, origin: complex, angles: Array) -> Array:
        along = np.arange(0.0, min(self.sweeps.reach, REACH), 0.04)[:, None]
        walls = (
            self.locator.matcher.clearance(origin + along * np.exp(1j * angles)) if self.locator else along
        )
        return np.any(walls < 0.0, axis=0)


_matcher = lru_cache(1)(Matcher)
