"""Owns one real robot's `cmd_vel`. `pe_deploy.watchdog` decides what is sent."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from std_msgs.msg import String

from pe_core.errors import PeError
from pe_core.play import wire
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.odometry import Odometry
from pe_deploy.signals import Heartbeat, Outlook
from pe_deploy.watchdog import ZERO, Watchdog
from pe_policy_node.wheels import PING, Wheels
from pe_ros import mailbox, topics, wiring
from pe_ros.events import Events
from pe_ros.health import Health
from pe_ros.node import PeNode
from pe_ros.real_time import StopButton, beats, steady_s

_WIRING_PERIOD_S = 0.5


class WatchdogNode:
    """It sends a command at every beat, which is a zero unless it is armed."""

    def __init__(self, node: PeNode, fleet: Fleet, name: str) -> None:
        self._node, self._fleet, self._robot = node, fleet, fleet.robot(name)
        self._dog = Watchdog(fleet, name)
        self._was_armed = False
        self._publishers: list[int] | None = None
        self._count_publishers = wiring.publisher_counter(node, self._robot)
        self._button = StopButton(mailbox.button(name))
        self._answers = mailbox.Mailbox(f"{name}/{wiring.WATCHDOG}")
        self._wheels = Wheels(node, self._robot)
        self._health, self._events = Health(node), Events(node)
        self._statuses = topics.watchdog(name).publisher(node)
        sent = replace(wiring.cmd_vel(self._robot), depth=10, reliable=False)
        self._drains = [  # these can wait for the next beat
            node.tap(self._listen(sent, "cmd_vel", self._on_sent)),
            node.tap(self._listen(wiring.odom(self._robot), "odometry", self._on_odometry)),
        ]
        self._listen(topics.HEARTBEAT.latest, "heartbeat", self._on_beat)
        on_command = self._on_person if self._robot.manual else self._on_policy
        self._listen(wiring.cmd_vel_raw(self._robot).latest, "command", on_command)
        if self._robot.manual:
            pairing = wire.Pairing(fleet.game)
            self._listen(topics.tracks(name).latest, "tracks", partial(self._on_tracks, pairing.tracks))
            if pairing.needs_poses:
                self._listen(topics.POSES.latest, "poses", partial(self._on_tracks, pairing.poses))
        if self._robot.perceives:
            self._listen(topics.outlook(name), "perception", self._on_outlook)
        node.create_timer(_WIRING_PERIOD_S, self._check_wiring)

    def serve(self) -> None:
        """Whatever ends this, the last that the base hears is zeros."""
        try:
            for _ in beats(self._node, lambda: self._dog.armed != self._was_armed):
                self._step()
        finally:
            self._dog.press("its watchdog was ended", steady_s())
            self._step()
            self._wheels.part()

    def _step(self) -> None:
        """The base and the guard come first: a publish to another machine can block when the link drops."""
        dog, wheels, name = self._dog, self._wheels, self._robot.name
        for drain in self._drains:
            drain()
        if reason := self._button.pressed():
            dog.press(reason, steady_s())
        if self._publishers not in (None, self._count_publishers()):
            self._check_wiring()  # at once, as a bag may have begun to play
        for answer in self._answers.drain():
            dog.guard.hear(PING.unpack(answer)[0], steady_s())
        if dog.odometry.stamp_s > 0:
            wheels.clock_offset_s = dog.odometry.sender_s(steady_s()) - time.monotonic()
        command = dog.step(now_s := steady_s())
        stale_s = now_s + self._fleet.timeout_s  # only a freeze lasts until then
        if steady_s() < stale_s:
            wheels.send(command)
        if steady_s() >= stale_s:  # before that call, or within it
            wheels.send(ZERO)
        mailbox.post(f"{name}/{wiring.GUARD}", PING.pack(now_s, wheels.clock_offset_s))
        self._statuses.publish(String(data=dog.status(now_s).model_dump_json()))
        if self._was_armed and not dog.armed:
            stamp_ns = int(now_s * wire.NS_PER_S)
            self._events.publish(
                "watchdog_stop", stamp_ns, robot=name, reason=dog.reason, limited=dog.limited
            )
        self._was_armed = dog.armed
        self._health.values.update(armed=dog.armed, last_stop=dog.reason, limited_commands=dog.limited)

    def _listen(self, topic: topics.Topic, kind: str, take: Callable[[Any, float], None]) -> Any:
        def on_message(message: Any) -> None:
            try:
                take(message, steady_s())
            except PeError as error:
                self._health.drop(kind, error)
                self._dog.trip(f"bad {kind}: {error}")

        return topic.subscribe(self._node, on_message)

    def _check_wiring(self) -> None:
        self._publishers = self._count_publishers()
        self._dog.wiring = wiring.check_wiring(self._node, self._fleet, self._robot)

    def _on_sent(self, message: Any, now_s: float) -> None:
        if self._dog.overhear(wire.read_command(self._fleet.game, message), now_s):
            self._wheels.send(ZERO)

    def _on_beat(self, message: String, now_s: float) -> None:
        self._dog.hear_beat(Heartbeat.read(message.data), now_s)

    def _on_odometry(self, message: Any, now_s: float) -> None:
        self._dog.hear_odometry(Odometry.read(message), now_s)

    def _on_policy(self, message: Any, now_s: float) -> None:
        self._dog.hear_policy(wire.read_command(self._fleet.game, message), wire.seconds_of(message), now_s)

    def _on_person(self, message: Any, now_s: float) -> None:
        self._dog.hear_person(wire.read_command(self._fleet.game, message), now_s)

    def _on_tracks(self, pair: Callable[..., Any], message: Any, now_s: float) -> None:
        if step := pair(wire.stamp_of(message), *wire.read_tracks(message)):
            self._dog.hear_tracks(step[2], step[0] / wire.NS_PER_S, now_s)

    def _on_outlook(self, message: String, now_s: float) -> None:
        self._dog.hear_outlook(Outlook.read(message.data), now_s)
