"""Calls a running deployment from another terminal, or another machine."""

import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from pe_bringup import isolation
from pe_core.errors import PeError
from pe_deploy.signals import CANCELLED, Heartbeat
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


def start(*, placed: bool, wait_s: float, asked_s: float, episodes: int = 0) -> str:
    """`asked_s` is the monotonic time at which a person asked. Any stop after that cancels it.

    Meant for a rehearsal, this must never arm real robots that share its domain.
    """
    stops = mailbox.Mailbox(f"{mailbox.STARTS}{uuid.uuid4().hex}", isolation.user_domain(os.environ))

    def check_stops() -> None:
        for reason in stops.drain():
            raise PeError(f"{CANCELLED} by a later stop: {reason.decode(errors='replace')}.")

    with closing(stops), visit("start", rehearsal_only=True) as node:
        from rcl_interfaces.srv import SetParametersAtomically
        from rclpy.parameter import Parameter

        from pe_ros import topics

        deadline, beats = time.monotonic() + wait_s, []
        topics.HEARTBEAT.latest.subscribe(node, lambda beat: beats.append((beat.data, time.monotonic())))
        service = _Service(node, SetParametersAtomically, topics.REQUEST_START)

        def found() -> bool:
            check_stops()
            return bool(beats) and service.is_ready()

        _await_referee(node, found, wait_s)
        beat, heard_s = Heartbeat.read(beats[0][0]), beats[0][1]
        # The heartbeat's own delay makes this a little early, so it errs towards cancelling.
        values = {
            "referee": beat.referee,
            "asked_s": beat.stamp_s - (heard_s - asked_s),
            "episodes": episodes,
        }
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        vouch = [Parameter("placed", value=placed).to_parameter_msg()]
        while not (answer := service.call(parameters=parameters + vouch).result).successful:
            vouch = []  # for where they stood when it was typed, and not for wherever they are later
            if answer.reason.startswith(CANCELLED):
                raise PeError(answer.reason)
            if time.monotonic() >= deadline:
                raise PeError("\n  ".join(["The robots are not armed.", *answer.reason.splitlines()]))
            time.sleep(_RETRY_S)
            check_stops()
        return answer.reason


def stop() -> str:
    with visit("stop", rehearsal_only=False) as node:
        from std_srvs.srv import Trigger

        from pe_ros import topics

        service = _Service(node, Trigger, topics.STOP)
        try:
            _await_referee(node, service.is_ready)
            answer = service.call()
        except PeError as error:
            raise PeError(f"{error} No robot has confirmed a stop.") from None
        if not answer.success:
            raise PeError(answer.message)
        return answer.message


def _await_referee(node: Any, found: Callable[[], bool], patience_s: float = 0.0) -> None:
    from pe_ros.node import spin_until

    if not spin_until(node, found, max(patience_s, DISCOVERY_S)):
        raise PeError(
            f"No referee answers in ROS domain {os.environ['ROS_DOMAIN_ID']}. Is `pe deploy` running,"
            " with the same ROS_DOMAIN_ID?"
        )


class _Service:
    def __init__(self, node: Any, kind: Any, name: str) -> None:
        self._node, self._client = node, node.create_client(kind, name)
        self.is_ready = self._client.service_is_ready

    def call(self, **fields: object) -> Any:
        from pe_ros.node import spin_until

        answer = self._client.call_async(self._client.srv_type.Request(**fields))
        if not spin_until(self._node, answer.done, _ANSWER_S):
            raise PeError(f"The referee did not answer within {_ANSWER_S:g} s.")
        return answer.result()
