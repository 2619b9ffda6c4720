"""Makes joint transitions from what the robots and the referee each know."""

from collections.abc import Mapping, Sequence

import numpy as np

from pe_core.game import Game
from pe_core.play.tracker import Tracker
from pe_core.state import RUNNING, Array, Body
from pe_core.transitions import Decision, Transition


class Joiner:
    """Joins the robots' decisions and the referee's rewards into transitions.

    Each tick, call `sensed`, `decided` if that is due, and `rewarded`; at the outcome, `sensed` and `ended`.
    """

    def __init__(self, game: Game) -> None:
        """Nothing is joined until the first full set of decisions."""
        self._game = game
        self._sequence = 0
        self._episode = 0
        self._open: list[Decision] = []
        self._terms = np.zeros((game.robots, game.term_count))
        self._trackers: list[Tracker] = []

    def decided(self, episode: int, decisions: Sequence[Decision | None]) -> Transition | None:
        """Take every robot's decision at one tick, and return the transition that they complete.

        A missing decision, a skipped one or a new episode leaves a gap, which is never joined.
        """
        for tracker in self._trackers * bool(self._game.memory_size):
            tracker.observe()  # which brings its memory up to date
        whole = [decision for decision in decisions if decision is not None]
        whole = whole if len(whole) == self._game.robots else []
        follows = whole and self._open and whole[0].tick == self._open[0].tick + self._game.decision_ticks
        joined = self._close(
            RUNNING, [d.observation for d in whole] if follows and episode == self._episode else []
        )
        self._episode, self._open = episode, whole
        return joined

    def rewarded(self, terms: Array) -> None:
        """Add one tick's reward terms."""
        self._terms += terms

    def sensed(self, episode: int, tracks: Sequence[Mapping[str, Body]]) -> None:
        """Take what each robot was sent for a tick, or would be sent after the last."""
        if not self._trackers:
            self._trackers = [Tracker(self._game, robot, 0, episode) for robot in range(self._game.robots)]
        for tracker, own in zip(self._trackers, tracks, strict=True):
            tracker.update(own)

    def ended(self, outcome: int) -> Transition | None:
        """The episode's last transition. No robot decides again, so each one's view is observed here."""
        last = [tracker.observe() for tracker in self._trackers]
        self._trackers = []
        return self._close(outcome, last)

    def _close(self, outcome: int, next_obs: list[Array]) -> Transition | None:
        opened, terms = self._open, self._terms
        self._open, self._terms = [], np.zeros_like(terms)
        self._sequence += bool(opened)
        if not (opened and next_obs):
            return None
        parts = ([d.observation for d in opened], [d.action for d in opened], list(terms), next_obs)
        teams = self._game.teams.items()
        by_team = [{team: np.stack([part[k] for k in members]) for team, members in teams} for part in parts]
        return Transition(self._sequence - 1, self._episode, opened[0].tick, outcome, *by_team)
