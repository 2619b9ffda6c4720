"""A user's own class as an actor: one object for each robot, in every world."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pe_core.config import import_object
from pe_core.errors import PeError, blaming_the_user
from pe_core.game import Game
from pe_core.policies.actor import checked_actions
from pe_core.state import Array


class UserPlayer:
    """Its state is the user's objects. Each gets (envs, 1, features), and has its index as `member`."""

    version = 0
    exploration = 0.0

    def __init__(self, game: Game, team: str, spec: str) -> None:
        """`spec` is `module:Name`. One object is made at once, so that a mistake shows before any play."""
        self._game, self._team, self._spec, self._kind = game, team, spec, import_object(spec)
        if not hasattr(self._kind, "act"):
            raise PeError(
                f"'{spec}' must be a class that is made as Name(game, team), with a method act(obs)."
            )
        self._spare = [self._make()]

    def initial_state(self, envs: int, members: Sequence[int]) -> list[Any]:  # noqa: ARG002
        players = [self._spare.pop() if self._spare else self._make() for _ in members]
        with blaming_the_user(f"The member of '{self._spec}' cannot be set"):
            for player, member in zip(players, members, strict=True):
                player.member = member
        return players

    def step(self, obs: Array, state: Any, starting: Array, noise: Array | float = 0.0) -> tuple[Array, Any]:  # noqa: ARG002
        space, actions = self._game.action_space, []
        for at, player in enumerate(state):
            with blaming_the_user(f"The player '{self._spec}' failed"):
                if hasattr(player, "reset") and starting.any():
                    player.reset(starting.copy())
                action = player.act(obs[:, at : at + 1].copy())  # it may keep or change what it is given
            actions.append(checked_actions(action, (len(obs), 1, space.size), self._team, space).copy())
        return np.concatenate(actions, 1), state

    def _make(self) -> Any:
        with blaming_the_user(f"'{self._spec}' cannot be made as Name(game, team)"):
            return self._kind(self._game, self._team)
