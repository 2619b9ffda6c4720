"""Publishes `/pe/transitions` for both referees. Until something subscribes, no robot sends its decisions."""

from array import array
from collections import deque
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from rclpy.node import Node
from std_msgs.msg import Float32MultiArray, Float64MultiArray

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.play import wire
from pe_core.play.joiner import Joiner
from pe_core.state import Array, Body
from pe_core.transitions import Decision, Transition
from pe_ros import topics
from pe_ros.health import Health

Tracks = Sequence[Mapping[str, Body]]
"""Each robot's, by name."""


class _Tick(NamedTuple):
    number: int
    tracks: Tracks
    terms: Array


class TransitionFeed:
    """Call `begin`, `played` for each tick, and `end`. `flush` publishes what has been played so far.

    In lock-step that can be at each tick. On the clock, decisions arrive some ticks later.
    """

    def __init__(self, node: Node, game: Game, health: Health) -> None:
        self.stamps_ns = range(0)
        """Those of this episode's tracks. A decision that answers any other is left out."""
        self._node, self._game, self._health, self._joiner = node, game, health, Joiner(game)
        self._publisher = topics.TRANSITIONS.publisher(node)
        self._topics = [topics.decision(name) for name in game.robot_names]
        self._subscribed, self._episode = False, 0
        self._ticks: deque[_Tick] = deque()
        self._decisions: dict[tuple[int, int], Decision] = {}

    def begin(self, episode: int, stamp_ns: int) -> None:
        self._episode, self.stamps_ns, self._decisions = episode, range(stamp_ns, 2**63), {}

    def listen(self) -> None:
        """Subscribe to the robots' decisions."""
        for robot, topic in enumerate(() if self._subscribed else self._topics):
            topic.subscribe(self._node, partial(self._on_decision, robot))
        self._subscribed = True

    def awaited(self, tick: int) -> set[int]:
        """The robots whose decisions are wanted at this tick. A user's own node may publish none."""
        if tick % self._game.decision_ticks or not self._publisher.get_subscription_count():
            return set()
        self.listen()
        return {robot for robot, topic in enumerate(self._topics) if self._node.count_publishers(topic.name)}

    def has_decided(self, tick: int, robot: int) -> bool:
        return (tick, robot) in self._decisions

    def played(self, tick: int, tracks: Tracks, terms: Array) -> None:
        """`tracks` are those that the robots acted on."""
        self._ticks.append(_Tick(tick, tracks, terms))

    def flush(self, held: int = 0) -> None:
        """All but the last `held` ticks, whose decisions may still be on their way."""
        while len(self._ticks) > held:
            tick = self._ticks.popleft()
            if self._subscribed:
                self._joiner.sensed(self._episode, tick.tracks)
            if tick.number % self._game.decision_ticks == 0:
                decisions = [self._decisions.pop((tick.number, k), None) for k in range(self._game.robots)]
                self._publish(self._joiner.decided(self._episode, decisions))
            self._joiner.rewarded(tick.terms)

    def end(self, outcome: int, tracks: Tracks) -> None:
        """`tracks` are what the robots sense at the outcome."""
        self.flush()
        if self._subscribed:
            self._joiner.sensed(self._episode, tracks)
        self._publish(self._joiner.ended(outcome))

    def _publish(self, transition: Transition | None) -> None:
        if transition:
            self._publisher.publish(Float32MultiArray(data=array("f", transition.pack().tobytes())))

    def _on_decision(self, robot: int, message: Float64MultiArray) -> None:
        try:
            stamp_ns, decision = wire.read_decision(self._game, robot, message)
        except PeError as error:
            self._health.drop("decisions", f"{self._game.robot_names[robot]}: {error}")
            return
        if stamp_ns in self.stamps_ns:
            self._decisions.setdefault((decision.tick, robot), decision)
