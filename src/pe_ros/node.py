"""An rclpy node with its executor, and waits that end on a stop request or when patience runs out."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rclpy
from rclpy.duration import Duration
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from pe_core.errors import PeError
from pe_ros.lifetime import raise_if_stopping
from pe_ros.middleware import ensure_profile

_SLICE_S = 0.05
_FLUSH_S = 0.2
_LONGEST_COUNTED_S = 0.5


def quiet_node(name: str, namespace: str) -> Node:
    """A node without rclpy's own topics and services, which would slow every spin."""
    node = Node(
        name,
        namespace=namespace,
        enable_rosout=False,
        start_parameter_services=False,
        parameter_overrides=[Parameter("start_type_description_service", value=False)],
    )
    for publisher in list(node.publishers):  # of parameter events
        node.destroy_publisher(publisher)
    return node


@contextmanager
def open_node(name: str, namespace: str) -> Iterator[Node]:
    """Start ROS, with a node for `spin_until`."""
    ensure_profile()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = quiet_node(name, namespace)
    except InvalidNamespaceException:
        raise PeError(f"{namespace[1:]!r} is not a ROS name.") from None
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        yield node
        _flush(node)
    finally:
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()


def _flush(node: Node) -> None:
    """Give subscribers a moment to take the last messages, which would be lost with their publisher."""
    deadline = time.monotonic() + _FLUSH_S
    for publisher in node.publishers:
        publisher.wait_for_all_acked(Duration(seconds=max(deadline - time.monotonic(), 0)))


def spin_until(node: Node, done: Callable[[], bool], timeout_s: float = math.inf) -> bool:
    """Run callbacks until `done()`, and say whether that came in time. Raises `Stopped` on a stop request.

    Time for which this process was itself suspended does not count, so it never blames a peer for that.
    """
    raise_if_stopping()
    while not done():
        if timeout_s <= 0:
            return False
        started = time.monotonic()
        node.executor.spin_once(min(timeout_s, _SLICE_S))
        timeout_s -= min(time.monotonic() - started, _LONGEST_COUNTED_S)
        raise_if_stopping()
    return True
