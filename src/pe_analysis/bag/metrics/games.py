"""What each game's report has of its own: figures, charts, and why an episode was lost."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pe_analysis.bag.metrics.motion import EPSILON_S, Motion, least
from pe_analysis.bag.timeline.events import Episode
from pe_analysis.bag.timeline.recording import Recording
from pe_core.games.chase import Chase
from pe_core.games.escort import Escort
from pe_core.games.formation import Formation
from pe_core.games.hunt.rules import Hunt
from pe_core.games.seek import Seek
from pe_core.games.shadow import Shadow
from pe_core.maps.chart import is_clear, path_length, place_of
from pe_core.state import Array


class Column(NamedTuple):
    """A figure of each episode. One with a `mean` also gets a tile, with those words."""

    label: str
    form: str
    meaning: str
    mean: str = ""


class Band(NamedTuple):
    """A range that the rules care about."""

    label: str
    low: float
    high: float


@dataclass
class Chart:
    """Each line has a value for each frame."""

    title: str
    lines: dict[str, Array]
    digits: int = 2
    band: Band | None = None
    top: float | None = None
    """Greater values run off the chart."""


class Figures:
    """Those of any game, or of none. Positions are x + iy, (frames, robots)."""

    unit: ClassVar[str] = "m"
    win: ClassVar[str] = "success"
    bounded: ClassVar[bool] = False
    """Whether the game's rectangle is a boundary even with no walls."""

    def __init__(self, recording: Recording, motion: Motion) -> None:
        self.recording, self.motion, self.at = recording, motion, motion.x + 1j * motion.y
        self.game: Any = motion.game
        self.charts: list[Chart] = []
        self.columns: dict[str, Column] = {}
        self.ring: Band | None = None
        """Drawn round each evader."""
        self.slots: list[list[float]] = []
        """Drawn about the robots' centroid."""
        self.nearest = np.full(len(self.at), np.nan)
        """The distance whose least is an episode's closest approach, between the two `ends`."""
        self.ends = np.full((len(self.at), 2), np.nan, complex)
        self.out_s: dict[int, dict[int, float]] = {episode.number: {} for episode in recording.episodes}
        """When each robot that left the game did, by episode."""
        self.measure()

    def measure(self) -> None:
        """Fill in the attributes."""

    def figures(self, episode: Episode, frames: slice) -> dict[str, Any]:  # noqa: ARG002
        return {}

    def loss(self, episode: Episode, frames: slice, row: dict[str, Any]) -> str:  # noqa: ARG002
        return "Time ran out" if self.timed_out(episode) else "The game's rules ended it"

    def of(self, episode: Episode) -> dict[str, Any]:
        """Its figures. Times run from its start."""
        frames, at = self.played(episode), self.closest_frame(episode)
        row: dict[str, Any] = dict.fromkeys(("closest", "widest_gap_deg", "closest_s", "cause"))
        if at is not None:
            row |= {"closest": float(self.nearest[at]), "closest_s": self.since(episode, at)}
        known = frames.start < frames.stop and not np.isnan(self.at[frames.stop - 1]).any()
        row |= self.figures(episode, frames) if known else {}
        if episode.stopped:
            row["cause"] = f"Stopped by {episode.stopped}"
        elif episode.success is False:
            row["cause"] = (type(self) if known else Figures).loss(self, episode, frames, row)
        return dict.fromkeys([*row, *self.columns]) | row

    def played(self, episode: Episode) -> slice:
        return self.motion.span(episode.start_s, episode.start_s + episode.seconds)

    def since(self, episode: Episode, frame: int) -> float:
        return round(float(self.motion.times_s[frame]) - episode.start_s, 6)

    def timed_out(self, episode: Episode) -> bool:
        return not self.game or episode.seconds > (self.game.max_ticks - 0.5) * self.game.tick_s

    def closest_frame(self, episode: Episode) -> int | None:
        frames = self.played(episode)
        known = least(self.nearest[frames]) is not None
        return frames.start + int(np.nanargmin(self.nearest[frames])) if known else None

    def approach(self, ours: Array, theirs: Array, apart: Array | None = None) -> Array:
        """Follow the nearest pair. Returns the distances, (frames, ours, theirs)."""
        apart = abs(ours[:, :, None] - theirs[:, None]) if apart is None else apart
        frames, pairs = np.arange(len(apart)), ours.shape[1] * theirs.shape[1]
        a, b = np.divmod(np.nan_to_num(apart, nan=np.inf).reshape(-1, pairs).argmin(1), theirs.shape[1])
        self.nearest, self.ends = apart[frames, a, b], np.stack([ours[frames, a], theirs[frames, b]], 1)
        return apart

    def still_in(self) -> Array:
        """The positions, until just after each robot is out."""
        at = self.at.copy()
        for episode in self.recording.episodes:
            for robot, out_s in self.out_s[episode.number].items():
                at[self.motion.span(out_s + 2 * EPSILON_S, episode.end_s), robot] = np.nan
        return at

    def who_is_out(self, episode: Episode, robots: range) -> str:
        times_s = sorted((t, k) for k, t in self.out_s[episode.number].items() if k in robots)
        return ", ".join(f"{self.game.robot_names[k]} at {t - episode.start_s:.1f} s" for t, k in times_s)


