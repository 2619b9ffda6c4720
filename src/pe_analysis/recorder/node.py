"""Copies messages into a bag, undecoded, with the quality of service that each publisher offers."""

import json
import struct
import time
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NoReturn

from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from std_msgs.msg import Float64MultiArray, Int64

from pe_analysis.bag.timeline.recording import POLL_S
from pe_analysis.bag.writer import BagWriter
from pe_analysis.recorder.selection import Selection, stored_name
from pe_core.play.wire import NS_PER_S
from pe_ros import topics
from pe_ros.lifetime import Stopped, raise_if_stopping
from pe_ros.node import PeNode

FLUSH_S = 1.0
_DISCOVER_S = 0.1
_LOCK_STEP_POLL_S = 0.001
_LINGER_S = 0.5  # real robots are stopped at the same moment as this node, and their last messages matter
_STAMP = struct.Struct("<4xiI")  # leads every message that has a header


@dataclass
class _Tap:
    subscription: Any
    channel: int


class Recorder:
    """It polls its queues, which costs less than an executor does for this many topics."""

    def __init__(self, node: PeNode, bag: BagWriter, selection: Selection) -> None:
        self._node, self._bag = node, bag
        self._topics = [*selection.awaited, *selection.others, *selection.stepped]
        self._unheard = {topic.name for topic in selection.awaited}
        self._stamps_ns = {topic.name: -1 for topic in selection.stepped}
        self._decisions: dict[str, Any] = {}
        self._taps: dict[str, _Tap] = {}
        self._confirmations = topics.RECORDED.publisher(node)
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
                if self._drain() and not self._unheard:
                    self._confirm()
                self._node.answer_calls()
                if now_s - flushed_s > FLUSH_S:
                    self._bag.flush()
                    flushed_s = now_s
                time.sleep(_LOCK_STEP_POLL_S if self._stamps_ns else POLL_S)
        except Stopped:
            time.sleep(0.0 if self._stamps_ns else _LINGER_S)
            self._drain()
            raise

    def _discover(self) -> None:
        for topic in self._topics:
            if topic.name in self._taps:
                continue
            type_name = f"{topic.type.__module__.partition('.')[0]}/msg/{topic.type.__name__}"
            ends = self._node.get_publishers_info_by_topic(topic.name)
            if offers := [end.qos_profile for end in ends if end.topic_type == type_name]:
                reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
                latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
                qos = QoSProfile(
                    history=HistoryPolicy.KEEP_ALL,
                    reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
                    durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
                )
                self._taps[topic.name] = _Tap(
                    self._node.create_subscription(topic.type, topic.name, lambda _: None, qos),
                    self._bag.add_topic(stored_name(topic), type_name, reliable=reliable, latched=latched),
                )

    def _drain(self) -> bool:
        """Write all that has arrived, in the order that it did, and say whether anything had."""
        arrived = []
        for name, tap in self._taps.items():
            while taken := tap.subscription.handle.take_message(tap.subscription.msg_type, True):
                data, about = taken
                log_ns = about["received_timestamp"] or time.time_ns()
                arrived.append((log_ns, about["source_timestamp"], name, data))
        for log_ns, sent_ns, name, data in sorted(arrived, key=itemgetter(0)):
            self._unheard.discard(name)
            if self._is_news(name, data):
                self._bag.write(self._taps[name].channel, data, log_ns, sent_ns)
        return bool(arrived)

    def _is_news(self, name: str, data: bytes) -> bool:
        """Note how far a lock-step run has come. A step that is sent again is not recorded again."""
        if name in self._stamps_ns:
            sec, nanosec = _STAMP.unpack_from(data)
            last_ns, self._stamps_ns[name] = self._stamps_ns[name], sec * NS_PER_S + nanosec
            return self._stamps_ns[name] != last_ns
        if self._stamps_ns and name.endswith("/decision"):
            last, self._decisions[name] = (
                self._decisions.get(name),
                deserialize_message(data, Float64MultiArray),
            )
            return self._decisions[name] != last
        if self._stamps_ns and name == topics.EVENTS.name:
            event = json.loads(deserialize_message(data, topics.EVENTS.type).data)
            if event["event"] == "episode_end":
                self._ended_ns = round(event["time_s"] * NS_PER_S)
        return True

    def _confirm(self) -> None:
        """Publish the last stamp that is wholly in the bag: a step's, or that of an episode's end.

        On the clock there are no steps, and a single 0 says that the recording has begun.
        """
        stamp_ns = max(min(self._stamps_ns.values(), default=0), self._ended_ns)
        if stamp_ns > self._confirmed_ns:
            if self._confirmed_ns < 0:
                self._discover()
            self._confirmed_ns = stamp_ns
            self._confirmations.publish(Int64(data=stamp_ns))
