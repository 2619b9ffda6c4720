"""Checks one robot's lidar, and how its scans match the map."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pe_bringup.doctor.finding import Verdict
from pe_core.play import wire
from pe_core.state import Body
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.odometry import Odometry
from pe_deploy.perception.on_clock import OnClock, no_scan
from pe_deploy.spec import Robot

LEAST_HZ = 4.0

Heard = Sequence[tuple[float, Any]]


def check(
    fleet: Fleet, robot: Robot, odometry: Heard, scans: Heard, known: Body | None
) -> Iterator[tuple[Verdict, str]]:
    """`known` is where its pose source, or its running perception, puts it."""
    topic, make = robot.topic("scan"), robot.scanner.make
    if not scans:
        yield Verdict.FAIL if robot.lidar or fleet.arena.map else Verdict.NOTE, no_scan(fleet, robot.name)
        return
    read = [(at_s, wire.read_scan(message, make.reach)) for at_s, message in scans]
    fresh_s = sorted({scan.stamp_s: at_s for at_s, scan in reversed(read)}.values())
    rate_hz = (len(fresh_s) - 1) / max(read[-1][0] - read[0][0], 1e-3)
    beams = round(np.median([len(scan.ranges) for _, scan in read]))
    valid = np.mean([np.mean(scan.ranges >= 0.0) for _, scan in read])
    text = f"{topic} has new scans at {rate_hz:.1f} Hz, of {beams} beams, {valid:.0%} of which return"
    if rate_hz < LEAST_HZ:
        yield Verdict.FAIL, f"{text}. It takes {LEAST_HZ:g} Hz or more"
    elif not (0.8 * make.beams[0] <= beams <= 1.2 * make.beams[1] and 0.7 < rate_hz / make.hz < 1.4):
        yield (
            Verdict.NOTE,
            f"{text}, which is not like an {robot.scanner.model}. Set lidar_model ({fleet.place(robot)})",
        )
    else:
        yield Verdict.OK, text
    if fleet.arena.map and odometry:
        yield _check_match(
            fleet, robot, [(at_s, Odometry.read(message)) for at_s, message in odometry] + read, known
        )


def _check_match(fleet: Fleet, robot: Robot, events: Heard, known: Body | None) -> tuple[Verdict, str]:
    sight = OnClock(fleet, robot.name)
    sight.eyes.reported, now_s = {robot.name: known} if known else {}, 0.0
    for now_s, event in sorted(events, key=lambda each: each[0]):
        (sight.eyes.sweeps.hear_odometry if isinstance(event, Odometry) else sight.hear_scan)(event, now_s)
    if (problem := sight.problem(now_s)) or not sight.eyes.locator:
        return Verdict.FAIL, problem
    at, yaw = sight.eyes.scanned_pose()
    place = f"x = {at.real:.2f} m, y = {at.imag:.2f} m, facing {math.degrees(yaw):.0f} degrees"
    return Verdict.OK, f"{sight.eyes.locator.fit:.0%} of its scan fits the map, at {place}"
