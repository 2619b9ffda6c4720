"""The services that pause a simulated run, step it, and end an episode."""

import math
from collections.abc import Callable
from functools import partial

from std_srvs.srv import Trigger

from pe_ros import topics
from pe_ros.node import PeNode


class Controls:
    """The referee asks `paused` before each tick, and then calls `spend_tick`."""

    def __init__(self, node: PeNode) -> None:
        self.ending = False
        """Whether this episode is to end with its next tick."""
        self._node, self._ticks_left = node, math.inf
        acts = {topics.PAUSE: self._pause, topics.RESUME: self._resume, topics.STEP: self._step}
        for name, act in (acts | {topics.END_EPISODE: self._end}).items():
            node.poll(node.create_service(Trigger, name, partial(_answer, act)))

    @property
    def rate(self) -> float:
        """Simulated seconds per second, or 0 for flat out."""
        return self._node.get_parameter("rate").value

    @property
    def paused(self) -> bool:
        return not (self._ticks_left or self.ending)

    def spend_tick(self) -> None:
        self._ticks_left = max(self._ticks_left - 1, 0)

    def _pause(self) -> str:
        self._ticks_left = 0
        return "Paused."

    def _resume(self) -> str:
        self._ticks_left = math.inf
        return "Playing."

    def _step(self) -> str:
        self._ticks_left = 1 if self._ticks_left == math.inf else self._ticks_left + 1
        return "Playing one tick, and then pausing."

    def _end(self) -> str:
        self.ending = True
        return "Ending this episode, which is not scored."


def _answer(act: Callable[[], str], *_: object) -> Trigger.Response:
    return Trigger.Response(success=True, message=act())
