"""Scores a run's policies against the ladder, on episodes that `pe eval` never plays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pe_core.policies.players import Player, ladder, load_player
from pe_core.policies.policy import Policy
from pe_core.sim.evaluation import score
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

    def __call__(self, policy: Policy, out_of_time: Callable[[], bool]) -> dict[str, float]:
        """The columns of the curves. The merit is the worst rate, with a little for haste or for lasting."""
        game, team, episodes = self._plan.game, self._plan.team, self._plan.settings.review_episodes
        rates, times = {}, []
        for name, rung in (self._rungs or {"none": None}).items():
            scores = score(game, team, _Timed(policy, out_of_time), rung, episodes, EVALUATION_SEED)
            rates[f"validation/{name}"] = float(scores.success.mean())
            times.append(scores.seconds.mean() / game.time_limit_s)
        worst, haste = min(rates.values()), -1.0 if team == game.check_team(None) else 1.0
        return {WORST: worst, MERIT: worst + TIME_WEIGHT * haste * float(np.mean(times))} | rates
