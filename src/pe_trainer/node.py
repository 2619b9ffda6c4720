"""The trainer node: transitions in from `/pe/transitions`, weights out on `/pe/weights/TEAM`."""

import time
from array import array
from collections import deque

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Float32MultiArray, UInt8MultiArray

from pe_core.errors import PeError
from pe_core.transitions import Transition
from pe_ros import topics
from pe_ros.health import Health
from pe_ros.node import spin_until
from pe_trainer.runs.feed import Feed
from pe_trainer.runs.run import Run

PUBLISH_EVERY_S = 1.0
BACKLOG = 200
"""With this many transitions waiting, they are stored without updates, so that the trainer catches up."""


class TrainerNode:
    """Callbacks only queue messages, so a long update or validation loses none."""

    def __init__(self, node: Node, run: Run) -> None:
        self._node, self._run, self._feed = node, run, Feed(run)
        self._waiting: deque[Transition] = deque()
        self._received = 0
        self._published_at = -PUBLISH_EVERY_S
        self._health = Health(node)
        topics.TRANSITIONS.subscribe(node, self._on_transition)
        self._weights = topics.weights(run.plan.team).publisher(node)  # last: the referee waits for this

    def serve(self) -> None:
        """Train until the node is asked to stop."""
        while True:
            self._publish()
            spin_until(self._node, lambda: bool(self._waiting), PUBLISH_EVERY_S)
            self._drain()
            if self._waiting:
                self._run.learner.pace = float(len(self._waiting) < BACKLOG)
                for _ in range(max(1, len(self._waiting) - BACKLOG + 1)):
                    self._feed.take(self._waiting.popleft())

    def finish(self) -> str:
        """Store what still waits, save the run, and say how it went."""
        self._drain()
        self._run.learner.pace = 0.0
        while self._waiting:
            self._feed.take(self._waiting.popleft())
        self._run.save()  # first, since validation may outlast the time that a node has to stop
        totals = self._run.finish()
        return (
            f"The trainer has had {totals['env_steps']:,} transitions, lost {self._feed.lost:,} and made"
            f" {totals['updates']:,} updates. Best in validation: {totals['best']['validation/worst']:.1%}."
        )

    def _drain(self) -> None:
        before = -1
        while self._received != before:
            before = self._received
            self._node.executor.spin_once(0)

    def _on_transition(self, message: Float32MultiArray) -> None:
        self._received += 1
        try:
            self._waiting.append(Transition.unpack(self._run.plan.game, np.array(message.data, np.float32)))
        except PeError as error:
            self._health.drop("transitions", error)

    def _publish(self) -> None:
        if time.monotonic() - self._published_at < PUBLISH_EVERY_S:
            return
        self._published_at = time.monotonic()
        learner = self._run.learner
        policy = learner.policy(version=learner.updates + 1, exploration=learner.settings.exploration)
        self._weights.publish(UInt8MultiArray(data=array("B", policy.to_bytes())))
        self._health.values |= {**self._run.totals, "lost_transitions": self._feed.lost}
