"""The figures of a report: for the bag, each episode and each robot."""

import math
from typing import Any

import numpy as np

from pe_analysis.bag.metrics import incidents
from pe_analysis.bag.metrics.clearance import Clearances
from pe_analysis.bag.metrics.games import figures_of
from pe_analysis.bag.metrics.motion import Motion, least
from pe_analysis.bag.timeline import timing
from pe_analysis.bag.timeline.events import Episode
from pe_analysis.bag.timeline.recording import Recording
from pe_analysis.bag.timeline.robots import Robot, path_length_m
from pe_analysis.bag.timeline.timing import by_time
from pe_analysis.bag.timeline.velocity import velocities
from pe_core.play.scores import Scores
from pe_core.play.wire import NS_PER_S
from pe_core.state import Array

_SAME_CLOCK_S = 3600.0


class Analysis:
    """`summary` is plain data, in SI units but where a key says otherwise. Unknown values are None."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.motion = Motion(recording)
        self._clearances = Clearances(recording, self.motion)
        self.figures = figures_of(recording, self.motion)
        self.latency_ms = np.full(self.motion.x.shape, np.nan, np.float32)
        """The latest in each frame, or the worst of several."""
        self.spans: dict[str, dict[str, Array]] = {}
        """By robot and kind of incident."""
        robots = {robot.name: self._robot(index, robot) for index, robot in enumerate(recording.robots)}
        outcomes = [self._episode(episode) for episode in recording.episodes]
        everything = {} if outcomes else self._clearances.of(None)
        gaps = [row["widest_gap_deg"] for row in outcomes if row["success"] and row["widest_gap_deg"]]
        stops = sum(bool(row["stopped"]) for row in outcomes)
        self.summary: dict[str, Any] = {
            "bag": str(recording.path),
            "game": self.motion.game and self.motion.game.name,
            "seed": recording.seed if recording.episodes and not recording.on_floor else None,
            "clock": "simulated" if recording.clock.simulated else "recorder",
            "duration_s": recording.end_s - recording.start_s,
            **self._scores(),
            "widest_gap_deg": float(np.mean(gaps)) if gaps else None,
            "clearance": everything or _least_by_key([row["clearance"] for row in outcomes]),
            "early_stops": stops if stops or recording.on_floor else None,
            "outcomes": outcomes,
            "robots": robots,
            "notes": recording.notes,
        }

    def _scores(self) -> dict[str, Any]:
        """An episode that was cut short is neither won nor lost, but its contacts count."""
        ended = [episode for episode in self.recording.episodes if episode.success is not None]
        played = [episode for episode in ended if not episode.stopped]
        reaches = np.array([episode.capture_distance for episode in played if episode.capture_distance])
        scores = Scores(
            success=np.array([episode.success for episode in played]),
            seconds=np.array([episode.seconds for episode in played]),
            contacts=np.array([episode.contacts for episode in ended]),
            measures={"capture_distance": reaches} if len(reaches) else {},
            fixed_start=self.recording.on_floor or self.motion.has_one_start(),
        )
        unknown = ["success_rate", "ci95"] * (not played) + ["contacts"] * (not ended)
        return scores.summary() | dict.fromkeys(unknown)

    def _episode(self, episode: Episode) -> dict[str, Any]:
        return {
            "episode": episode.number,
            "success": episode.success,
            "seconds": episode.seconds,
            "contacts": episode.contacts,
            "stopped": episode.stopped,
            "start_s": episode.start_s,
            **self.figures.of(episode),
            "capture_distance": episode.capture_distance,
            "clearance": self._clearances.of(episode),
        }

    def _robot(self, index: int, robot: Robot) -> dict[str, Any]:
        recording, motion = self.recording, self.motion
        filter_share, filtered = incidents.filtered(recording, robot)
        dropouts = incidents.dropouts(recording, robot)
        stops = incidents.watchdog_stops(recording, robot)
        self.spans[robot.name] = {"filter": filtered, "watchdog": stops, "dropout": dropouts}
        limited = [e.limited for e in recording.events if (e.event, e.robot) == ("watchdog_stop", robot.name)]
        driven = robot.odometry or robot.path
        speed = abs(velocities(driven.rows)[0]) if driven else np.zeros(0)
        fastest = least(-speed)
        measured, commanded = motion.speed[:, index], motion.commanded_speed[:, index]
        if (both := ~np.isnan(measured + commanded)).any():  # so that their means can be compared
            measured, commanded = measured[both], commanded[both]
        asked_s, latencies_s = incidents.latencies_s(recording, robot)
        if len(asked_s):
            self.latency_ms[:, index] = motion.held(asked_s, 1e3 * latencies_s)
            np.fmax.at(self.latency_ms[:, index], motion.frames_at(asked_s), 1e3 * latencies_s)
        player = recording.players.get(robot.name)
        return {
            "team": robot.team,
            "player": player and player.player,
            "sha256": (player and player.sha256) or None,
            "pose_topic": robot.path and robot.path.topic,
            "command_topic": robot.commands and robot.commands.topic,
            "path_length": driven and path_length_m(driven.rows, (e.start_s for e in recording.episodes)),
            "top_speed": None if fastest is None else -fastest,
            "mean_speed": _mean(abs(measured)),
            "mean_commanded_speed": _mean(abs(commanded)),
            "speed_error": _mean(abs(measured - commanded)),
            "pose_hz": driven and timing.steady_rate_hz(by_time(driven.rows).t),
            "command_hz": robot.commands and timing.steady_rate_hz(by_time(robot.commands.rows).t),
            "latency_ms": timing.spread_ms(latencies_s),
            "pose_age_ms": timing.spread_ms(_ages_s(robot) if not recording.clock.simulated else np.zeros(0)),
            "filter_share": filter_share,
            "watchdog_stops": len(stops) if recording.on_floor else None,
            "watchdog_limited": max(limited, default=None),
            "dropouts": len(dropouts),
            "longest_dropout_s": float(np.diff(dropouts).max(initial=0.0)),
        }


def _ages_s(robot: Robot) -> Array:
    """From an odometry message's stamp to its arrival, which includes any offset between the two clocks."""
    if not robot.odometry:
        return np.zeros(0)
    ages_s = (robot.odometry.rows.log_ns - robot.odometry.rows.stamp_ns) / NS_PER_S
    return ages_s[abs(ages_s) < _SAME_CLOCK_S]


def _mean(values: Array) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean(dtype=float)) if len(known) else None


def _least_by_key(rows: list[dict[str, float | None]]) -> dict[str, float | None]:
    return {key: least(np.array([math.nan if r[key] is None else r[key] for r in rows])) for key in rows[0]}
