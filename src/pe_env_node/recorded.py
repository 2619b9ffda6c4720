"""Holds a lock-step run until the recorder has each step, so that none is lost however busy the machine."""

from collections.abc import Callable

from rclpy.node import Node
from std_msgs.msg import Int64

from pe_core.errors import PeError
from pe_ros import topics
from pe_ros.patience import Patience

_ROUNDING_NS = 1000  # an episode's end is confirmed from its time in seconds


class Recorded:
    """Listens to the recorder's confirmations."""

    def __init__(self, node: Node, patience_s: float) -> None:
        self._patience = Patience(node, patience_s)
        self._stamp_ns = -1
        topics.RECORDED.subscribe(node, self._on_confirmation)

    def wait_for(self, stamp_ns: int, repeat: Callable[[], None]) -> None:
        """`repeat` sends the step again, for a recorder that had not yet found its publishers."""
        if not self._patience.wait(lambda: self._stamp_ns + _ROUNDING_NS >= stamp_ns, repeat):
            raise PeError(
                f"The recorder did not keep up within {self._patience.seconds:g} s."
                " If it is only slow, raise --patience."
            )

    def _on_confirmation(self, message: Int64) -> None:
        self._stamp_ns = message.data
