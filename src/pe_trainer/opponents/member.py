"""A frozen player of a league, and the learner's record against it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pe_core.policies.actor import Controller
from pe_core.policies.players import Player, Script
from pe_core.policies.policy import Policy
from pe_core.state import Array

RECENT_EPISODES = 500
"""The success rate that decides a member's chance is a running mean over about this many."""


class Member:
    """It plays whichever of the league's environments it is drawn for."""

    def __init__(self, name: str, player: Player, envs: int, robots: Sequence[int]) -> None:
        self.name, self.player = name, player
        self.episodes = self.wins = 0
        """The learner's, against it."""
        self.recent_success = 0.5
        self.retired = False
        """It is drawn no more, and only ends the episodes that it has begun."""
        self._controller = None if isinstance(player, Script) else Controller(player, envs, robots)

    def act(self, obs: Array, own: Array, action: Array) -> None:
        """Write its actions in the environments that `own` marks. A script acts inside the simulator."""
        if not (controller := self._controller):
            return
        if not isinstance(self.player, Policy):  # its memory is its own, so it must see every environment
            action[own] = controller.act(obs)[own]
        elif len(rows := np.flatnonzero(own)):
            robot, memory = controller.state
            state = robot, memory[rows]
            action[rows], (_, memory[rows]) = self.player.step(obs[rows], state, controller.starting[rows])
            controller.starting[rows] = False

    def end(self, ended: Array, won: Array) -> None:
        """Episodes have `ended` in some environments. `won` is the learner's result in each of its own."""
        if self._controller:
            self._controller.reset(ended)
        if count := len(won):
            self.episodes, self.wins = self.episodes + count, self.wins + int(won.sum())
            weight = min(count / min(self.episodes + 2, RECENT_EPISODES), 1.0)
            self.recent_success += weight * (float(won.mean()) - self.recent_success)

    def state_dict(self) -> dict[str, Any]:
        """Only a policy's memory is kept. Any other actor's begins anew on a resume."""
        state: dict[str, Any] = {"record": (self.episodes, self.wins, self.recent_success, self.retired)}
        if self._controller and isinstance(self.player, Policy):
            state["memory"] = self._controller.state[1], self._controller.starting
        return state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.episodes, self.wins, self.recent_success, self.retired = state["record"]
        if self._controller and isinstance(self.player, Policy) and "memory" in state:
            (robot, blank), (memory, starting) = self._controller.state, state["memory"]
            if np.shape(memory) == blank.shape:
                self._controller.state, self._controller.starting = (robot, memory.copy()), starting.copy()
