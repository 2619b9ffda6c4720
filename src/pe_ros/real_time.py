"""The loop of a node that runs on the clock, and the stops that come from its own host."""

import gc
import os
import time
from collections.abc import Callable, Iterator

import psutil
from rclpy.node import Node

from pe_deploy.signals import BEAT_S
from pe_ros.lifetime import PARENT_VARIABLE
from pe_ros.mailbox import Mailbox
from pe_ros.node import spin_until

_EPOCH_S = time.time() - time.monotonic()


def steady_s() -> float:
    """The time of day at start-up, carried on by the monotonic clock. So it never steps."""
    return _EPOCH_S + time.monotonic()


def beats(node: Node, urgent: Callable[[], bool] = lambda: False) -> Iterator[float]:
    """Run callbacks, and yield `steady_s` at each beat, or sooner when `urgent`. Raises `Stopped`."""
    gc.freeze()  # a full collection of all that was imported would miss several beats
    while True:
        yield steady_s()
        spin_until(node, urgent, BEAT_S - steady_s() % BEAT_S)


class StopButton:
    """A mailbox for reasons to stop. A frozen or dead launcher is one too, as it reads the space bar."""

    def __init__(self, name: str) -> None:
        self._mailbox = Mailbox(name)
        self._launcher = psutil.Process(os.getppid()) if PARENT_VARIABLE in os.environ else None

    def pressed(self) -> str:
        """Why to stop, or nothing."""
        for reason in list(self._mailbox.drain()):
            return reason.decode(errors="replace") or "a stop request"
        try:
            if self._launcher and self._launcher.status() in {psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE}:
                return "pe deploy is frozen or dead"
        except psutil.NoSuchProcess:
            return "pe deploy is dead"
        return ""
