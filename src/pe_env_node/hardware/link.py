"""The network between the referee and the robots, which a rehearsal makes slow and lossy."""

import random
from collections import deque
from collections.abc import Callable

from pe_deploy.signals import BEAT_S
from pe_ros.real_time import steady_s

Delivery = Callable[[float], None]
"""Sends or takes a message, given the time at which it arrives."""


class Link:
    """With no delay and no loss, it is a plain call."""

    def __init__(self, delay_s: float = 0.0, loss: float = 0.0, seed: int = 0) -> None:
        self._delay_s, self._loss, self._dice = delay_s, loss, random.Random(seed)
        self._queue: deque[tuple[float, Delivery]] = deque()

    def carry(self, delivery: Delivery, *, reliable: bool = False) -> None:
        if not reliable and self._dice.random() < self._loss:
            return
        if self._delay_s:
            self._queue.append((steady_s() + self._delay_s, delivery))
        else:
            delivery(steady_s())

    def deliver(self, now_s: float) -> None:
        """Hand over all that is due at this beat."""
        while self._queue and self._queue[0][0] < now_s + BEAT_S / 2:
            due_s, delivery = self._queue.popleft()
            delivery(min(due_s, now_s))
