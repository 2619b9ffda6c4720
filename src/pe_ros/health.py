"""A node's status on `/diagnostics`, with a count of the messages that it refused."""

from collections import Counter

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from pe_ros import topics

_PERIOD_S = 1.0


class Health:
    """Publishes `values`, and the counts of dropped messages, once a second."""

    def __init__(self, node: Node) -> None:
        self.values: dict[str, object] = {}
        self._dropped: Counter[str] = Counter()
        self._last_reason = ""
        self._node = node
        self._publisher = topics.DIAGNOSTICS.publisher(node)
        node.create_timer(_PERIOD_S, self._publish)

    def drop(self, kind: str, reason: object) -> None:
        """Count a refused message. Only the first of each kind is logged, so that a flood stays readable."""
        self._dropped[kind] += 1
        self._last_reason = f"dropped {kind}: {reason}"
        if self._dropped[kind] == 1:
            self._node.get_logger().warning(self._last_reason)

    def _publish(self) -> None:
        values = self.values | {f"dropped_{kind}": count for kind, count in self._dropped.items()}
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if self._dropped else DiagnosticStatus.OK,
            name=self._node.get_fully_qualified_name(),
            message=self._last_reason or "ok",
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
