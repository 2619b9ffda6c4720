"""Joint transitions: one decision of every robot, as a learner takes it and as a topic carries it."""

from dataclasses import dataclass

import numpy as np

from pe_core.errors import PeError, check_plausible
from pe_core.game import Game
from pe_core.state import RUNNING, TIMEOUT, Array

TRANSITION_FORMAT = 1
HEADER = ("format", "sequence", "episode", "tick", "outcome")
WRAP = 2**24
"""Counters in a message wrap here, the last whole number that a float32 holds exactly."""


@dataclass(frozen=True)
class Decision:
    """What a player saw and chose: after exploration, before clipping and the safety filter."""

    tick: int
    observation: Array
    action: Array
    version: int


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
        widths = {team: (n, game.action_space.size, game.term_count, n) for team, n in game.features.items()}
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
