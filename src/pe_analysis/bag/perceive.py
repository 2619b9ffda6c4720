"""Runs the robots' perception again over a bag's scans and odometry, by the code of their nodes."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import merge
from itertools import repeat
from typing import Any

import numpy as np

from pe_analysis.bag.timeline import senses
from pe_analysis.bag.timeline.recording import Recording
from pe_analysis.bag.timeline.robots import Robot
from pe_analysis.bag.timeline.scans import scans
from pe_analysis.bag.timeline.streams import Table
from pe_core.errors import PeError
from pe_core.planar import Planar
from pe_core.play import wire
from pe_core.sensing.scan import Scan
from pe_core.state import POINT
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.odometry import Odometry
from pe_deploy.mock_hardware.sensors import scanned_tick
from pe_deploy.perception.on_clock import OnClock
from pe_deploy.perception.stepper import Stepper

Remade = dict[str, dict[int, wire.Tracks]]
"""Tracks by robot and stamp."""


def scan_topic(recording: Recording, name: str) -> str | None:
    """That of a robot's scans, if the bag has any."""
    fleet = recording.streams.fleet
    topic = fleet.robot(name).topic("scan") if fleet else f"/{name}/scan"
    return topic if topic in recording.streams.topics else None


def perceive(recording: Recording) -> Remade:
    """A simulation's tracks come out as they were. A fleet's depend a little on when each message arrived."""
    game, fleet = recording.played_game(), recording.streams.fleet
    robots = [robot for robot in recording.robots if robot.steps and scan_topic(recording, robot.name)]
    if not robots or (not fleet and len(robots) < game.robots):
        raise PeError(f"{recording.path} lacks the robots' scans, so perception cannot be run again.")
    return _on_clock(recording, fleet, robots) if fleet else _in_lock_step(recording, robots)


def _in_lock_step(recording: Recording, robots: list[Robot]) -> Remade:
    remade: Remade = defaultdict(dict)
    steps = min((robot.steps.rows for robot in robots if robot.steps), key=len)
    odometry = [dict(_odometry(recording, f"/{robot.name}/odom", "stamp_ns")) for robot in robots]
    streams, stamps = [_fresh(_scans(recording, robot)) for robot in robots], iter(steps.stamp_ns.tolist())
    for episode, ticks in senses.by_episode(recording, robots[0], steps):
        game = recording.game_of(episode)
        steppers = [Stepper(game, me, recording.seed, episode) for me in range(game.robots)]
        for tick, (recorded, stamp_ns) in enumerate(zip(ticks, stamps, strict=False)):
            poses, messages = wire.split_poses([recorded])[1], []
            for me, stepper in enumerate(steppers):
                scan = None if scanned_tick(game, me, tick) is None else next(streams[me], None)
                if stamp_ns in odometry[me] and robots[me].name in poses:
                    message, remade[robots[me].name][stamp_ns] = stepper.step(
                        stamp_ns, odometry[me][stamp_ns], scan, poses
                    )
                    messages.append(message)
            for stepper in steppers:
                for message in messages:
                    stepper.team.hear(stamp_ns, message)
    return remade


def _on_clock(recording: Recording, fleet: Fleet, robots: list[Robot]) -> Remade:
    remade: Remade = defaultdict(dict)
    sights, streams = {robot.name: OnClock(fleet, robot.name) for robot in robots}, []
    for robot in robots:
        odometry = _odometry(recording, fleet.robot(robot.name).topic("odom"), "log_ns")
        own = odometry, _scans(recording, robot), _steps(recording, robot)
        streams += [zip(stream, repeat(robot.name)) for stream in own]
    for (log_ns, event), name in merge(*streams, key=lambda entry: entry[0][0]):
        sight, now_s = sights[name], log_ns / wire.NS_PER_S
        if isinstance(event, Odometry):
            sight.eyes.sweeps.hear_odometry(event, now_s)
        elif isinstance(event, Scan):
            sight.hear_scan(event, now_s)
        else:
            message, remade[name][event[0]] = sight.answer(event[0], event[1], now_s)
            for team in filter(None, (each.team for each in sights.values())):
                team.hear(event[0], message)
    return remade


def _steps(recording: Recording, robot: Robot) -> Iterator[tuple[int, Any]]:
    """The stamp of each of its tracks messages, and what that held beside the scan's points."""
    steps: Table = robot.steps.rows if robot.steps else None
    every = (tracks for _, ticks in senses.by_episode(recording, robot, steps) for tracks in ticks)
    for log_ns, stamp_ns, tracks in zip(steps.log_ns.tolist(), steps.stamp_ns.tolist(), every, strict=True):
        yield log_ns, (stamp_ns, {name: body for name, body in tracks.items() if not name.startswith(POINT)})


def _odometry(recording: Recording, topic: str, key: str) -> Iterator[tuple[int, Any]]:
    rows = recording.streams.odometry.get(topic, np.zeros(0))
    for row in rows[np.isfinite(rows.yaw + rows.speed + rows.turn)] if len(rows) else ():
        pose = Planar(complex(row.x, row.y), float(row.yaw))
        yield (
            int(row[key]),
            Odometry(int(row.stamp_ns) / wire.NS_PER_S, pose, float(row.speed), float(row.turn)),
        )


def _scans(recording: Recording, robot: Robot) -> Iterator[tuple[int, Any]]:
    game: Any = recording.game
    lidar = game.lidar_of(game.robot_names.index(robot.name))
    return scans(recording.path, str(scan_topic(recording, robot.name)), lidar, recording.notes)


def _fresh(logged: Iterator[tuple[int, Scan]]) -> Iterator[Scan]:
    """A step that was sent again has its scan in the bag again."""
    last_s = -np.inf
    for _, scan in logged:
        if scan.stamp_s > last_s:
            last_s = scan.stamp_s
            yield scan
