"""Serves a real robot. It answers each of the referee's beats, and withholds its tracks on any problem."""

import gc
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from std_msgs.msg import String

from pe_core.errors import PeError
from pe_core.play import wire
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.frames import Frames
from pe_deploy.localisation.odometry import Odometry
from pe_deploy.perception.on_clock import OnClock
from pe_deploy.signals import BEAT_S
from pe_deploy.spec import Frame
from pe_ros import convert, topics, wiring
from pe_ros.health import Health
from pe_ros.node import PeNode, spin_until
from pe_ros.real_time import steady_s

_OUTLOOK_PERIOD_S = 0.25


class OnClockNode:
    """Under `detection: referee`, and in a rectangle, it adds its scan's points to the referee's tracks."""

    def __init__(self, node: PeNode, fleet: Fleet, name: str) -> None:
        self._node, self._game, self._robot = node, fleet.game, fleet.robot(name)
        self._sight, self._health, self._pairing = (
            OnClock(fleet, name),
            Health(node),
            wire.Pairing(fleet.game),
        )
        self._frames = Frames(fleet.arena.frames, Frame())
        self._writer, self._problem, self._told_tick = convert.TracksWriter(), "it is starting", -1
        self._tracks, self._outlooks = (
            topics.tracks(name).publisher(node),
            topics.outlook(name).publisher(node),
        )
        self._poses = wiring.pose(self._robot).publisher(node) if self._robot.pose_source == "lidar" else None
        polled: list[tuple[topics.Topic, Any]] = [
            (wiring.odom(self._robot), self._on_odometry),
            (wiring.scan(self._robot), self._on_scan),
        ]
        polled += [(topics.initial_pose(name), self._on_initial_pose)] * bool(self._poses)
        if team := self._sight.team:
            self._team = topics.team(self._robot.team).publisher(node)
            self._listen(topics.POSES.latest, self._on_poses)
            polled += [(replace(topics.team(self._robot.team), reliable=False), self._on_told)] * bool(
                team.mates
            )
        else:
            self._listen(topics.referee_tracks(name).latest, partial(self._on_half, self._pairing.tracks))
            if self._pairing.needs_poses:
                self._listen(topics.POSES.latest, partial(self._on_half, self._pairing.poses))
        self._drains = [node.tap(self._listen(topic, take)) for topic, take in polled]
        self._due_s, self._answered = -math.inf, False

    def serve(self) -> NoReturn:
        """The referee's beats wake it, and it then takes what else has come."""
        gc.freeze()
        while True:
            self._answered = False
            spin_until(self._node, lambda: self._answered, 1.5 * BEAT_S)
            for drain in self._drains:
                drain()
            self._look_out(steady_s())

    def _look_out(self, now_s: float) -> None:
        if now_s >= self._due_s:
            self._sight.is_published = bool(self._node.count_publishers(self._robot.topic("scan")))
        problem, self._problem = self._problem, self._sight.problem(now_s)
        if now_s >= self._due_s or bool(problem) != bool(self._problem):
            self._due_s = now_s + _OUTLOOK_PERIOD_S
            self._outlooks.publish(String(data=self._sight.outlook(now_s).model_dump_json()))

    def _listen(self, topic: topics.Topic, take: Callable[[Any, float], None]) -> Any:
        def on_message(message: Any) -> None:
            try:
                take(message, steady_s())
            except PeError as error:
                self._health.drop(topic.name, error)
                self._sight.refusal = str(error) if take == self._on_scan else self._sight.refusal

        return topic.subscribe(self._node, on_message)

    def _on_odometry(self, message: Any, now_s: float) -> None:
        self._sight.eyes.sweeps.hear_odometry(Odometry.read(message), now_s)

    def _on_scan(self, message: Any, now_s: float) -> None:
        eyes, scan = self._sight.eyes, wire.read_scan(message, self._sight.eyes.lidar.make.reach)
        self._sight.refusal = ""
        if self._sight.hear_scan(scan, now_s) and self._poses and eyes.locator and eyes.last:
            self._poses.publish(convert.write_fix(eyes.last.end_s, eyes.scanned_pose(), eyes.locator.spread))
        self._health.values["fit"] = eyes.locator and round(eyes.locator.fit, 2)

    def _on_initial_pose(self, message: Any, _: float) -> None:
        self._sight.suggest(self._frames.to_arena(message.header.frame_id, message.pose.pose))

    def _on_told(self, message: Any, _: float) -> None:
        if self._sight.team and self._robot.name not in message.joint_names[1:2]:
            self._sight.team.hear(wire.stamp_of(message), wire.read_tracks(message)[1])

    def _on_poses(self, message: Any, now_s: float) -> None:
        episode, poses = wire.read_tracks(message)
        self._answer(wire.stamp_of(message), episode, wire.merge_poses({}, poses), now_s)

    def _on_half(self, pair: Callable[..., Any], message: Any, now_s: float) -> None:
        if step := pair(wire.stamp_of(message), *wire.read_tracks(message)):
            self._answer(step[0], step[1], step[2], now_s)

    def _answer(self, stamp_ns: int, episode: int, given: wire.Tracks, now_s: float) -> None:
        (message, tracks), stamp = self._sight.answer(stamp_ns, given, now_s), convert.to_time(stamp_ns)
        self._answered = True
        if self._problem:
            return
        self._writer.write(stamp, episode, tracks)
        self._tracks.publish(self._writer.message)
        if message and self._told_tick != (tick := wire.tick_of(self._game, stamp_ns)):
            self._told_tick = tick
            self._writer.write(stamp, episode, message)
            self._team.publish(self._writer.message)
