"""The pool of opponents: each plays its own share of the environments."""

from dataclasses import replace
from typing import Any

import numpy as np

from pe_core.errors import PeError
from pe_core.policies.actor import Controller
from pe_core.policies.players import Script, ladder, load_player
from pe_core.sim.env import Env
from pe_core.state import Array
from pe_trainer.algorithms.learner import Experience, Learner
from pe_trainer.algorithms.registry import make_learner
from pe_trainer.algorithms.settings import CO_TRAINED, LADDER, PAST, SCRIPTS, check_algorithm, settings_for
from pe_trainer.runs.plan import Plan

PAST_VERSIONS = 32
RIVAL_SEED = 2**31


class Pool:
    """Scripts, frozen policies, a co-trained rival, and the rival's past versions."""

    def __init__(self, plan: Plan, env: Env, team: str) -> None:
        self.team = team
        self._env, self._past_every = env, plan.settings.past_every
        self._lanes = share_out(_shares(plan, team), env.num_envs)
        self._frozen: dict[str, Controller] = {}
        for name, lanes in self._lanes.items():
            if name not in {CO_TRAINED, PAST}:
                player = load_player(env.game, team, name)
                if isinstance(player, Script):
                    env.script(team, name, lanes)
                else:
                    self._frozen[name] = Controller(
                        player, lanes.stop - lanes.start, range(len(env.game.teams[team]))
                    )
        self.rival: Learner | None = None
        self._past: list[Any] = []
        self._steps = 0
        self._chosen = 0
        if CO_TRAINED in self._lanes:
            check_algorithm(plan.settings.rival or plan.algo, env.game, team)
            settings = plan.settings
            if settings.rival:
                settings = settings_for(settings.rival, plan.preset, game=env.game)
            self.rival = make_learner(env.game, team, settings, plan.seed + RIVAL_SEED)
        elif PAST in self._lanes:
            raise PeError(f"A pool with '{PAST}' needs '{CO_TRAINED}' too, and enough environments for both.")

    def act(self, obs: Array) -> Array:
        """Actions for all environments; scripts ignore theirs."""
        action = np.zeros((*obs.shape[:2], self._env.game.action_space.size), np.float32)
        for name, player in self._frozen.items():
            action[self._lanes[name]] = player.act(obs[self._lanes[name]])
        if self.rival is not None:
            for name in self._lanes.keys() & {CO_TRAINED, PAST}:
                self._env.script(self.team, self.rival.teacher, self._lanes[name])
            action[self._lanes[CO_TRAINED]] = self.rival.explore(obs[self._lanes[CO_TRAINED]])
            if PAST in self._lanes:
                past = self.rival.policy()
                past = replace(past, layers=self._past[self._chosen]) if self._past else past
                action[self._lanes[PAST]] = past.act(obs[self._lanes[PAST]])
        return action

    def learn(self, experience: Experience, progress: float) -> None:
        """Train the rival on its own environments, and keep a version of it now and then."""
        if self.rival is None:
            return
        lanes = self._lanes[CO_TRAINED]
        self.rival.learn(Experience(*(part[lanes] for part in vars(experience).values())), progress)
        before, self._steps = self._steps, self._steps + self._env.num_envs
        if self._steps // self._past_every > before // self._past_every and not self.rival.teacher:
            if len(self._past) == PAST_VERSIONS:
                del self._past[self.rival.random.integers(PAST_VERSIONS)]
            self._past.append(self.rival.policy().layers)
        episode_steps = self._env.game.max_ticks // self._env.game.decision_ticks
        if self._past and self.rival.random.random() * episode_steps < 1:
            self._chosen = int(self.rival.random.integers(len(self._past)))

    def state_dict(self) -> dict[str, Any]:
        return {
            "own": (self._past, self._steps, self._chosen),
            "rival": self.rival and self.rival.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._past, self._steps, self._chosen = state["own"]
        if self.rival is not None:
            self.rival.load_state_dict(state["rival"])


def share_out(shares: dict[str, float], lanes: int) -> dict[str, slice]:
    """Consecutive lanes for each name, in proportion. A name that gets none is left out."""
    total = sum(shares.values())
    if total <= 0:
        raise PeError("The pool has no opponent with a share above 0.")
    edges = np.rint(np.cumsum([0, *shares.values()]) * lanes / total).astype(int).tolist()
    return {name: slice(a, b) for name, a, b in zip(shares, edges, edges[1:], strict=False) if b > a}


def _shares(plan: Plan, team: str) -> dict[str, float]:
    """The pool by name. In a group, each rung gets twice the share of the one before, which is weaker."""
    if plan.opponent:
        return {plan.opponent: 1.0}
    shares = dict(plan.settings.pool)
    for group in (SCRIPTS, LADDER):
        if together := shares.pop(group, 0.0):
            rungs = ladder(plan.game, team) if group == LADDER else plan.game.scripts.get(team, ())
            for rank, name in enumerate(rungs):
                shares[name] = shares.get(name, 0.0) + together * 2**rank / (2 ** len(rungs) - 1)
    return shares
