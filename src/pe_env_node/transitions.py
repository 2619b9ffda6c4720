"""Publishes `/pe/transitions`. Until something subscribes, the robots' decisions are not even sent."""

from array import array
from functools import partial

from rclpy.node import Node
from std_msgs.msg import Float32MultiArray, Float64MultiArray

from pe_core.errors import PeError
from pe_core.play.match import Match
from pe_core.play.pilot import Decision
from pe_core.state import Array
from pe_core.transitions import Joiner, Transition
from pe_ros import convert, topics
from pe_ros.health import Health


class TransitionFeed:
    """Each tick, call `expect` before the robots are asked, and `played` after the match has moved."""

    def __init__(self, node: Node, match: Match, health: Health) -> None:
        self._node = node
        self._match = match
        self._health = health
        self._joiner = Joiner(match.game)
        self._publisher = topics.TRANSITIONS.publisher(node)
        self._topics = [topics.decision(name) for name in match.game.robot_names]
        self._subscribed = False
        self._stamp_ns: int | None = None  # of this tick, if decisions are due in it
        self._awaited: set[int] = set()
        self._decisions: dict[int, Decision] = {}

    def expect(self, stamp_ns: int) -> None:
        self._stamp_ns, self._awaited, self._decisions = None, set(), {}
        if self._match.episode.tick % self._match.game.decision_ticks:
            return
        self._stamp_ns = stamp_ns
        if not self._publisher.get_subscription_count():
            return
        if not self._subscribed:
            self._subscribed = True
            for robot, topic in enumerate(self._topics):
                topic.subscribe(self._node, partial(self._on_decision, robot))
        # A controller of the user's own may publish no decisions. It leaves gaps, and must not be waited for.
        self._awaited = {k for k, topic in enumerate(self._topics) if self._node.count_publishers(topic.name)}

    def owes(self, robot: int) -> bool:
        """Whether this robot's decision for the tick is still on its way."""
        return robot in self._awaited and robot not in self._decisions

    def played(self, terms: Array) -> None:
        match = self._match
        if self._stamp_ns is not None:
            decisions = [self._decisions.get(robot) for robot in range(match.game.robots)]
            self._publish(self._joiner.decided(match.episode.index, decisions))
        self._joiner.rewarded(terms)
        if not match.running:
            self._publish(self._joiner.ended(match.episode.outcome, match.bodies))

    def _publish(self, transition: Transition | None) -> None:
        if transition:
            self._publisher.publish(Float32MultiArray(data=array("f", transition.pack().tobytes())))

    def _on_decision(self, robot: int, message: Float64MultiArray) -> None:
        try:
            stamp_ns, decision = convert.read_decision(self._match.game, robot, message)
        except PeError as error:
            self._health.drop("decisions", f"{self._match.game.robot_names[robot]}: {error}")
            return
        if stamp_ns == self._stamp_ns:
            self._decisions.setdefault(robot, decision)
