"""All robots' states at common times, and the geometry between them."""

import math
from collections import defaultdict

import numpy as np

from pe_analysis.bag.timeline import timing
from pe_analysis.bag.timeline.recording import Recording
from pe_analysis.bag.timeline.robots import Robot
from pe_analysis.bag.timeline.streams import Table
from pe_core.game import Game, Shape
from pe_core.games.hunt.rules import Hunt
from pe_core.state import Array

FRAME_S = 0.05
EPSILON_S = 1e-6
_LONGEST_BRIDGED_S = 1.0


class Motion:
    """Arrays are (frames, robots), and NaN where the bag does not say."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        robots = recording.robots
        self.game = game = recording.game if any(robot.team for robot in robots) else None
        step_s = game.tick_s if game and recording.lock_step else FRAME_S
        sources = [robot.path or robot.commands for robot in robots]
        frames = [np.unique(np.round(source.rows.t / step_s)) for source in sources if source]
        self.times_s = np.unique(np.concatenate([[], *frames])) * step_s
        states = np.full((7, len(self.times_s), len(robots)), np.nan, np.float32)
        for index, robot in enumerate(robots):
            self._fill(robot, states[:, :, index])
        self.x, self.y, self.yaw, self.speed, self.turn, self.commanded_speed, self.commanded_turn = states
        self.scenery = _scenery(recording, game) if game else {}
        """By episode number: each body that is no robot, as its index among those, and its x and y."""
        self._shapes = game.shapes() if game else []
        self._radii = np.array([body.radius for body in game.bodies()] if game else [])

    def span(self, start_s: float, end_s: float) -> slice:
        """The frames between two times, both included."""
        return slice(*np.searchsorted(self.times_s, (start_s - EPSILON_S, end_s + EPSILON_S)).tolist())

    def clearances_m(self, frames: slice, episode: int) -> dict[str, float | None]:
        """The least gap between two robots' edges, a robot and an obstacle, and a robot and a wall."""
        if not self.game:
            return dict.fromkeys(("robot", "obstacle", "wall"))
        x, y = self.x[frames], self.y[frames]
        game, at, radius = self.game, x + 1j * y, self._radii[: self.game.robots]
        a, b = np.triu_indices(game.robots, 1)
        solids = [
            _gaps_m(at - complex(*place), self._shapes[index], self._radii[game.robots + index]) - radius
            for index, *place in self.scenery.get(episode, ())
            if self._shapes[index].solid
        ]
        walls = np.minimum(game.width / 2 - abs(x), game.height / 2 - abs(y)) - radius
        return {
            "robot": least(abs(at[:, a] - at[:, b]) - radius[a] - radius[b]),
            "obstacle": least(np.array(solids)),
            "wall": least(walls) if game.arena.walled else None,
        }

    def chase(self) -> tuple[Array, Array] | None:
        """In each frame, for the evader nearest to capture: that distance, and the widest angle left open."""
        if not isinstance(self.game, Hunt):
            return None
        count, frames = self.game.pursuers, np.arange(len(self.times_s))
        dx, dy = (axis[:, None, :count] - axis[:, count:, None] for axis in (self.x, self.y))
        nearest = np.fmin.reduce(np.hypot(dx, dy), axis=2)
        evader = np.nan_to_num(nearest, nan=np.inf).argmin(axis=1)
        bearings = np.sort(np.arctan2(dy[frames, evader], dx[frames, evader]), axis=1)
        return nearest[frames, evader], np.diff(bearings, append=bearings[:, :1] + math.tau).max(axis=1)

    def _fill(self, robot: Robot, states: Array) -> None:
        if robot.path:
            rows = robot.path.rows
            heading = np.arctan2(self._sample(rows, np.sin(rows.yaw)), self._sample(rows, np.cos(rows.yaw)))
            states[:3] = self._sample(rows, rows.x), self._sample(rows, rows.y), heading
            rows = (robot.odometry or robot.path).rows
            states[3:5] = [self._sample(rows, values) for values in velocities(rows)]
        if robot.commands and (not self.game or self.game.robot.steers):
            rows = by_time(robot.commands.rows)
            held = timing.latest(rows.t, self.times_s + EPSILON_S)
            known = held >= 0
            for episode in self._recording.episodes if self._recording.lock_step else ():
                known[self.span(episode.start_s + episode.seconds, episode.end_s)] = False
            states[5:] = np.where(known, [rows.speed[held], rows.turn[held]], np.nan)

    def _sample(self, rows: Table, values: Array) -> Array:
        order = np.argsort(rows.t, kind="stable")
        times_s = rows.t[order]
        after = np.searchsorted(times_s, self.times_s).clip(max=len(times_s) - 1)
        off_s = np.minimum(abs(times_s[after] - self.times_s), abs(times_s[after - 1] - self.times_s))
        near = off_s <= max(timing.gap_threshold_s(times_s), _LONGEST_BRIDGED_S) / 2
        return np.where(near, np.interp(self.times_s, times_s, values[order]), np.nan)


