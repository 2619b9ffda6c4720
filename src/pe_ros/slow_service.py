"""A service whose answer may come long after its request, while the node carries on."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node


class SlowService:
    """The caller polls it. A coroutine would not do: while one waits, `spin_once` runs nothing else."""

    def __init__(self, node: Node, kind: Any, name: str) -> None:
        group = MutuallyExclusiveCallbackGroup()
        self._service = node.create_service(kind, name, lambda _, response: response, callback_group=group)
        group.beginning_execution(self._service)  # and never ends it, so the executor leaves it alone

    def calls(self) -> Iterator[tuple[Any, Callable[[Any], None]]]:
        """Each request that has come, and the function that sends its response."""
        service = self._service
        while (taken := service.handle.service_take_request(service.srv_type.Request))[1]:
            yield taken[0], partial(service.send_response, header=taken[1])