class _Capture(Figures):
    win = "capture"

    def measure(self) -> None:
        self.count = len(self.game.teams["pursuer"])
        self.ring = Band("capture distance", 0.0, self.game.capture_distance)
        title = self.follow()
        self.charts.append(Chart(title, {"": self.nearest}, band=self.ring))
        self.columns["closest"] = Column("Closest (m)", ".2f", "from an evader to the nearest pursuer")

    def follow(self) -> str:
        self.approach(self.at[:, : self.count], self.at[:, self.count :])
        return "Evader to nearest pursuer (m)"

    def loss(self, episode: Episode, frames: slice, row: dict[str, Any]) -> str:
        needed = episode.capture_distance or self.game.capture_distance
        nearest = f"no pursuer came nearer than {row['closest']:.3f} m, and a capture needs {needed:.3g} m"
        return f"{super().loss(episode, frames, row)}: {nearest}"


class _Hunt(_Capture):
    def measure(self) -> None:
        super().measure()
        bearings = np.sort(np.angle(self.at[:, : self.count] - self.ends[:, 1:], deg=True), axis=1)
        self.widest = np.diff(bearings, append=bearings[:, :1] + 360).max(axis=1)
        if self.count > 1:
            self.charts.append(Chart("Widest opening around the evader (°)", {"": self.widest}, 0))
            meaning = "between pursuers at the closest approach, seen from the evader"
            self.columns["widest_gap_deg"] = Column("Widest opening (°)", ".0f", meaning)

    def figures(self, episode: Episode, frames: slice) -> dict[str, Any]:  # noqa: ARG002
        return {"widest_gap_deg": least(self.widest[[self.closest_frame(episode)]])}


class _Seek(_Capture):
    def follow(self) -> str:
        """A wall may stand between two robots that are close, so then the way round it counts."""
        self.seen = np.zeros(len(self.at), bool)
        for robot in self.recording.robots[: self.count]:
            for rows in (robot.tracks.get(name) for name in self.game.robot_names[self.count :]):
                if rows is not None:
                    self.seen[self.motion.frames_at(rows.t[rows.caught == 0])] = True
        for episode in self.recording.episodes:
            for k in self.game.teams["evader"]:
                own = self.recording.robots[k].tracks.get(self.game.robot_names[k])
                times_s = [] if own is None else own.t[(own.episode == episode.number) & (own.caught > 0)]
                if len(times_s) or episode.success:
                    self.out_s[episode.number][k] = float(min([*times_s, episode.start_s + episode.seconds]))
        at = self.still_in()
        ours, theirs = at[:, : self.count], at[:, self.count :]
        apart = abs(ours[:, :, None] - theirs[:, None])
        for episode in self.recording.episodes:
            chart = self.recording.game_of(episode.number).charts(episode.number)
            frames = self.motion.span(episode.start_s, episode.end_s)
            for frame, a, b in np.argwhere(apart[frames] > 0) + np.array([frames.start, 0, 0]):
                start, end = ((float(z.real), float(z.imag)) for z in (ours[frame, a], theirs[frame, b]))
                if not is_clear(chart, start, end, 0.0):
                    by_path = path_length(chart, place_of(chart, *start), place_of(chart, *end))
                    apart[frame, a, b] = max(apart[frame, a, b], by_path)
        self.approach(ours, theirs, apart)
        self.columns |= {
            "found_s": Column("Found (s)", ".1f", "when an evader was first detected", "of those found"),
            "share_in_sight": Column("In sight", ".0%", "the time with an evader detected", "of the time"),
        }
        return "Evader to nearest pursuer, round walls (m)"

    def figures(self, episode: Episode, frames: slice) -> dict[str, Any]:
        seen = self.seen[frames]
        return {
            "found_s": self.since(episode, frames.start + seen.argmax()) if seen.any() else None,
            "share_in_sight": float(seen.mean()),
        }

    def loss(self, episode: Episode, frames: slice, row: dict[str, Any]) -> str:
        if row["found_s"] is None:
            return "Time ran out: no pursuer ever detected an evader"
        last_s = self.since(episode, frames.start + np.flatnonzero(self.seen[frames])[-1])
        evaders = self.game.teams["evader"]
        free = ", ".join(self.game.robot_names[k] for k in evaders if k not in self.out_s[episode.number])
        return f"Time ran out with {free} free: sightings ran from {row['found_s']:.1f} s to {last_s:.1f} s"