def velocities(rows: Table) -> tuple[Array, Array]:
    """The forward speed and the turn rate: as reported, or else from one pose to the next."""
    fields = rows.dtype.names or ()
    if "vx" in fields:
        return rows.vx * np.cos(rows.yaw) + rows.vy * np.sin(rows.yaw), rows.turn
    if "speed" in fields and (rows.speed.any() or rows.turn.any()):
        return rows.speed, rows.turn
    steps_s = np.diff(rows.t)
    rates = np.real(advances(rows[:-1], rows[1:])) / np.where(steps_s > 0, steps_s, np.nan)
    return np.r_[np.nan, rates[0]], np.r_[np.nan, rates[1]]


def advances(start: Table, end: Table) -> tuple[Array, Array]:
    """How far, as forward + 1j * left, and through what angle, a robot drives on an arc between poses."""
    turned = (end.yaw - start.yaw + math.pi) % math.tau - math.pi
    heading = start.yaw + turned / 2
    chord = (end.x - start.x + 1j * (end.y - start.y)) * np.exp(-1j * heading)
    return chord / np.sinc(turned / math.tau), turned


def by_time(rows: Table) -> Table:
    """In order of time, with the last of any that share one."""
    rows = rows[np.argsort(rows.t, kind="stable")]
    return rows[np.diff(rows.t, append=np.inf) > 0]


def least(values: Array) -> float | None:
    """The least that is known."""
    known = values[~np.isnan(values)]
    return float(known.min()) if len(known) else None


def _gaps_m(at: Array, shape: Shape, radius: float) -> Array:
    """From points, as x + iy about a body's position, to its edge."""
    if not shape.outline:
        return abs(at) - radius
    corners = np.array(shape.outline) @ (1, 1j)
    edges, offsets = np.roll(corners, -1) - corners, at[..., None] - corners
    return abs(offsets - (offsets / edges).real.clip(0, 1) * edges).min(-1)


def _scenery(recording: Recording, game: Game) -> dict[int, list[tuple[int, float, float]]]:
    """Each at the mean of its tracks in an episode. With no tracks, only a fleet's obstacles are known."""
    found = defaultdict(list)
    for index, name in enumerate(game.body_names[game.robots :]):
        if seen := [robot.tracks[name] for robot in recording.robots if name in robot.tracks]:
            rows: Table = np.concatenate(seen)
            episodes, which, counts = np.unique(rows["episode"], return_inverse=True, return_counts=True)
            means = [(np.bincount(which, rows[axis]) / counts).round(4).tolist() for axis in "xy"]
            for episode, x, y in zip(episodes.tolist(), *means, strict=True):
                found[episode].append((index, x, y))
    if not found and recording.streams.fleet:
        found[0] = [(index, body.x, body.y) for index, body in enumerate(game.bodies()[game.robots :])]
    return dict(found)
