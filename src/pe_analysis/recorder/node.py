"""Copies messages into a bag, undecoded, with the type and quality of service that each publisher offers."""

import json
import struct
import time
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from operator import itemgetter
from typing import Any, NoReturn

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from std_msgs.msg import Int64

from pe_analysis.bag.writer import BagWriter
from pe_core.game import Game
from pe_core.wire import NS_PER_S
from pe_ros import topics
from pe_ros.lifetime import raise_if_stopping

FLUSH_S = 1.0
_DISCOVER_S = 0.1
_POLL_S = 0.02
_LOCK_STEP_POLL_S = 0.001
_STAMP = struct.Struct("<4xiI")  # leads every message that has a header


@dataclass
class _Tap:
    subscription: Any
    channel: int
    heard: bool = False


class Recorder:
    """It polls its queues, which costs a tenth of what an executor does for this many topics."""

    def __init__(
        self, node: Node, game: Game, bag: BagWriter, others: Iterable[str], *, lock_step: bool
    ) -> None:
        robots = game.robot_names
        stepped = [
            topic(robot).name for robot in robots for topic in (topics.tracks, topics.cmd_vel, topics.odom)
        ]
        shared = [
            topic.name for topic in (topics.TRANSITIONS, topics.GAME, topics.EVENTS, topics.DIAGNOSTICS)
        ]
        self._decisions = [topics.decision(robot).name for robot in robots]
        self._names = list(dict.fromkeys([*shared, *self._decisions, *stepped, *others]))
        self._node, self._bag = node, bag
        self._taps: dict[str, _Tap] = {}
        self._stamps_ns = dict.fromkeys([*stepped, topics.CLOCK.name] if lock_step else [], -1)
        self._names += [topics.CLOCK.name] * lock_step
        self._confirmations = topics.RECORDED.publisher(node) if lock_step else None
        self._ended_ns = self._confirmed_ns = -1

    def run(self) -> NoReturn:
        discovered_s = flushed_s = 0.0
        try:
            while True:
                raise_if_stopping()
                now_s = time.monotonic()
                if now_s - discovered_s > _DISCOVER_S:
                    self._discover()
                    discovered_s = now_s
                if self._drain() and self._confirmations:
                    self._confirm(self._confirmations)
                if now_s - flushed_s > FLUSH_S:
                    self._bag.flush()
                    flushed_s = now_s
                time.sleep(_LOCK_STEP_POLL_S if self._confirmations else _POLL_S)
        finally:
            self._drain()

    def _discover(self) -> None:
        for name in self._names:
            if name not in self._taps and (offers := self._node.get_publishers_info_by_topic(name)):
                reliable = all(o.qos_profile.reliability == ReliabilityPolicy.RELIABLE for o in offers)
                latched = all(o.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for o in offers)
                qos = QoSProfile(
                    history=HistoryPolicy.KEEP_ALL,
                    reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
                    durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
                )
                type_name = offers[0].topic_type
                module, _, kind = type_name.replace("/", ".").rpartition(".")
                self._taps[name] = _Tap(
                    self._node.create_subscription(
                        getattr(import_module(module), kind), name, lambda _: None, qos
                    ),
                    self._bag.add_topic(name, type_name, reliable=reliable, latched=latched),
                )

    def _drain(self) -> bool:
        """Write all that has arrived, in the order that it did, and say whether anything had."""
        arrived = []
        for name, tap in self._taps.items():
            while taken := tap.subscription.handle.take_message(tap.subscription.msg_type, True):
                data, about = taken
                arrived.append(
                    (about["received_timestamp"] or time.time_ns(), about["source_timestamp"], name, data)
                )
        for log_ns, sent_ns, name, data in sorted(arrived, key=itemgetter(0)):
            tap = self._taps[name]
            tap.heard = True
            if self._is_news(name, data):
                self._bag.write(tap.channel, data, log_ns, sent_ns)
        return bool(arrived)

    def _is_news(self, name: str, data: bytes) -> bool:
        """Note how far a lock-step run has come. A step that is sent again is not recorded again."""
        if name in self._stamps_ns:
            sec, nanosec = _STAMP.unpack_from(data)
            last_ns, self._stamps_ns[name] = self._stamps_ns[name], sec * NS_PER_S + nanosec
            return self._stamps_ns[name] != last_ns
        if self._confirmations and name == topics.EVENTS.name:
            event = json.loads(deserialize_message(data, topics.EVENTS.type).data)
            if event["event"] == "episode_end":
                self._ended_ns = round(event["time_s"] * NS_PER_S)
        return True

    def _confirm(self, publisher: Any) -> None:
        """Publish the last stamp that is wholly in the bag: a step's, or that of an episode's end."""
        if self._confirmed_ns < 0:
            self._discover()
            first = [topics.GAME.name, topics.EVENTS.name, *self._decisions]
            if not all(self._taps[name].heard for name in first if name in self._taps):
                return
        stamp_ns = max(min(self._stamps_ns.values()), self._ended_ns)
        if stamp_ns > self._confirmed_ns:
            self._confirmed_ns = stamp_ns
            publisher.publish(Int64(data=stamp_ns))
