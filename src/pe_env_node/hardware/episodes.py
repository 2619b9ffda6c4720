"""Judges episodes on the poses that the robots report, and publishes their events and transitions."""

from copy import deepcopy

from rclpy.node import Node

from pe_core.play.match import Match
from pe_core.play.tracker import warm_up
from pe_core.state import SUCCESS, TIMEOUT, Body
from pe_deploy.game import FleetGame
from pe_env_node.report import Outcome
from pe_env_node.transitions import Tracks, TransitionFeed
from pe_ros.events import Events
from pe_ros.health import Health

_LATE_TICKS = 20


class Episodes:
    """Call `begin`, `tick` until the fleet stops, `halt`, and `conclude` once it is at rest."""

    def __init__(
        self, node: Node, game: FleetGame, bodies: list[Body], health: Health, seed: int = 0
    ) -> None:
        """`bodies` are kept up to date by the caller."""
        self.number = 0
        """Episodes count from 1. Between them, tracks name episode 0."""
        self.outcomes: list[Outcome] = []
        self.match = Match(game.replace(on_marks=True), 0)
        warm_up(game, range(game.robots))
        self._bodies, self._events = bodies, Events(node)
        self.match.bodies = bodies
        self._feed = TransitionFeed(node, game, health)
        self._feed.listen()
        self._tracks: Tracks = []
        self._reason, self._seed = "", seed
        self._starts: list[tuple[float, float, float]] | None = None
        self.playing = False

    def begin(self, stamp_ns: int, *, in_series: bool = False) -> None:
        self.number, self.playing = self.number + 1, True
        self._starts = (
            [(each.x, each.y, each.yaw) for each in self._bodies[: self.match.game.robots]]
            if in_series
            else None
        )
        self.match.bodies = deepcopy(self._bodies)  # for `begin` to move
        self.match.begin(self.number)
        self.match.bodies = self._bodies
        # The game's flaws describe the real ones, so they are not added again.
        self.match.drives = [self.match.game.drive() for _ in self.match.drives]
        for body in self._bodies:
            body.caught = 0.0
        self._feed.begin(self.number, stamp_ns)
        self._tracks = self.match.all_tracks()
        self._events.publish("episode_start", stamp_ns, episode=self.number, seed=self._seed)

    def tick(self) -> str:
        """Judge a tick. Returns how the episode has ended, if it has."""
        match = self.match
        self._feed.played(match.episode.tick, self._tracks, match.judge())
        self._feed.flush(_LATE_TICKS)  # a whole episode at once would hold up the heartbeat
        self._tracks = match.all_tracks()
        return "" if match.running else "a capture" if match.episode.outcome == SUCCESS else "the time limit"

    def halt(self, stamp_ns: int, reason: str) -> None:
        self.playing = False
        self._feed.stamps_ns = range(self._feed.stamps_ns.start, stamp_ns)
        self._reason = reason if self.match.running else ""
        self._events.publish("stop", stamp_ns, episode=self.number, reason=reason, early=self.match.running)

    def conclude(self, stamp_ns: int, true_contacts: int | None) -> Outcome:
        """A rehearsal knows the true contacts. On the floor they are judged on the tracks."""
        match = self.match
        outcome = Outcome(
            episode=self.number,
            success=match.episode.outcome == SUCCESS,
            seconds=match.seconds,
            contacts=match.episode.contacts if true_contacts is None else true_contacts,
            capture_distance=match.measures["capture_distance"],
            stopped=self._reason or None,
            starts=self._starts,
        )
        self.outcomes.append(outcome)
        self._events.publish("episode_end", stamp_ns, **outcome.model_dump())
        self._feed.end(match.episode.outcome or TIMEOUT, self._tracks)  # an early stop counts as a time limit
        for body in self._bodies:
            body.caught = 0.0
        return outcome
