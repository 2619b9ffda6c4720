"""Scores a run's policies against the ladder, on episodes that `pe eval` never plays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pe_core.policies.players import Player, ladder, load_player
from pe_core.policies.policy import Policy
from pe_core.sim.env import Env
from pe_core.sim.evaluation import env_for, play_all
from pe_core.state import Array
from pe_trainer.runs.plan import Plan

EVALUATION_SEED = 2**32 - 1
TIME_WEIGHT = 0.05
"""In ranking policies, what the whole time limit is worth in success rate."""
WORST, MERIT = "validation/worst", "validation/merit"


class OutOfTimeError(Exception):
    """An evaluation was given up. Its finished episodes are the quick ones, so they give no score."""


@dataclass(frozen=True)
class _Timed:
    """A policy that gives up when time runs out."""

    policy: Policy
    out_of_time: Callable[[], bool]
    version: int = 0
    exploration: float = 0.0

    def initial_state(self, envs: int, members: Sequence[int]) -> Any:
        return self.policy.initial_state(envs, members)

    def step(self, obs: Array, state: Any, starting: Array, noise: Array | float = 0.0) -> tuple[Array, Any]:
        if self.out_of_time():
            raise OutOfTimeError
        return self.policy.step(obs, state, starting, noise)


class Evaluator:
    """Plays the same episodes each time, against the plan's opponent or else every rung."""

    def __init__(self, plan: Plan) -> None:
        self._plan, game = plan, plan.game
        self._rungs: dict[str, Player | None] = {}
        if other := game.other_team(plan.team):
            names = [plan.opponent] if plan.opponent else ladder(game, other)
            names = [name for name in names if name == plan.opponent or name not in plan.settings.held_out]
            self._rungs = {name: load_player(game, other, name, opponent=True) for name in names}

    @cached_property
    def _env(self) -> Env:
        settings = self._plan.settings
        return env_for(self._plan.game, settings.review_episodes, EVALUATION_SEED, settings.simulator)

    def __call__(self, policy: Policy, out_of_time: Callable[[], bool]) -> dict[str, float]:
        """The columns of the curves. The merit is the worst rate, with a little for haste or for lasting."""
        game, team = self._plan.game, self._plan.team
        rates, times = {}, []
        for name, rung in (self._rungs or {"none": None}).items():
            players: dict[Any, Player] = {game.other_team(team): rung} if rung else {}
            players[team] = _Timed(policy, out_of_time)
            scores = play_all(self._env, players, rival=team != game.check_team(None))
            rates[f"validation/{name}"] = float(scores.success.mean())
            times.append(scores.seconds.mean() / game.time_limit_s)
        worst, haste = min(rates.values()), -1.0 if team == game.check_team(None) else 1.0
        return {WORST: worst, MERIT: worst + TIME_WEIGHT * haste * float(np.mean(times))} | rates
