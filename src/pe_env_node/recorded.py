"""Holds a lock-step run until the recorder has each step, so that none is lost however busy the machine."""

from collections.abc import Callable

from rclpy.node import Node
from std_msgs.msg import Int64

from pe_core.errors import PeError
from pe_env_node.lock_step import REPEAT_S
from pe_ros import topics
from pe_ros.node import spin_until

_ROUNDING_NS = 1000  # an episode's end is confirmed from its time in seconds


class Recorded:
    """Listens to the recorder's confirmations."""

    def __init__(self, node: Node, patience_s: float) -> None:
        self._node = node
        self._patience_s = patience_s
        self._stamp_ns = -1
        topics.RECORDED.subscribe(node, self._on_confirmation)

    def wait_for(self, stamp_ns: int, repeat: Callable[[], None]) -> None:
        """`repeat` sends the step again, for a recorder that had not yet found its publishers."""
        waited_s = 0.0
        while not spin_until(self._node, lambda: self._stamp_ns + _ROUNDING_NS >= stamp_ns, REPEAT_S):
            waited_s += REPEAT_S
            if waited_s >= self._patience_s:
                raise PeError(
                    f"The recorder did not keep up within {self._patience_s:g} s."
                    " If it is only slow, raise --patience."
                )
            repeat()

    def _on_confirmation(self, message: Int64) -> None:
        self._stamp_ns = message.data
