"""Self-play: an opponent that learns at the same time, and snapshots of what it was."""

from dataclasses import replace
from typing import Any

import numpy as np

from pe_core.policies.actor import Controller
from pe_core.policies.policy import Policy
from pe_core.sim.env import Env, Step
from pe_core.state import Array
from pe_trainer.algorithms.learner import Learner

MAX_SNAPSHOTS = 32


class SelfPlay:
    """The `rival` learns in its own environments. Its snapshots play in those of `past`, if there are any."""

    def __init__(self, rival: Learner, env: Env, envs: slice, past: slice | None, every: int) -> None:
        """`every` is the number of steps between snapshots."""
        self.rival, self._env, self._envs, self._past, self._every = rival, env, envs, past, every
        self._snapshots: list[Policy] = []
        self._steps = 0
        members = range(rival.algorithm.agents)
        self._player = Controller(rival.policy(), past.stop - past.start if past else 0, members)

    def act(self, obs: Array, true_obs: Array | None, action: Array) -> None:
        """Write the actions of its environments."""
        action[self._envs] = self.rival.act(self._env, obs, true_obs, self._envs)
        if self._past:
            self._env.script(self.rival.team, self.rival.imitation.teacher, self._past)
            action[self._past] = self._player.act(obs[self._past])

    def learn(self, step: Step, progress: float) -> None:
        """Train the rival, keep a snapshot now and then, and play another about once an episode."""
        rival, game, random = self.rival, self._env.game, self.rival.algorithm.random
        rival.learn(rival.feedback(self._env, step, self._envs), progress)
        if not self._past:
            return
        self._player.reset((step.terminated | step.truncated)[self._past])
        before, self._steps = self._steps, self._steps + self._env.num_envs
        if self._steps // self._every > before // self._every and rival.imitation.finished:
            if len(self._snapshots) == MAX_SNAPSHOTS:
                del self._snapshots[random.integers(MAX_SNAPSHOTS)]
            self._snapshots.append(rival.policy())
        if random.random() * (game.max_ticks // game.decision_ticks) < 1:
            choices = self._snapshots or [rival.policy()]
            self._player.actor = choices[random.integers(len(choices))]

    def state_dict(self) -> dict[str, Any]:
        playing, *snapshots = (policy.weights for policy in (self._player.actor, *self._snapshots))  # type: ignore[attr-defined]
        own = {"steps": self._steps, "snapshots": snapshots, "playing": playing}
        return own | {"rival": self.rival.state_dict(), "player": player_state(self._player)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rival.load_state_dict(state["rival"])
        now, self._steps = self.rival.policy(), state["steps"]
        self._player.actor, *self._snapshots = (
            replace(now, weights=weights or now.weights)
            for weights in (state["playing"], *state["snapshots"])
        )
        load_player_state(self._player, state["player"])


def player_state(player: Controller) -> Any:
    """What a policy remembers. Any other actor's memory is its own, and begins anew on a resume."""
    return (player.state, player.starting) if isinstance(player.actor, Policy) else None


def load_player_state(player: Controller, state: Any) -> None:
    if state and isinstance(player.actor, Policy) and np.shape(state[0][1]) == player.state[1].shape:
        player.state, player.starting = state
