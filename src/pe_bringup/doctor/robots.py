"""Listens to a fleet's robots for a few seconds, and checks them against the fleet file."""

import math
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node
from std_srvs.srv import Empty

from pe_bringup import remote
from pe_bringup.doctor import lidar
from pe_bringup.doctor.finding import Finding, Verdict
from pe_core.errors import PeError
from pe_core.play import wire
from pe_core.state import Body
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.localiser import Localiser
from pe_deploy.localisation.odometry import Odometry
from pe_deploy.localisation.tf_buffer import TfBuffer, no_way_up
from pe_deploy.signals import Status
from pe_deploy.spec import Robot
from pe_ros import topics, wiring
from pe_ros.node import spin_until

LISTEN_S = 3.0
LEAST_HZ = 10.0
MOST_CLOCK_OFFSET_S = 0.1

Heard = list[tuple[float, Any]]
"""Messages, each with the time of day at which it came."""

Check = tuple[Verdict, str]


def examine(path: Path, name: str | None) -> list[Finding]:
    fleet = Fleet(path)
    robots = [fleet.robot(name)] if name else fleet.robots
    findings = [Finding(str(path), *check) for check in _check_file(fleet, robots)]
    with remote.visit("doctor", rehearsal_only=True) as node:
        patients = [_Patient(node, fleet, robot) for robot in robots if not robot.virtual]
        spin_until(node, lambda: all(patient.is_found() for patient in patients), remote.DISCOVERY_S)
        for patient in patients:
            patient.begin()
        spin_until(node, lambda: not patients, LISTEN_S)
        return findings + [Finding(each.robot.name, *check) for each in patients for check in each.checks()]


def _check_file(fleet: Fleet, robots: list[Robot]) -> Iterator[Check]:
    yield from (_check_policy(fleet, robot) for robot in robots if not robot.manual)
    yield from ((Verdict.NOTE, caution) for caution in fleet.cautions())
    for variable, value in (("ROS_LOCALHOST_ONLY", "1"), ("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")):
        if os.environ.get(variable) == value:
            yield Verdict.NOTE, f"{variable}={value} hides other machines. Unset it if a robot is not found"


def _check_policy(fleet: Fleet, robot: Robot) -> Check:
    try:
        fleet.policy(robot)
    except PeError as error:
        return Verdict.FAIL, str(error)
    return Verdict.OK, f"{robot.name}'s policy fits: {robot.policy or 'the shipped one'}"


def _check_stream(topic: str, heard: Heard, checks: Iterator[Check]) -> Iterator[Check]:
    if not heard:
        yield (
            Verdict.FAIL,
            f"{topic} is silent. Restart its publisher, or if that is AMCL, set its initial pose",
        )
        return
    try:
        yield from checks
    except PeError as error:
        yield Verdict.FAIL, f"{topic} cannot be used: {error}"


