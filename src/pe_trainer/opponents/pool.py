"""The pool of opponents: each plays its own share of the environments."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.policies.actor import Controller
from pe_core.policies.players import Script, ladder, load_player
from pe_core.sim.env import Env, Step
from pe_core.state import Array
from pe_trainer.algorithms.learner import Learner
from pe_trainer.algorithms.settings import CO_TRAINED, LADDER, PAST, SCRIPTS
from pe_trainer.opponents.self_play import SelfPlay, load_player_state, player_state


class Pool:
    """Scripts, frozen players, and self-play. Call `act` before each step, and `learn` after it."""

    def __init__(
        self, env: Env, team: str, shares: Mapping[str, float], rival: Learner | None, past_every: int
    ) -> None:
        self.team, self._env = team, env
        self._envs = share_out(dict(shares), env.num_envs)
        self._frozen: dict[str, Controller] = {}
        for name, envs in self._envs.items():
            if name not in {CO_TRAINED, PAST}:
                player = load_player(env.game, team, name, opponent=True)
                if isinstance(player, Script):
                    env.script(team, name, envs)
                else:
                    members = range(len(env.game.teams[team]))
                    self._frozen[name] = Controller(player, envs.stop - envs.start, members)
        self.self_play: SelfPlay | None = None
        if rival and CO_TRAINED in self._envs:
            self.self_play = SelfPlay(rival, env, self._envs[CO_TRAINED], self._envs.get(PAST), past_every)
        elif PAST in self._envs:
            raise PeError(f"A pool with '{PAST}' needs '{CO_TRAINED}' too, and enough environments for both.")

    def act(self, obs: Array, true_obs: Array | None) -> Array:
        """Actions for all environments; scripts ignore theirs."""
        action = np.zeros((*obs.shape[:2], self._env.game.action_space.size), np.float32)
        for name, player in self._frozen.items():
            action[self._envs[name]] = player.act(obs[self._envs[name]])
        if self.self_play:
            self.self_play.act(obs, true_obs, action)
        return action

    def learn(self, step: Step, progress: float) -> None:
        """Tell each player where its episodes have ended, and train the one that learns."""
        for name, player in self._frozen.items():
            player.reset((step.terminated | step.truncated)[self._envs[name]])
        if self.self_play:
            self.self_play.learn(step, progress)

    def state_dict(self) -> dict[str, Any]:
        frozen = {name: player_state(player) for name, player in self._frozen.items()}
        return {"frozen": frozen, "self_play": self.self_play and self.self_play.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, player in self._frozen.items():
            load_player_state(player, state["frozen"].get(name))
        if self.self_play:
            self.self_play.load_state_dict(state["self_play"])


def share_out(shares: dict[str, float], envs: int) -> dict[str, slice]:
    """Consecutive environments for each name, in proportion. A name that gets none is left out."""
    total = sum(shares.values())
    if total <= 0:
        raise PeError("The pool has no opponent with a share above 0.")
    edges = np.rint(np.cumsum([0, *shares.values()]) * envs / total).astype(int).tolist()
    return {name: slice(a, b) for name, a, b in zip(shares, edges, edges[1:], strict=False) if b > a}


def by_name(pool: Mapping[str, float], game: Game, team: str, held_out: Sequence[str]) -> dict[str, float]:
    """In a group, each rung gets twice the share of the one before, which is weaker."""
    shares = dict(pool)
    for group in (SCRIPTS, LADDER):
        if together := shares.pop(group, 0.0):
            rungs = ladder(game, team) if group == LADDER else game.scripts.get(team, ())
            rungs = [name for name in rungs if name not in held_out]
            for rank, name in enumerate(rungs):
                shares[name] = shares.get(name, 0.0) + together * 2**rank / (2 ** len(rungs) - 1)
    return shares