class _Shadow(Figures):
    bounded = True

    def measure(self) -> None:
        game, speed = self.game, self.motion.speed
        apart = self.approach(self.at[:, :-1], self.at[:, -1:])[..., 0]
        self.ring = Band("watching band", game.separation, game.watch_range)
        self.in_band = (game.separation <= apart) & (apart <= game.watch_range)
        matched = Band("matched speed", 0.0, game.match_speed)
        unlike = abs(speed[:, :-1] - speed[:, -1:])
        distances, differences = (
            dict(zip(game.robot_names, each.T, strict=False)) for each in (apart, unlike)
        )
        self.charts = [
            Chart("Distance to the evader (m)", distances, 1, self.ring, 2 * game.watch_range),
            Chart("Difference from the evader's speed (m/s)", differences, 2, matched, 5 * game.match_speed),
        ]
        self.columns = {
            "closest": Column("Closest (m)", ".1f", "from the evader to the nearest pursuer"),
            "share_in_band": Column("In band", ".0%", "the pursuers' time in the band", "of the time"),
        }

    def figures(self, episode: Episode, frames: slice) -> dict[str, Any]:  # noqa: ARG002
        return {"share_in_band": float(self.in_band[frames][frames.stop - frames.start > 1 :].mean())}

    def loss(self, episode: Episode, frames: slice, row: dict[str, Any]) -> str:  # noqa: ARG002
        game, last, bodies = self.game, frames.stop - 1, self.game.bodies()
        for frame in range(frames.start + 1, frames.stop) if episode.contacts else ():
            steps = (self.at[frame] - self.at[frame - 1]).tolist()  # only the ratio of two speeds counts
            for body, at, step in zip(bodies, self.at[frame].tolist(), steps, strict=False):
                body.x, body.y, body.vx, body.vy = at.real, at.imag, step.real, step.imag
            for k in (k for k in range(game.pursuers) if game.touches(bodies, [], k)):
                near = "another craft" if game.collides(bodies, k) else "an obstacle or the boundary"
                when = f"at {self.since(episode, frame):.1f} s"
                return f"{game.robot_names[k]} came too near {near} {when}, after which its side cannot win"
        if self.nearest[last] > game.watch_range:
            return f"Time ran out with the evader {self.nearest[last]:.1f} m off, beyond watching range"
        if self.in_band[frames].all(axis=1).any():
            return "Time ran out: all reached the band, but never matched its speed and course together"
        most = self.in_band[frames].sum(axis=1).max()
        return f"Time ran out: at most {most} of {game.pursuers} pursuers were in the band at once"


