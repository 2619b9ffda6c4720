"""Publishes `/pe/events`."""

import json

from rclpy.node import Node
from std_msgs.msg import String

from pe_ros import topics
from pe_ros.convert import NS_PER_S


class Events:
    """Each message is one JSON object, with the kind in `event` and the stamp in `time_s`."""

    def __init__(self, node: Node) -> None:
        self._publisher = topics.EVENTS.publisher(node)

    def publish(self, event: str, stamp_ns: int, **fields: object) -> None:
        self._publisher.publish(
            String(data=json.dumps({"event": event, "time_s": stamp_ns / NS_PER_S, **fields}))
        )
