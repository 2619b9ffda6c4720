"""What a study may measure of one finished run, beyond its success rate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from pe_core.state import Array
from pe_trainer.algorithms.actor_critic import ActorCritic
from pe_trainer.algorithms.registry import make_learner
from pe_trainer.runs.collector import Practice
from pe_trainer.runs.folder import CHECKPOINT, read_curves
from pe_trainer.runs.plan import Plan
from pe_trainer.storage import checkpoint
from pe_trainer.storage.returns import Frame, advantages

SETTLED_BAND = 0.2
"""A curve has settled once it stays this near its final level, as a share of its range."""
HORIZONS = 6
"""A Monte Carlo return is summed over this many times 1 / (1 - gamma) decisions."""


@dataclass(frozen=True)
class Evidence:
    """A run whose checkpoint is still there."""

    plan: Plan
    folder: Path
    result: dict[str, Any]

    def curve(self, column: str) -> Array:
        """(2, rows): the episodes so far, and the column."""
        rows = [(row["episodes"], row[column]) for row in read_curves(self.folder) if column in row]
        return np.array(rows).reshape(-1, 2).T

    def final(self, column: str) -> float | None:
        """A column's mean over the last fifth of its rows."""
        _, values = self.curve(column)
        return _final(values) if len(values) else None


def settled_at(episodes: Array, values: Array) -> float | None:
    """The episode from which a curve stays near its final level, if it ends there."""
    if not len(values):
        return None
    away = np.flatnonzero(np.abs(values - _final(values)) > SETTLED_BAND * np.ptp(values))
    return float(episodes[min(away[-1] + 1, len(values) - 1) if len(away) else 0])


def overestimate(evidence: Evidence) -> float | None:
    """The critics' mean Q less the discounted return that follows, without noise or a time limit."""
    plan = replace(evidence.plan, game=evidence.plan.game.replace(time_limit_s=3600))
    learner, practice = make_learner(plan.game, plan.team, plan.settings, plan.seed), Practice(plan)
    if not isinstance(learner, ActorCritic):
        return None
    state = checkpoint.load(evidence.folder / CHECKPOINT)
    learner.load_state_dict(state["learner"])
    practice.load_state_dict(state["practice"])
    learner.settings = learner.settings.replace(exploration=1e-9)
    if practice.pool and practice.pool.rival:
        practice.pool.rival.pace = 0.0
    horizon = round(HORIZONS / (1.0 - plan.settings.gamma))
    frames = [learner.frame(practice.collect(learner, 1.0)[0]) for _ in range(2 * horizon)]
    rollout = Frame(*map(np.stack, zip(*frames, strict=True)))
    nothing = np.zeros_like(rollout.reward)
    returns = advantages(rollout, nothing, nothing, 1.0)[:horizon]
    with torch.no_grad():
        seen = (learner.tensor(part[:horizon]).flatten(0, 1) for part in (rollout.inputs, rollout.outputs))
        return float(learner.q(learner.critic, *seen).mean()) - float(returns.mean())


def _final(values: Array) -> float:
    return float(values[-max(len(values) // 5, 1) :].mean())


class Figure(NamedTuple):
    """A column of a study's table. A run may lack it."""

    title: str
    digits: int
    measure: Callable[[Evidence], float | None]


FIGURES = {
    "episodes": Figure("Episodes", 0, lambda run: run.result["episodes"]),
    "return": Figure("Final return", 2, lambda run: run.final("reward/total")),
    "settled": Figure("Converged by episode", 0, lambda run: settled_at(*run.curve("reward/total"))),
    "target_q": Figure("Target Q", 2, lambda run: run.final("loss/target_q")),
    "overestimate": Figure("Q less return", 2, overestimate),
    "in_band": Figure("Time in band (%)", 1, lambda run: 100 * run.result["ladder"]["share_in_band"]),
    "breaches": Figure("Breached (%)", 0, lambda run: 100 * run.result["ladder"]["breach_rate"]),
    "capture_s": Figure("Time to capture (s)", 1, lambda run: run.result["ladder"]["mean_success_s"]),
    "steps": Figure("Steps per episode", 1, lambda run: run.final("train/steps")),
    "summed_q": Figure("Summed Q", 2, lambda run: run.final("loss/summed_q")),
}
