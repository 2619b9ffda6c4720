"""Calls a running deployment from another terminal, or another machine."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pe_bringup import isolation
from pe_core.errors import PeError
from pe_ros import mailbox

DISCOVERY_S = 8.0
_ANSWER_S = 5.0
_RETRY_S = 0.25


@contextmanager
def visit(name: str, *, rehearsal_only: bool) -> Iterator[Any]:
    """A node in the user's domain. With `rehearsal_only`, a rehearsal there keeps it to this host."""
    isolation.require_rclpy()
    domain = isolation.user_domain(os.environ)
    if rehearsal_only and mailbox.is_served(mailbox.REHEARSAL, domain):
        environment = isolation.on_loopback(os.environ)
        os.environ.clear()
        os.environ.update(environment)
    os.environ["ROS_DOMAIN_ID"] = str(domain)
    from pe_ros.node import open_node

    with open_node(f"{name}_{os.getpid()}", "/pe") as node:
        yield node


def start(*, placed: bool, wait_s: float) -> str:
    """Meant for a rehearsal, this must never arm real robots that share its domain."""
    with visit("start", rehearsal_only=True) as node:
        from pe_ros import topics

        deadline = time.monotonic() + wait_s
        if placed:
            _Service(node, topics.PLACED, wait_s).call()
        service = _Service(node, topics.START, wait_s)
        while not (answer := service.call()).success:
            if time.monotonic() >= deadline:
                raise PeError("\n  ".join(["The robots are not armed.", *answer.message.splitlines()]))
            time.sleep(_RETRY_S)
        return answer.message


def stop() -> str:
    with visit("stop", rehearsal_only=False) as node:
        from pe_ros import topics

        try:
            answer = _Service(node, topics.STOP).call()
        except PeError as error:
            raise PeError(f"{error} No robot has confirmed a stop.") from None
        if not answer.success:
            raise PeError(answer.message)
        return answer.message


class _Service:
    def __init__(self, node: Any, name: str, patience_s: float = 0.0) -> None:
        from std_srvs.srv import Trigger

        self._node, self._client = node, node.create_client(Trigger, name)
        if not self._client.wait_for_service(max(patience_s, DISCOVERY_S)):
            raise PeError(
                f"No referee answers in ROS domain {os.environ['ROS_DOMAIN_ID']}. Is `pe deploy` running,"
                " with the same ROS_DOMAIN_ID?"
            )

    def call(self) -> Any:
        from pe_ros.node import spin_until

        answer = self._client.call_async(self._client.srv_type.Request())
        if not spin_until(self._node, answer.done, _ANSWER_S):
            raise PeError(f"The referee did not answer within {_ANSWER_S:g} s.")
        return answer.result()
