"""How long a node waits for a silent peer."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rclpy.node import Node

from pe_ros import topics
from pe_ros.node import spin_until

REPEAT_S = 0.5
"""A step that lasts this long is sent again. That reaches a node that starts late, whatever discovery
has lost, and tells the others that the referee is alive."""


@contextmanager
def starting(node: Node) -> Iterator[None]:
    """Tell the peers that this node is busy getting ready, however long a compiler or a large map takes."""
    publisher = topics.STARTING.publisher(node)
    yield
    node.destroy_publisher(publisher)


class Patience:
    """Until the peer has answered once it may still be starting.

    Till then a crowded machine's time counts less, and none counts while a node says that it is `starting`.
    """

    def __init__(self, node: Node, seconds: float) -> None:
        self.seconds = seconds
        self._node = node
        self._answered = False

    def wait(self, done: Callable[[], bool], repeat: Callable[[], None] = lambda: None) -> bool:
        """Run callbacks until `done()`, and say whether that came in time."""
        waited_s = 0.0
        while not spin_until(self._node, done, REPEAT_S):
            if self._answered or not self._node.count_publishers(topics.STARTING.name):
                waited_s += REPEAT_S * (1.0 if self._answered else core_share())
            if waited_s >= self.seconds:
                return False
            repeat()
        self._answered = True
        return True


def core_share() -> float:
    """How much of a core each task that wants one gets just now. This one, which only looks, is left out."""
    runnable = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[0])
    return min(1.0, (os.cpu_count() or 1) / max(runnable - 1, 1))
