"""Measures each robot in a bag, and makes the game that plays like them."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from pe_analysis.bag import base_model, sightings
from pe_analysis.bag.base_model import Drives, Estimate
from pe_analysis.bag.metrics.motion import EPSILON_S, advances
from pe_analysis.bag.timeline import senses, timing
from pe_analysis.bag.timeline.recording import Recording
from pe_analysis.bag.timeline.robots import Robot, Source
from pe_analysis.bag.timeline.streams import Table
from pe_analysis.bag.timeline.timing import by_time
from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.games.drive.rules import DriveGame
from pe_core.games.registry import PRESETS
from pe_core.state import Array

WINDOW_S = 0.1
LONGEST_WINDOW_S = 5.0
SPARSE_S = 0.3
BASE_TIMEOUT_S = 0.5
SETTLE_S = 2.0
MAX_COMMANDS = 5_000
LEAST_DISTANCE_M = 0.5
LEAST_CHANGES = 2
MOST_DELAY_ERROR_S = 0.02
MOST_GAIN_ERROR = 0.025
MOST_UNEXPLAINED = 0.5
LEAST_GAIN = 0.1
ODOMETRY, OUTSIDE = "wheel odometry", "outside pose"

_TOO_LITTLE = "too little motion to tell"


def fit(recording: Recording) -> tuple[dict[str, Any], Game]:
    """A summary, and the bag's game with the median of the robots that could be measured."""
    game = recording.game or PRESETS["pursuit"]
    if not isinstance(game, DriveGame):
        raise PeError(f"Only differential-drive robots can be fitted, and '{game.name}' has none.")
    robots = {robot.name: _Fitter(recording, robot, game).fit() for robot in recording.robots}
    fitted = [robot for robot in robots.values() if not robot["problem"]]
    seen = sightings.measure(recording)
    if not fitted and not seen:
        causes = [f"\n  {name!r}: {robot['problem']}" for name, robot in robots.items()]
        raise PeError(f"No robot could be fitted.{''.join(causes) or ' The bag has no poses or commands.'}")
    allowed_s = game.vary_delay_s / 2  # training adds this much for the link already
    known = {
        "delay_s": [max(r["delay_s"], (r["loop_delay_s"] or 0.0) - allowed_s) for r in fitted],
        "wheel_gain": [robot["gain"] for robot in fitted],
        "accel": [robot["accel"] for robot in fitted if robot["accel"]],
    }
    fields: dict[str, Any] = {
        field: round(float(np.median(values)), 3) for field, values in known.items() if values
    }
    fields |= seen
    if recording.on_floor and "accel" in fields:  # the watchdog allows no more
        fields["accel"] = min(fields["accel"], game.accel)
    try:
        game = game.replace(**fields)
    except PeError as error:
        raise PeError(f"The robots fit {fields}, which the game cannot take: {error}") from None
    return {"bag": str(recording.path), "fields": fields, "robots": robots, "notes": recording.notes}, game


