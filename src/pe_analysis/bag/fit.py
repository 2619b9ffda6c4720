"""Measures each robot in a bag, and makes the game that plays like them."""

from dataclasses import asdict
from typing import Any

import numpy as np

from pe_analysis.bag import base_model, timing
from pe_analysis.bag.motion import EPSILON_S, advances, by_time
from pe_analysis.bag.recording import Recording
from pe_analysis.bag.robots import Robot
from pe_analysis.bag.streams import Table
from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.games import PRESETS
from pe_core.games.pursuit import Pursuit
from pe_core.wire import FRAME

WINDOW_S = 0.2
LONGEST_WINDOW_S = 5.0
MAX_COMMANDS = 10_000
LEAST_DISTANCE_M = 0.5
LEAST_CHANGES = 4
MOST_DELAY_ERROR_S = 0.02
MOST_GAIN_ERROR = 0.025
MOST_UNEXPLAINED = 0.5

_FIELDS = {"delay_s": "delay_s", "wheel_gain": "gain", "accel": "accel"}


def fit(recording: Recording) -> tuple[dict[str, Any], Game]:
    """A summary, and the bag's game with the median of the robots that could be measured."""
    game = recording.game or PRESETS["pursuit"]
    if not isinstance(game, Pursuit):
        raise PeError(f"Only differential-drive robots can be fitted, and '{game.name}' has none.")
    robots = {robot.name: _fit_robot(recording, robot) for robot in recording.robots}
    fitted = [robot for robot in robots.values() if not robot["problem"]]
    if not fitted:
        causes = [f"\n  {name}: {robot['problem']}" for name, robot in robots.items()]
        raise PeError(f"No robot could be fitted.{''.join(causes) or ' The bag has no poses or commands.'}")
    known = {field: [r[key] for r in fitted if r[key] is not None] for field, key in _FIELDS.items()}
    fields = {field: round(float(np.median(values)), 3) for field, values in known.items() if values}
    try:
        game = game.replace(**fields)
    except PeError as error:
        raise PeError(f"The robots fit {fields}, which the game cannot take: {error}") from None
    return {"bag": str(recording.path), "fields": fields, "robots": robots, "notes": recording.notes}, game


def _fit_robot(recording: Recording, robot: Robot) -> dict[str, Any]:
    source = robot.outside or robot.odometry or robot.path
    if not (source and robot.commands):
        return {"problem": f"the bag has no {'commands' if source else 'poses'} for it"}
    kind = "outside pose" if robot.outside else "wheel odometry" if robot.odometry else "tracks"
    if recording.clock.simulated and recording.streams.frames.get(source.topic) == FRAME:
        kind = "true pose"
    used = {"pose_source": kind, "pose_topic": source.topic, "command_topic": robot.commands.topic}
    drives = _drives(recording, by_time(robot.commands.rows), by_time(source.rows))
    if problem := _too_little(drives):
        return used | {"problem": f"too little motion to tell: {problem}"}
    estimate = base_model.estimate(drives)
    if estimate.unexplained > MOST_UNEXPLAINED:
        return used | {"problem": f"{source.topic} does not follow {robot.commands.topic}"}
    if estimate.delay_error_s > MOST_DELAY_ERROR_S or estimate.gain_error > MOST_GAIN_ERROR:
        doubt = f"{1e3 * estimate.delay_error_s:.0f} ms of delay and {estimate.gain_error:.0%} of gain"
        return used | {"problem": f"too little motion to tell: the standard errors are {doubt}"}
    return used | {"problem": None, **asdict(estimate)}


def _drives(recording: Recording, commands: Table, poses: Table) -> base_model.Drives:
    command_s, values = commands.t, np.array([commands.speed, commands.turn])
    starts_s = np.array([episode.start_s for episode in recording.episodes])
    if recording.clock.simulated:  # the referee brakes the robots itself, with no message
        ends_s = [
            episode.start_s + episode.seconds for episode in recording.episodes if episode.success is not None
        ]
        at = np.searchsorted(command_s, ends_s)
        command_s, values = np.insert(command_s, at, ends_s), np.insert(values, at, 0.0, axis=1)
    changes = np.r_[True, np.diff(values).any(axis=0)]
    last_s = np.append(command_s[changes][MAX_COMMANDS:], command_s[-1] + WINDOW_S)[0]
    command_s, values = command_s[changes][:MAX_COMMANDS], values[:, changes][:, :MAX_COMMANDS]

    poses = poses[(poses.t >= command_s[0]) & (poses.t <= last_s) & ~np.isnan(poses.yaw)]
    poses = poses[np.unique(np.floor(poses.t / WINDOW_S + EPSILON_S), return_index=True)[1]]
    start, end = poses[:-1], poses[1:]
    carried = np.diff(timing.latest(starts_s, poses.t + EPSILON_S)) != 0
    usable = ~carried & (end.t - start.t < LONGEST_WINDOW_S)
    start, end = start[usable], end[usable]
    return base_model.Drives(command_s, values, np.array([start.t, end.t]), np.array(advances(start, end)))


def _too_little(drives: base_model.Drives) -> str | None:
    asked_m = abs(drives.predict(0, 0.0, 1.0, 1e3)).sum()
    if asked_m < LEAST_DISTANCE_M:
        return f"it was sent {asked_m:.2f} m between poses, and {LEAST_DISTANCE_M:g} m is needed"
    if (changes := len(drives.command_s) - 1) < LEAST_CHANGES:
        return f"its command changed {changes} times, and {LEAST_CHANGES} are needed"
    return None
