"""The trainer node: transitions in from `/pe/transitions`, weights out on `/pe/weights/TEAM`."""

import time
from array import array
from collections import deque
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Float32MultiArray, Float64MultiArray, UInt8MultiArray

from pe_core.errors import PeError
from pe_core.play.wire import DECISION_HEADER, read_decision
from pe_core.transitions import WRAP, Transition
from pe_ros import topics
from pe_ros.health import Health
from pe_ros.node import spin_until
from pe_trainer.algorithms.learner import Behaviour
from pe_trainer.runs.feed import Feed
from pe_trainer.runs.run import Run

PUBLISH_EVERY_S = 1.0
BACKLOG = 200
"""With this many transitions waiting, they are stored without updates, so that the trainer catches up."""
KEPT_WEIGHTS, KEPT_DECISIONS = 16, 100_000


class TrainerNode:
    """Callbacks only queue messages, so a long update or evaluation loses none."""

    def __init__(self, node: Node, run: Run) -> None:
        self._node, self._run, self._feed = node, run, Feed(run)
        self._waiting: deque[Transition] = deque()
        self._received = 0
        self._published_at = -PUBLISH_EVERY_S
        self._health = Health(node)
        self._published: dict[int, Behaviour] = {}
        self._versions: dict[tuple[int, int, int], int] = {}
        """Which weights each robot acted with, by episode, tick and robot. For on-policy learning."""
        game = run.plan.game
        self._robots = game.teams[run.plan.team] if run.learner.algorithm.on_policy else range(0)
        for robot in self._robots:
            topics.decision(game.robot_names[robot]).subscribe(node, partial(self._on_decision, robot))
        topics.TRANSITIONS.subscribe(node, self._on_transition)
        self._weights = topics.weights(run.plan.team).publisher(node)  # last: the referee waits for this

    def serve(self) -> None:
        """Train until the node is asked to stop."""
        while True:
            self._publish()
            spin_until(self._node, lambda: bool(self._waiting), PUBLISH_EVERY_S)
            self._drain()
            if self._waiting:
                self._run.learner.algorithm.pace = float(len(self._waiting) < BACKLOG)
                for _ in range(max(1, len(self._waiting) - BACKLOG + 1)):
                    self._take()

    def finish(self) -> str:
        """Store what still waits, save the run, and say how it went."""
        self._drain()
        self._run.learner.algorithm.pace = 0.0
        while self._waiting:
            self._take()
        self._run.save()  # first, since an evaluation may outlast the time that a node has to stop
        totals = self._run.finish()
        return (
            f"The trainer has had {totals['env_steps']:,} transitions, lost {self._feed.lost:,} and made"
            f" {totals['updates']:,} updates. Best in validation: {totals['best']['validation/worst']:.1%}."
        )

    def _take(self) -> None:
        transition = self._waiting.popleft()
        versions = [self._versions.pop((transition.episode, transition.tick, k), 0) for k in self._robots]
        known = all(version in self._published for version in versions)
        self._feed.take(transition, [self._published[version] for version in versions] if known else [])

    def _on_decision(self, robot: int, message: Float64MultiArray) -> None:
        self._received += 1
        try:
            _, decision = read_decision(self._run.plan.game, robot, message)
        except PeError as error:
            self._health.drop("decisions", error)
            return
        episode = int(message.data[DECISION_HEADER.index("episode")]) % WRAP
        _keep(self._versions, (episode, decision.tick, robot), decision.version, KEPT_DECISIONS)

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
        policy = learner.policy(version=learner.updates + 1, exploration=learner.exploration)
        if self._robots and policy.version not in self._published:
            _keep(
                self._published, policy.version, (deepcopy(learner.actor), policy.exploration), KEPT_WEIGHTS
            )
        self._weights.publish(UInt8MultiArray(data=array("B", policy.to_bytes())))
        self._health.values |= {**self._run.totals, "lost_transitions": self._feed.lost}


def _keep(latest: dict[Any, Any], key: Any, value: Any, most: int) -> None:
    latest[key] = value
    if len(latest) > most:
        del latest[next(iter(latest))]