class _Fitter:
    """One robot. Its steps raise `PeError` with the reason that the bag cannot tell."""

    def __init__(self, recording: Recording, robot: Robot, game: DriveGame) -> None:
        self._recording, self._robot, self._half_track = recording, robot, game.half_track

    def fit(self) -> dict[str, Any]:
        """From the outside pose if that will do, and otherwise from what else there is."""
        robot, problem = self._robot, "the bag has no poses for it"
        if robot.virtual or not robot.commands:
            return {"problem": "it is virtual" if robot.virtual else "the bag has no commands for it"}
        own = "true pose" if self._recording.lock_step else ODOMETRY
        sources = {OUTSIDE: robot.outside, own: robot.odometry}
        for kind, source in (sources if any(sources.values()) else {"tracks": robot.path}).items():
            if source:
                try:
                    estimate = self._from(source, by_time(robot.commands.rows))
                except PeError as error:
                    problem = str(error)
                    continue
                if robot.outside and kind != OUTSIDE:
                    self._recording.notes.append(f"{robot.outside.topic} was not used: {problem}.")
                used = {
                    "pose_source": kind,
                    "pose_topic": source.topic,
                    "command_topic": robot.commands.topic,
                }
                return {"problem": None, **used, **estimate.summary(), "loop_delay_s": self._loop_delay_s()}
        return {"problem": problem}

    def _from(self, source: Source, commands: Table) -> Estimate:
        """A base may stop by itself when its commands pause, so where they do, both kinds are tried."""
        poses, odometry = by_time(source.rows), self._robot.odometry
        sparse = (
            odometry and source is not odometry and len(poses) > 1 and np.median(np.diff(poses.t)) > SPARSE_S
        )
        times_s, values = commands.t, np.array([commands.speed, commands.turn])
        paused = values.any(0) & (np.diff(times_s, append=times_s[-1]) > BASE_TIMEOUT_S + 2 * WINDOW_S)
        estimates = []
        for stops_s in [np.zeros(0), times_s[paused] + BASE_TIMEOUT_S][: 1 + int(paused.any())]:
            drives = self._drives(times_s, values, stops_s, poses, askew=source is not odometry)
            if sparse and odometry:
                timed = base_model.estimate(self._drives(times_s, values, stops_s, by_time(odometry.rows)))
                estimates.append(base_model.with_gains_from(drives, timed))
            else:
                estimates.append(base_model.estimate(drives))
        return _trusted(min(estimates, key=lambda estimate: estimate.unexplained))

    def _loop_delay_s(self) -> float | None:
        """From a robot's tracks to where they show its answer: the base's delay, and the network's."""
        robot = self._robot
        if self._recording.on_floor and robot.name in robot.tracks and (pairs := senses.answers(robot)):
            steps, asked = pairs
            values = np.array([asked.speed, asked.turn]) * (steps.episode > 0)
            with suppress(PeError):
                drives = self._drives(steps.t, values, [], by_time(robot.tracks[robot.name]))
                return _trusted(base_model.estimate(drives)).summary()["delay_s"]
        return None

    def _drives(
        self, times_s: Array, values: Array, stops_s: Any, poses: Table, *, askew: bool = False
    ) -> Drives:
        """`stops_s` are times of zero commands that were never sent. `askew`, a marker may be turned."""
        episodes = self._recording.episodes
        if self._recording.lock_step:  # the referee brakes the robots itself
            stops_s = [e.start_s + e.seconds for e in episodes if e.success is not None]
        at = np.searchsorted(times_s, stops_s)
        times_s, values = np.insert(times_s, at, stops_s), np.insert(values, at, 0.0, axis=1)
        changes = np.flatnonzero(np.r_[True, np.diff(values).any(axis=0)])
        moving_on = values[:, -1].any()
        last_s = np.append(
            times_s[changes][MAX_COMMANDS:], times_s[-1] + (WINDOW_S if moving_on else SETTLE_S)
        )[0]
        times_s, values = times_s[changes[:MAX_COMMANDS]], values[:, changes[:MAX_COMMANDS]]

        poses = poses[(poses.t >= times_s[0]) & (poses.t <= last_s) & ~np.isnan(poses.yaw)]
        poses = poses[np.unique(np.floor(poses.t / WINDOW_S + EPSILON_S), return_index=True)[1]]
        start, end = poses[:-1], poses[1:]
        usable = end.t - start.t < LONGEST_WINDOW_S
        if episodes:  # between them, robots are carried
            begins_s, ends_s = np.array([(e.start_s, e.end_s) for e in episodes]).T
            episode = timing.latest(begins_s, start.t + EPSILON_S)
            usable &= (episode >= 0) & (end.t <= ends_s[episode] + EPSILON_S)
        start, end = start[usable], end[usable]
        chord, turned = advances(start, end)
        windows_s, moved = np.array([start.t, end.t]), np.array([chord.real, turned])
        drives = Drives(times_s, values, windows_s, moved, self._half_track)

        asked_m = drives.asked_m()
        if (total_m := abs(asked_m).sum()) < LEAST_DISTANCE_M:
            raise PeError(
                f"{_TOO_LITTLE}: it was sent {total_m:.2f} m between poses, of {LEAST_DISTANCE_M:g} m"
            )
        if len(times_s) <= LEAST_CHANGES:
            raise PeError(f"{_TOO_LITTLE}: its command must change at least {LEAST_CHANGES} times")
        if askew:
            forward = (chord * np.exp(-1j * np.angle(chord @ asked_m))).real
            drives = replace(drives, moved=np.array([forward, turned]))
        return drives


def _trusted(estimate: Estimate) -> Estimate:
    found = estimate.summary()
    if found["unexplained"] > MOST_UNEXPLAINED or found["gain"] < LEAST_GAIN:
        raise PeError("its poses do not follow its commands")
    if found["top_speed"] and found["gain_error"] > MOST_GAIN_ERROR:
        raise PeError(
            f"it was nearly always sent more than its top speed, about {found['top_speed']:.2f} m/s"
        )
    if found["delay_error_s"] > MOST_DELAY_ERROR_S or found["gain_error"] > MOST_GAIN_ERROR:
        doubt = f"{1e3 * found['delay_error_s']:.0f} ms of delay and {found['gain_error']:.0%} of gain"
        raise PeError(f"{_TOO_LITTLE}: the standard errors are {doubt}")
    return estimate
