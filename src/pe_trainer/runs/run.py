"""A run: a learner with its clock, validation, curves and checkpoints, whatever feeds it."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tensorboardX import SummaryWriter

from pe_core.policies.players import BEST_POLICY, Player, ladder, load_player
from pe_core.policies.policy import Policy
from pe_core.sim.evaluation import score
from pe_core.state import Array
from pe_trainer.algorithms.learner import Experience
from pe_trainer.algorithms.registry import make_learner
from pe_trainer.runs.episode_statistics import Tally
from pe_trainer.runs.folder import BOARD, CHECKPOINT, LAST_POLICY, claim, write_curves
from pe_trainer.runs.plan import Budget, Plan
from pe_trainer.storage import checkpoint

VALIDATION_SEED = 2**32 - 1
CHECKPOINT_EVERY_S = 30.0
REVIEW_GROWTH = 0.05
"""Validations are at least this share of the steps so far apart."""
TIME_WEIGHT = 0.05
"""In ranking policies, what the whole time limit is worth in success rate."""


class Run:
    """Feed it with `learn`, and `close` it at the end."""

    def __init__(self, plan: Plan, budget: Budget) -> None:
        """Check the plan and make the learner. Nothing is written until `open`."""
        torch.set_num_threads(1)  # the networks are too small to share out, and sums then repeat exactly
        game, other = plan.game, plan.game.other_team(plan.team)
        init = plan.first_policy()
        self.plan, self.budget = plan, budget
        self.learner = make_learner(game, plan.team, plan.settings, plan.seed, init)
        self.tally = Tally(game, plan.team)
        self.parts: dict[str, Any] = {"learner": self.learner, "tally": self.tally}
        """All that a checkpoint holds, by name. The source of experience may add itself."""
        self.extra: dict[str, float] = {}
        """Further columns for the curves."""
        self.rows: list[dict[str, float]] = []
        self.best: dict[str, float] = {}
        names = [plan.opponent] if plan.opponent else ladder(game, other) if other else []
        rungs: dict[str, Player | None] = {name: load_player(game, other, name) for name in names if other}
        self._rungs = rungs or {"none": None}
        self._next_review = 0 if init else max(self.learner.settings.imitation_steps, 1)

    def open(self, folder: Path, *, resume: bool) -> None:
        """Take the folder, go on from its checkpoint if it has one, and start the clock."""
        self._lock = claim(folder, self.plan, self.budget, resume=resume)
        self.folder, seconds = folder, 0.0
        if (folder / CHECKPOINT).exists():
            state = checkpoint.load(folder / CHECKPOINT)
            for name, part in self.parts.items():
                part.load_state_dict(state[name])
            self.rows, self.extra, self._next_review, seconds = state["run"]
        if (folder / BEST_POLICY).exists():
            self.best = Policy.load(folder / BEST_POLICY).provenance["validation"]
        self._board = SummaryWriter(str(folder / BOARD), purge_step=self.learner.steps + 1)
        self._saved_at = time.monotonic()
        self._began = self._saved_at - seconds

    @property
    def seconds(self) -> float:
        """Training time so far: imitation, validation and checkpoints included."""
        return time.monotonic() - self._began

    @property
    def totals(self) -> dict[str, int]:
        """What has been done so far."""
        return {
            "env_steps": self.learner.steps,
            "updates": self.learner.updates,
            "episodes": self.tally.episodes,
        }

    @property
    def progress(self) -> float:
        """How much of the budget is used."""
        return self.budget.progress(self.seconds, self.learner.steps, self.tally.episodes)

    def learn(self, experience: Experience, first_team_won: Array) -> None:
        """Learn from one decision in each lane, then validate and save if either is due."""
        if self.plan.init and not self.rows:
            self.review()
        first = self.plan.team == self.plan.game.check_team(None)
        self.tally.add(experience, first_team_won if first else experience.ended & ~first_team_won)
        self.extra |= {f"loss/{k}": v for k, v in self.learner.learn(experience, self.progress).items()}
        if self.learner.steps >= self._next_review:
            self.review()
        if time.monotonic() - self._saved_at > CHECKPOINT_EVERY_S:
            self.save()

    def cut(self) -> None:
        """The next experience does not follow on from the last."""
        self.learner.cut()
        self.tally.cut()

    def review(self) -> None:
        """Validate the actors, keep them if they are the best yet, and add a row to the curves."""
        plan, steps = self.plan, self.learner.steps
        policy, rates, times = self.learner.policy(), {}, []
        if policy.faults():
            raise self.learner.divergence()
        for name, rung in self._rungs.items():
            scores = score(plan.game, plan.team, policy, rung, plan.settings.review_episodes, VALIDATION_SEED)
            rates[f"validation/{name}"] = float(scores.success.mean())
            times.append(scores.seconds.mean() / plan.game.time_limit_s)
        haste = -1.0 if plan.team == plan.game.check_team(None) else 1.0
        worst = min(rates.values())
        merit = worst + TIME_WEIGHT * haste * float(np.mean(times))
        row: dict[str, float] = {**self.totals}
        row |= {"seconds": round(self.seconds, 3), "validation/worst": worst, "validation/merit": merit}
        row |= rates | self.tally.take() | self.extra
        self.rows.append(row)
        self._next_review = steps + max(plan.settings.review_every, int(REVIEW_GROWTH * steps))

        about = {key: value for key, value in plan.to_dict().items() if key != "game"}
        policy = self.learner.policy(provenance=about | {"budget": vars(self.budget), "validation": row})
        policy.save(self.folder / LAST_POLICY)
        if merit >= self.best.get("validation/merit", -np.inf):
            policy.save(self.folder / BEST_POLICY)
            self.best = row
        write_curves(self.folder, self.rows)
        for name, value in row.items():
            self._board.add_scalar(name, value, steps)

    def save(self) -> None:
        """Write the checkpoint."""
        state = {name: part.state_dict() for name, part in self.parts.items()}
        checkpoint.save(
            self.folder / CHECKPOINT,
            state | {"run": (self.rows, self.extra, self._next_review, self.seconds)},
        )
        self._board.flush()
        self._saved_at = time.monotonic()

    def finish(self) -> dict[str, Any]:
        """Validate the last weights, save, and sum the run up."""
        if not self.rows or self.rows[-1]["env_steps"] != self.learner.steps:
            self.review()
        seconds = self.seconds
        self.save()
        return {
            **self.totals,
            "seconds": seconds,
            "device": self.learner.device.type,
            "best": self.best,
            "policy": str(self.folder / BEST_POLICY),
        }

    def close(self) -> None:
        """Give up the folder."""
        self._board.close()
        self._lock.release()
