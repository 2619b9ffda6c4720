"""All robots' states at common times, and the geometry between them."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from pe_analysis.bag.timeline import timing
from pe_analysis.bag.timeline.recording import Recording
from pe_analysis.bag.timeline.robots import Robot
from pe_analysis.bag.timeline.streams import Table
from pe_analysis.bag.timeline.timing import by_time
from pe_analysis.bag.timeline.velocity import velocities
from pe_core.game import Game
from pe_core.games.escort import Escort
from pe_core.games.pursuit import Pursuit
from pe_core.games.tag import Tag
from pe_core.play.match import Match
from pe_core.robots.models import POINT_MASS
from pe_core.state import Array

FRAME_S = 0.05
EPSILON_S = 1e-6
_LONGEST_BRIDGED_S = 1.0
_LEAST_HOLD_S = 0.5  # after which most bases give up a command
_SAME_START = 1e-4  # m and rad

Place = tuple[int, float, float]
"""A body that is no robot: its index among those, and its x and y."""
Scenery = dict[int, list[Place]]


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
        """By episode number."""

    def span(self, start_s: float, end_s: float) -> slice:
        """The frames between two times, both included."""
        return slice(*np.searchsorted(self.times_s, (start_s - EPSILON_S, end_s + EPSILON_S)).tolist())

    def frames_at(self, times_s: Array) -> Array:
        """The last frame that is not after each time."""
        return timing.latest(self.times_s, times_s + EPSILON_S).clip(0)

    def held(self, times_s: Array, values: Array) -> Array:
        """In each frame, the latest of some values in order of time, unless that is stale."""
        at = timing.latest(times_s, self.times_s + EPSILON_S)
        hold_s = max(timing.gap_threshold_s(times_s), _LEAST_HOLD_S)
        known = (at >= 0) & (self.times_s - times_s[at] <= hold_s)
        for episode in self._recording.episodes if self._recording.lock_step else ():
            known[self.span(episode.start_s + episode.seconds, episode.end_s)] = False
        return np.where(known, values[..., at], np.nan)

    def in_play(self) -> Array:
        """Whether each robot was in its own tracks when the tick before each frame began."""
        tick_s, found = self.game.tick_s if self.game else 0.0, []
        for robot in self._recording.robots:
            own = robot.tracks.get(robot.name)
            ticks = [] if own is None else np.round(own.t / tick_s) + 1
            found.append(np.isin(np.round(self.times_s / tick_s), ticks) | (not robot.steps))
        return np.transpose(found)

    def has_one_start(self) -> bool:
        """Whether there are several episodes, and all began alike."""
        episodes = self._recording.episodes
        first = [
            frames.start for e in episodes if (frames := self.span(e.start_s, e.end_s)).start < frames.stop
        ]
        places = np.stack([self.x[first], self.y[first], self.yaw[first]])
        sceneries = {tuple(self.scenery.get(episode.number, ())) for episode in episodes}
        return len(first) > 1 and len(sceneries) == 1 and bool(np.ptp(places, axis=1).max() < _SAME_START)

    def _fill(self, robot: Robot, states: Array) -> None:
        if robot.path:
            rows = robot.path.rows
            heading = np.arctan2(self._sample(rows, np.sin(rows.yaw)), self._sample(rows, np.cos(rows.yaw)))
            states[:3] = self._sample(rows, rows.x), self._sample(rows, rows.y), heading
            rows = (robot.odometry or robot.path).rows
            states[3:5] = [self._sample(rows, values) for values in velocities(rows)]
        if robot.commands:
            rows = by_time(robot.commands.rows)
            states[5:] = self.held(rows.t, np.array(_asked_for(self.game, robot, rows)))

    def _sample(self, rows: Table, values: Array) -> Array:
        order = np.argsort(rows.t, kind="stable")
        times_s = rows.t[order]
        after = np.searchsorted(times_s, self.times_s).clip(max=len(times_s) - 1)
        off_s = np.minimum(abs(times_s[after] - self.times_s), abs(times_s[after - 1] - self.times_s))
        near = off_s <= max(timing.gap_threshold_s(times_s), _LONGEST_BRIDGED_S) / 2
        return np.where(near, np.interp(self.times_s, times_s, values[order]), np.nan)


def _asked_for(game: Game | None, robot: Robot, commands: Table) -> tuple[Array, Array]:
    """The speeds and turn rates. An acceleration asks for the speed that it would settle to."""
    if not game or game.robot.steers:
        return np.copysign(np.hypot(commands.speed, commands.other), commands.speed), commands.turn
    size, unknown = np.hypot(commands.speed, commands.turn), np.full(len(commands), np.nan)
    if isinstance(game, Tag):
        accel, top = (getattr(game, f"{robot.team}_{limit}") for limit in ("accel", "speed"))
        return np.minimum(size.clip(max=1) * accel * game.tick_s / (1 - game.damping), top), unknown
    return unknown if game.robot == POINT_MASS else size, unknown


def advances(start: Table, end: Table) -> tuple[Array, Array]:
    """How far, as forward + 1j * left, and through what angle, a robot drives on an arc between poses."""
    turned = (end.yaw - start.yaw + math.pi) % math.tau - math.pi
    heading = start.yaw + turned / 2
    chord = (end.x - start.x + 1j * (end.y - start.y)) * np.exp(-1j * heading)
    return chord / np.sinc(turned / math.tau), turned


def least(values: Array) -> float | None:
    """The least that is known."""
    known = values[~np.isnan(values)]
    return float(known.min()) if len(known) else None


def _scenery(recording: Recording, game: Game) -> Scenery:
    """Each at the mean of its tracks in an episode. With no tracks, only a fleet's obstacles are known."""
    found: Scenery = defaultdict(list)
    for index, name in enumerate(game.body_names[game.robots :]):
        if seen := [robot.tracks[name] for robot in recording.robots if name in robot.tracks]:
            rows: Table = np.concatenate(seen)
            episodes, which, counts = np.unique(rows["episode"], return_inverse=True, return_counts=True)
            means = [(np.bincount(which, rows[axis]) / counts).round(4).tolist() for axis in "xy"]
            for episode, x, y in zip(episodes.tolist(), *means, strict=True):
                found[episode].append((index, x, y))
    if not found and recording.streams.fleet:
        found[0] = [(index, body.x, body.y) for index, body in enumerate(game.bodies()[game.robots :])]
    return dict(found) | dict(_true_scenery(recording, game) if recording.lock_step else ())


def _true_scenery(recording: Recording, game: Game) -> Iterator[tuple[int, list[Place]]]:
    """Tracks may be noisy or few. So each start is drawn again, and believed if its robots are in place."""
    odometry = [by_time(robot.odometry.rows) for robot in recording.robots if robot.odometry]
    starts = [e for e in recording.events if e.event == "episode_start"]
    for start in starts if len(odometry) == game.robots and isinstance(game, Pursuit | Escort) else ():
        match = Match(game, start.seed)
        match.begin(start.episode)
        first = [rows[timing.latest(rows.t, np.array(start.time_s + EPSILON_S))] for rows in odometry]
        if all(
            math.dist((a.x, a.y), (b.x, b.y)) < _SAME_START for a, b in zip(first, match.bodies, strict=False)
        ):
            bodies = enumerate(match.bodies[game.robots :])
            yield start.episode, [(index, round(body.x, 4), round(body.y, 4)) for index, body in bodies]
