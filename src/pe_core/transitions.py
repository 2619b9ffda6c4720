"""Joint transitions: one decision of every robot, as a learner takes it and as a topic carries it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.play.pilot import Decision
from pe_core.play.wire import check_plausible
from pe_core.state import RUNNING, TIMEOUT, Array, Bodies

TRANSITION_FORMAT = 1
HEADER = ("format", "sequence", "episode", "tick", "outcome")
WRAP = 2**24
"""Counters in a message wrap here, the last whole number that a float32 holds exactly."""


@dataclass(frozen=True)
class Transition:
    """Mappings are by team, with that team's robots on the first axis."""

    sequence: int
    """Counts the referee's transitions, so that a gap shows."""
    episode: int
    tick: int
    outcome: int
    obs: dict[str, Array]
    action: dict[str, Array]
    terms: dict[str, Array]
    next_obs: dict[str, Array]

    @property
    def terminated(self) -> bool:
        """Whether the episode ended by its rules, rather than by the time limit."""
        return self.outcome not in {RUNNING, TIMEOUT}

    def pack(self) -> Array:
        """`HEADER`, then each team's obs, action, terms and next_obs, as one float32 vector."""
        header = [TRANSITION_FORMAT, self.sequence % WRAP, self.episode % WRAP, self.tick, self.outcome]
        parts = (self.obs, self.action, self.terms, self.next_obs)
        return np.concatenate([header, *(part[team].ravel() for team in self.obs for part in parts)]).astype(
            "f4"
        )

    @classmethod
    def unpack(cls, game: Game, data: Array) -> "Transition":
        """Check and split what `pack` made."""
        widths = {
            team: (n, game.action_space.size, len(game.reward_terms), n) for team, n in game.features.items()
        }
        size = len(HEADER) + sum(len(game.teams[team]) * sum(width) for team, width in widths.items())
        if len(data) != size or data[0] != TRANSITION_FORMAT or not np.isfinite(data).all():
            raise PeError(f"A transition must be {size} finite numbers, in format {TRANSITION_FORMAT}.")
        if data[HEADER.index("outcome")] not in range(TIMEOUT + 1):
            raise PeError("A transition's outcome is not one that a game can have.")
        check_plausible("A transition", (np.abs(data[len(HEADER) :]).max(),))
        parts: list[dict[str, Array]] = [{}, {}, {}, {}]
        at = len(HEADER)
        for team, members in game.teams.items():
            for part, width in zip(parts, widths[team], strict=True):
                part[team] = data[at : (at := at + len(members) * width)].reshape(len(members), width)
        sequence, episode, tick, outcome = map(int, data[1 : len(HEADER)])
        return cls(sequence, episode, tick, outcome, *parts)


class Joiner:
    """Joins the robots' decisions and the referee's rewards into transitions.

    Each tick, call `decided` if decisions were due, then `rewarded`; at the outcome, `ended`.
    """

    def __init__(self, game: Game) -> None:
        """Nothing is joined until the first full set of decisions."""
        self._game = game
        self._sequence = 0
        self._episode = 0
        self._open: list[Decision] = []
        self._terms = np.zeros((game.robots, len(game.reward_terms)))

    def decided(self, episode: int, decisions: Sequence[Decision | None]) -> Transition | None:
        """Take every robot's decision at one tick, and return the transition that they complete.

        A missing decision, a skipped one or a new episode leaves a gap, which is never joined.
        """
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

    def ended(self, outcome: int, bodies: Bodies) -> Transition | None:
        """The episode's last transition. No robot decides again, so its end is observed on `bodies`."""
        last = [np.zeros(self._game.features[self._game.team_of(k)]) for k in range(self._game.robots)]
        for robot, observation in enumerate(last):
            self._game.observe(bodies, robot, observation)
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