class _Patient:
    def __init__(self, node: Node, fleet: Fleet, robot: Robot) -> None:
        self.robot, self._node, self._fleet = robot, node, fleet
        self._odometry = self._listen(wiring.odom(robot))
        self._poses = (
            self._listen(wiring.pose(robot)) if robot.pose_source in ("mocap", "amcl", "lidar") else []
        )
        self._scans = self._listen(wiring.scan(robot)) if robot.perceives else []
        self._located: Body | None = None
        if robot.pose_source == "tf":
            self._tf = TfBuffer(fleet.arena.frames)
            wiring.pose(robot).subscribe(node, self._on_tf)
            topics.tf_static(robot.topic("pose")).subscribe(node, self._tf.hear_static)
        self._statuses = self._listen(topics.watchdog(robot.name).latest)
        self._amcl = node.create_client(Empty, wiring.amcl_update_service(robot))
        self._begun_s = 0.0

    def is_found(self) -> bool:
        asks_amcl = self.robot.pose_source == "amcl"
        return (
            bool(self._odometry) and self._has_its_scan() and (not asks_amcl or self._amcl.service_is_ready())
        )

    def _has_its_scan(self) -> bool:
        return bool(self._scans) or not (
            self.robot.perceives and self._node.count_publishers(self.robot.topic("scan"))
        )

    def begin(self) -> None:
        self._begun_s = time.time()
        if self._amcl.service_is_ready():
            self._amcl.call_async(Empty.Request())

    def checks(self) -> Iterator[Check]:
        robot = self.robot
        problems = wiring.check_wiring(self._node, self._fleet, robot)
        yield from ((Verdict.FAIL, problem) for problem in problems)
        if not problems:
            yield (
                Verdict.OK,
                f"{robot.topic('cmd_vel')} takes {robot.command_type}, and nothing else sends it",
            )
        if self._odometry or not problems:
            yield from _check_stream(robot.topic("odom"), self._odometry, self._check_odometry())
        if robot.pose_source == "tf" and not self._poses:
            yield Verdict.FAIL, no_way_up(robot)
        elif self._poses or not (problems or robot.pose_source in ("odometry", "lidar")):
            yield from _check_stream(robot.topic("pose"), self._poses, self._check_pose())
        if robot.perceives:
            checks = lidar.check(self._fleet, robot, self._odometry, self._scans, self._located)
            yield from _check_stream(robot.topic("scan"), self._scans, checks) if self._scans else checks
        yield self._check_watchdog()

    def _listen(self, topic: topics.Topic) -> Heard:
        heard: Heard = []
        replace(topic, depth=100).subscribe(self._node, lambda message: heard.append((time.time(), message)))
        return heard

    def _on_tf(self, message: Any) -> None:
        news = self._tf.hear(message, now_s := time.time())
        if pose := self._tf.pose(self.robot.tracked_frame, news, now_s):
            self._poses.append((now_s, pose))

    def _check_odometry(self) -> Iterator[Check]:
        topic, last = self.robot.topic("odom"), self._odometry[-1][1]
        offset_s = max(Odometry.read(message).stamp_s - at_s for at_s, message in self._odometry)
        yield self._check_rate(topic, self._odometry)
        clock = f"its clock is {abs(offset_s):.3f} s {'ahead of' if offset_s > 0 else 'behind'} this one"
        if abs(offset_s) <= MOST_CLOCK_OFFSET_S:
            yield Verdict.OK, clock
        else:
            yield Verdict.FAIL, f"{clock}. Synchronise both with chrony, and turn off use_sim_time"
        frames = last.header.frame_id, last.child_frame_id
        if all(frames) and frames[0] != frames[1]:
            yield Verdict.OK, f"odometry follows {frames[1]} in {frames[0]}"
        else:
            yield Verdict.FAIL, f"{topic} has the frames {frames}. Set the driver's odometry and base frames"

    def _check_pose(self) -> Iterator[Check]:
        robot, last = self.robot, self._poses[-1][1]
        if robot.pose_source not in ("amcl", "lidar"):
            yield self._check_rate(robot.topic("pose"), self._poses)
        if self._odometry:
            localiser, body = Localiser(self._fleet, robot), Body(radius=robot.base.radius)
            localiser.hear_odometry(self._odometry[-1][1], self._odometry[-1][0])
            for at_s, message in reversed(self._poses):  # the newest that is no placeholder
                if not localiser.has_fix:
                    localiser.hear_fix(message, at_s)
            if not localiser.has_fix:
                raise PeError("its body is hidden, or upside down. Check the cameras, and its marker")
            localiser.locate(body, self._odometry[-1][0])
            self._located = body
            place = f"x = {body.x:.2f} m, y = {body.y:.2f} m, facing {math.degrees(body.yaw):.0f} degrees"
            text = f"{robot.topic('pose')}, in the frame {last.header.frame_id}, puts it at {place}"
            if why := self._fleet.room.outside(body) or self._fleet.room.is_cut_off(body):
                remedy = "set its initial pose" if robot.pose_source == "amcl" else "check its marker"
                yield Verdict.FAIL, f"{text}. It {why}. Move it in, {remedy}, or correct arena.frames"
            else:
                yield Verdict.OK, text

    def _check_rate(self, topic: str, heard: Heard) -> Check:
        """A message counts only if its stamp is new."""
        firsts = {wire.stamp_of(message): at_s for at_s, message in reversed(heard) if at_s > self._begun_s}
        rate_hz, times_s = len(firsts) / LISTEN_S, [self._begun_s, *sorted(firsts.values())]
        gap_s = np.diff([*times_s, self._begun_s + LISTEN_S]).max()
        text = f"{topic} has new stamps at {rate_hz:.0f} Hz, at most {gap_s:.2f} s apart"
        if rate_hz < LEAST_HZ:
            return Verdict.FAIL, f"{text}. Make its publisher stamp and send at {LEAST_HZ:g} Hz or more"
        if gap_s > self._fleet.timeout_s:
            return (
                Verdict.FAIL,
                f"{text}, which stops the fleet. Turn off Wi-Fi power saving, or raise timeout_s",
            )
        return Verdict.OK, text

    def _check_watchdog(self) -> Check:
        robot = self.robot
        if not self._statuses:
            where = f" --robot {robot.name}` on the robot" if robot.runs_onboard else "`"
            return Verdict.NOTE, f"its watchdog is not running. Run `pe deploy {self._fleet.path.name}{where}"
        try:
            status = Status.read(self._statuses[-1][1].data)
        except PeError as error:
            return Verdict.FAIL, f"its watchdog's status is {error}"
        if status.fleet != self._fleet.digest():
            files = f" or map ({self._fleet.map_place})" if self._fleet.arena.map else ""
            return Verdict.FAIL, f"its watchdog has another fleet file{files}. Copy this one, and restart it"
        return Verdict.OK, f"its watchdog is {'armed' if status.armed else 'disarmed'}"