class _Escort(Figures):
    unit, bounded = "units", True

    def measure(self) -> None:
        """An agent that is out is missing from its own tracks. None follow the tick that ends an episode."""
        game, goal = self.game, np.full((len(self.at), 1), np.nan, complex)
        playing = np.ones(self.at.shape)
        for episode in self.recording.episodes:
            frames, out_s = self.motion.span(episode.start_s, episode.end_s), self.out_s[episode.number]
            for _, x, y in (place for place in self.motion.scenery.get(episode.number, ()) if not place[0]):
                goal[frames] = complex(x, y)
            wiped_out = episode.success is False and not (episode.stopped or self.timed_out(episode))
            for k, robot in enumerate(self.recording.robots):
                own = robot.tracks.get(robot.name)
                times_s = [] if own is None else own.t[own.episode == episode.number]
                left_s = float(max(times_s, default=np.inf)) + game.tick_s
                early = left_s < episode.start_s + episode.seconds - EPSILON_S
                if early or (wiped_out and k < game.runners and len(times_s)):
                    out_s[k], playing[self.motion.span(left_s, episode.end_s), k] = left_s, 0
        self.approach(self.still_in()[:, : game.runners], goal)
        roles = dict(zip(("runners", "shielders"), np.hsplit(playing, [game.runners]), strict=True))
        self.charts = [
            Chart("Nearest runner to the goal (units)", {"": self.nearest}, 1),
            Chart("Agents still in", {role: each.sum(axis=1) for role, each in roles.items()}, 0),
        ]
        self.columns = {
            "closest": Column("Closest (units)", ".1f", "from a runner to the goal"),
            "agents_out": Column("Agents out", ".3g", "those tagged or crashed", "in an episode"),
            "out": Column("Who is out", "s", ""),
        }

    def figures(self, episode: Episode, frames: slice) -> dict[str, Any]:  # noqa: ARG002
        out = self.who_is_out(episode, range(self.game.robots))
        return {"agents_out": len(self.out_s[episode.number]), "out": out or None}

    def loss(self, episode: Episode, frames: slice, row: dict[str, Any]) -> str:  # noqa: ARG002
        if self.timed_out(episode):
            return "Time ran out before a runner reached the goal"
        return f"Every runner was out: {self.who_is_out(episode, range(self.game.runners))}"


class _Formation(Figures):
    def measure(self) -> None:
        game, at = self.game, self.at
        others = np.where(np.eye(game.agents), np.nan, abs(at[:, :, None] - at[:, None]))
        self.approach(at, at, others)
        self.slots = np.reshape(game.slots, (-1, 2)).tolist()
        slots = at.mean(axis=1, keepdims=True) + np.array(self.slots) @ (1, 1j)
        self.error = abs(at - slots).max(axis=1)
        self.charts = [
            Chart("Shape error (m)", {"": self.error}, band=Band("in shape", 0, game.slot_distance))
        ]
        self.columns = {
            "shape_error": Column("Shape error (m)", ".2f", "of the robot farthest from its slot", "mean"),
            "share_in_shape": Column("In shape", ".0%", "the time with all near their slots", "of the time"),
            "closest": Column("Closest (m)", ".2f", "between two robots' centres"),
        }

    def figures(self, episode: Episode, frames: slice) -> dict[str, Any]:  # noqa: ARG002
        error = self.error[frames][frames.stop - frames.start > 1 :]
        in_shape = error <= self.game.slot_distance
        return {"shape_error": float(np.nanmean(error)), "share_in_shape": float(in_shape.mean())}

    def loss(self, episode: Episode, frames: slice, row: dict[str, Any]) -> str:
        game = self.game
        if episode.contacts:
            return "A collision ended it"
        if not self.timed_out(episode):
            return "All arrived, but they had never formed the shape"
        goals = [complex(goal.x, goal.y) for goal in game.bodies()[game.agents : 2 * game.agents]]
        arrived = (abs(self.at[frames.stop - 1] - goals) <= game.goal_distance).sum()
        never = "" if row["share_in_shape"] else ", and they never formed the shape"
        return f"Time ran out: {arrived} of {game.agents} had arrived{never}"


_BY_GAME = {
    Hunt: _Hunt,
    Chase: _Capture,
    Seek: _Seek,
    Shadow: _Shadow,
    Escort: _Escort,
    Formation: _Formation,
}


def figures_of(recording: Recording, motion: Motion) -> Figures:
    kind = next((kind for game, kind in _BY_GAME.items() if isinstance(motion.game, game)), Figures)
    return kind(recording, motion)
