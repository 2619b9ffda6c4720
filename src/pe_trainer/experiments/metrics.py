"""What a study may measure of one finished run, beyond its success rate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from pe_core.state import Array
from pe_trainer.algorithms.actor_critic import ActorCritic
from pe_trainer.algorithms.learner import Learner
from pe_trainer.runs.collector import Collector
from pe_trainer.runs.folder import CHECKPOINT, read_curves
from pe_trainer.runs.plan import Plan
from pe_trainer.storage import checkpoint
from pe_trainer.storage.returns import Rollout, advantages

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
    quiet = plan.settings.model_copy(update={"exploration": 0.0})
    collector, learner = Collector(plan), Learner(plan.game, plan.team, plan.algo, quiet, plan.seed)
    if not isinstance(algorithm := learner.algorithm, ActorCritic):
        return None
    state = checkpoint.load(evidence.folder / CHECKPOINT)
    learner.load_state_dict(state["learner"])
    collector.load_state_dict(state["collector"])
    if collector.rival:
        collector.rival.algorithm.pace = 0.0
    horizon, frames = round(HORIZONS / (1.0 - plan.settings.gamma)), Rollout(algorithm.device)
    frames += [learner.frame(collector.collect(learner, 1.0)[0]) for _ in range(2 * horizon)]
    rollout = frames.stacked()
    nothing = torch.zeros_like(rollout.reward)
    returns = advantages(rollout, nothing, nothing, 1.0)[:horizon]
    with torch.no_grad():
        seen = algorithm.in_team_order(*(part[:horizon].flatten(0, 1) for part in rollout[:2]))
        return float(algorithm.critic(torch.cat(seen, dim=-1)).mean() - returns.mean())


def _final(values: Array) -> float:
    return float(values[-max(len(values) // 5, 1) :].mean())


class Metric(NamedTuple):
    """A column of a study's table. A run may lack it."""

    title: str
    digits: int
    measure: Callable[[Evidence], float | None]


METRICS = {
    "episodes": Metric("Episodes", 0, lambda run: run.result["episodes"]),
    "return": Metric("Final return", 2, lambda run: run.final("reward/total")),
    "settled": Metric("Converged by episode", 0, lambda run: settled_at(*run.curve("reward/total"))),
    "target_q": Metric("Target Q", 2, lambda run: run.final("loss/target_q")),
    "overestimate": Metric("Q less return", 2, overestimate),
    "in_band": Metric("Time in band (%)", 1, lambda run: 100 * run.result["ladder"]["share_in_band"]),
    "breaches": Metric("Breached (%)", 0, lambda run: 100 * run.result["ladder"]["breach_rate"]),
    "steps": Metric("Steps per episode", 1, lambda run: run.final("train/steps")),
    "summed_q": Metric("Summed Q", 2, lambda run: run.final("loss/summed_q")),
}
