"""An rclpy node with its executor, and waits that end on a stop request or when patience runs out."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click
from rclpy.duration import Duration
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter

from pe_core.errors import PeError
from pe_ros import parameters
from pe_ros.lifetime import AS_NODE, raise_if_stopping
from pe_ros.middleware import running_ros

_SLICE_S = 0.05
_FLUSH_S = 0.2
_LONGEST_COUNTED_S = 0.5


class PeNode(Node):
    """A node that polls its rarely used services, as each one that the executor waits on slows every spin."""

    def __init__(self, name: str, namespace: str, *, has_parameters: bool = False) -> None:
        self._polled: list[Any] = []
        self._tapped: set[Any] = set()
        self._poll_due_s = 0.0
        off = [Parameter("start_type_description_service", value=False)]
        options = {"start_parameter_services": has_parameters, "parameter_overrides": off}
        try:
            super().__init__(name, namespace=namespace, enable_rosout=False, **options)
        except InvalidNamespaceException:
            raise PeError(f"{namespace[1:]!r} is not a ROS name.") from None
        self._polled += self.services
        for publisher in self.publishers:  # of parameter events
            while publisher.event_handlers:
                self.remove_waitable(handler := publisher.event_handlers.pop())
                handler.destroy()

    @property
    def services(self) -> Iterator[Any]:
        return (service for service in super().services if service not in self._polled)

    @property
    def subscriptions(self) -> Iterator[Any]:
        return (each for each in super().subscriptions if each not in self._tapped)

    def tap(self, subscription: Any) -> Callable[[], None]:
        """Keep a subscription from waking the executor. The result runs its callback on all that has come."""
        self._tapped.add(subscription)

        def drain() -> None:
            while taken := subscription.handle.take_message(subscription.msg_type, False):
                subscription.callback(taken[0])

        return drain

    def poll(self, service: Any) -> None:
        """Leave a service to `answer_calls`."""
        self._polled.append(service)

    def answer_calls(self) -> None:
        """`spin_until` calls this, and so must a loop that does not spin."""
        if time.monotonic() > self._poll_due_s:
            self._poll_due_s = time.monotonic() + _SLICE_S
            for service in self._polled:
                request, header = service.handle.service_take_request(service.srv_type.Request)
                if header:
                    service.send_response(service.callback(request, service.srv_type.Response()), header)


@contextmanager
def open_node(name: str, namespace: str) -> Iterator[PeNode]:
    """Start ROS, with a node for `spin_until`. Under `run_node`, the command's options are its parameters."""
    context = click.get_current_context(silent=True)
    context = context if context and context.obj is AS_NODE else None
    with running_ros():
        node = PeNode(name, namespace, has_parameters=bool(context))
        if context:
            parameters.declare(node, context)
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            yield node
            _flush(node)
        finally:
            executor.shutdown()
            node.destroy_node()


def _flush(node: Node) -> None:
    """Give subscribers a moment to take the last messages, which would be lost with their publisher."""
    deadline = time.monotonic() + _FLUSH_S
    for publisher in node.publishers:
        publisher.wait_for_all_acked(Duration(seconds=max(deadline - time.monotonic(), 0)))


def spin_until(node: PeNode, done: Callable[[], bool], timeout_s: float = math.inf) -> bool:
    """Run callbacks until `done()`, and say whether that came in time. Raises `Stopped` on a stop request.

    Time for which this process was itself suspended does not count, so it never blames a peer for that.
    """
    raise_if_stopping()
    while not done():
        if timeout_s <= 0:
            return False
        started = time.monotonic()
        node.executor.spin_once(min(timeout_s, _SLICE_S))
        node.answer_calls()
        timeout_s -= min(time.monotonic() - started, _LONGEST_COUNTED_S)
        raise_if_stopping()
    return True
