"""Judges episodes on the poses that the robots report, and publishes their events and transitions."""

from array import array
from copy import deepcopy
from functools import partial

from rclpy.node import Node
from std_msgs.msg import Float32MultiArray, Float64MultiArray

from pe_core.errors import PeError
from pe_core.games.pursuit import Pursuit
from pe_core.play import wire
from pe_core.play.match import Match
from pe_core.play.pilot import Decision
from pe_core.state import SUCCESS, TIMEOUT, Array, Body
from pe_core.transitions import Joiner
from pe_env_node.report import HardwareOutcome
from pe_ros import topics
from pe_ros.events import Events
from pe_ros.health import Health


class Episodes:
    """Call `begin`, `tick` until the fleet stops, `halt`, and `conclude` once it is at rest."""

    def __init__(self, node: Node, game: Pursuit, bodies: list[Body], health: Health) -> None:
        """`bodies` are kept up to date by the caller."""
        self.number = 0
        """Episodes count from 1. Between them, tracks name episode 0."""
        self.outcomes: list[HardwareOutcome] = []
        # The game's flaws describe the real ones, so they are not added again.
        self.match = Match(game.replace(pose_noise=0, track_loss=0), 0, lambda _bodies, _commands: None)
        self._bodies, self._health, self._events = bodies, health, Events(node)
        self.match.bodies = bodies
        self._joiner = Joiner(game)
        self._transitions = topics.TRANSITIONS.publisher(node)
        self._terms: list[Array] = []
        self._decisions: dict[tuple[int, int], Decision] = {}
        self._span_ns = range(0)
        self._ending, self._reason = bodies, ""
        for robot, name in enumerate(game.robot_names):
            topics.decision(name).subscribe(node, partial(self._on_decision, robot))

    def begin(self, stamp_ns: int) -> None:
        self.number += 1
        self.match.bodies = deepcopy(self._bodies)  # for `begin` to scatter
        self.match.begin(self.number)
        self.match.bodies = self._bodies
        self._terms, self._decisions, self._span_ns = [], {}, range(stamp_ns, 2**63)
        self._events.publish("episode_start", stamp_ns, episode=self.number, seed=0)

    def tick(self) -> str:
        """Judge a tick. Returns how the episode has ended, if it has."""
        match = self.match
        self._terms.append(match.step([(0.0, 0.0)] * match.game.robots))
        return "" if match.running else "a capture" if match.episode.outcome == SUCCESS else "the time limit"

    def halt(self, stamp_ns: int, reason: str) -> None:
        self._span_ns, self._ending = range(self._span_ns.start, stamp_ns), deepcopy(self._bodies)
        self._reason = reason if self.match.running else ""
        self._events.publish("stop", stamp_ns, episode=self.number, reason=reason, early=self.match.running)

    def conclude(self, stamp_ns: int, true_contacts: int | None) -> HardwareOutcome:
        """A rehearsal knows the true contacts. On the floor they are judged on the tracks."""
        match = self.match
        outcome = HardwareOutcome(
            episode=self.number,
            success=match.episode.outcome == SUCCESS,
            seconds=match.seconds,
            contacts=match.episode.contacts if true_contacts is None else true_contacts,
            stopped=self._reason or None,
        )
        self.outcomes.append(outcome)
        self._events.publish("episode_end", stamp_ns, **outcome.model_dump())
        if self._transitions.get_subscription_count():
            self._publish_transitions()
        return outcome

    def _publish_transitions(self) -> None:
        """Only now have the last decisions arrived. An early stop counts as a time limit."""
        game, joined = self.match.game, []
        for tick, terms in enumerate(self._terms):
            if tick % game.decision_ticks == 0:
                decisions = [self._decisions.get((tick, robot)) for robot in range(game.robots)]
                joined.append(self._joiner.decided(self.number, decisions))
            self._joiner.rewarded(terms)
        joined.append(self._joiner.ended(self.match.episode.outcome or TIMEOUT, self._ending))
        for transition in filter(None, joined):
            self._transitions.publish(Float32MultiArray(data=array("f", transition.pack().tobytes())))

    def _on_decision(self, robot: int, message: Float64MultiArray) -> None:
        try:
            stamp_ns, decision = wire.read_decision(self.match.game, robot, message)
        except PeError as error:
            self._health.drop("decisions", error)
            return
        if stamp_ns in self._span_ns:
            self._decisions.setdefault((decision.tick, robot), decision)
