"""A run: a learner with its clock, evaluations, curves and checkpoints, whatever feeds it."""

import math
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from tensorboardX import SummaryWriter
from tqdm import tqdm

from pe_core.errors import PeError
from pe_core.policies import provenance
from pe_core.policies.players import BEST_POLICY, opponents_met
from pe_core.policies.policy import Policy
from pe_core.sim.fingerprint import fingerprint
from pe_core.state import Array
from pe_trainer.algorithms.learner import Feedback, Learner
from pe_trainer.opponents.league import League
from pe_trainer.runs.episode_statistics import EpisodeStatistics
from pe_trainer.runs.evaluation import MERIT, WORST, Evaluator, OutOfTimeError
from pe_trainer.runs.folder import BOARD, CHECKPOINT, LAST_POLICY, claim, write_curves, write_league
from pe_trainer.runs.format_1 import upgraded_checkpoint
from pe_trainer.runs.plan import RUN_FORMAT, Budget, Plan, first_policy
from pe_trainer.storage import checkpoint

CHECKPOINT_EVERY_S = 30.0
CHECKPOINT_SHARE = 0.01
"""An evaluation is followed by a checkpoint too, as long as those take less than this share of the time."""
EVALUATION_GROWTH = 0.05
"""Evaluations are at least this share of the steps so far apart."""
EVALUATION_SHARE = 0.25
"""The most of a budget in seconds that one evaluation may take."""
GRACE_S = 2.0
"""How long an interrupted run may go on to end its step, and a timed one to end its last evaluation."""


class Run:
    """`open` it, feed it with `learn`, `finish` it, and `close` it."""

    def __init__(self, plan: Plan, budget: Budget, folder: Path, league: League | None = None) -> None:
        """Check the plan and make the learner. Nothing is written until `open`."""
        torch.set_num_threads(1)  # the networks are too small to share out, and sums then repeat exactly
        game, team = plan.game, plan.team
        self.plan, self.budget, self.folder, self._league = plan, budget, folder, league
        init = None if (folder / CHECKPOINT).exists() else first_policy(game, team, plan.init)
        self.learner = Learner(game, team, plan.algo, plan.settings, plan.seed, init)
        self.learner.algorithm.out_of_time = self.out_of_time
        self._inherited = {
            "imitated": provenance.imitated(init.provenance) if init else [],
            "trained_against": (opponents_met(game, team, init) or []) if init else [],
        }
        """What went into the policy that it starts from."""
        self.statistics = EpisodeStatistics(game, team)
        self.parts: dict[str, Any] = {"learner": self.learner, "statistics": self.statistics}
        """All that a checkpoint holds, by name. The source of experience may add itself."""
        self.extra: dict[str, float] = {}
        """Further columns for the curves."""
        self.rows: list[dict[str, float]] = []
        self.best: dict[str, float] = {}
        """The row of the best policy, once this process has scored it."""
        self.interrupted = False
        self._evaluator, self._rules = Evaluator(plan), fingerprint(game)
        self._next_evaluation = 0 if plan.init else max(plan.settings.imitation_steps, 1)
        self._deadline = budget.seconds or math.inf
        self._evaluating_s = self._evaluate_after = self._saving_s = 0.0

    def open(self, *, resume: bool) -> None:
        """Take the folder, go on from its checkpoint or write the first, and start the clock."""
        self._lock = claim(self.folder, self.plan, self.budget, resume=resume)
        resumed = (self.folder / CHECKPOINT).exists()
        self._saved_at = self._load() if resumed else 0.0
        self._board = SummaryWriter(str(self.folder / BOARD), purge_step=self.learner.steps + 1)
        self._began = time.monotonic() - self._saved_at
        self._reviews_due = int(self.progress * self.plan.settings.reviews)
        if not resumed:
            self.save()
            self._saving_s = 0.0

    @property
    def seconds(self) -> float:
        """Training time so far: imitation, evaluations and checkpoints included."""
        return time.monotonic() - self._began

    @property
    def totals(self) -> dict[str, int]:
        """What has been done so far."""
        learner = self.learner
        return {"env_steps": learner.steps, "updates": learner.updates, "episodes": self.statistics.episodes}

    @property
    def progress(self) -> float:
        """How much of the budget is used. Time is kept back for a last evaluation that is a long one."""
        seconds = self.seconds + max(self._evaluating_s - GRACE_S / 2, 0.0)
        return self.budget.progress(seconds, self.learner.steps, self.statistics.episodes)

    @property
    def lineage(self) -> dict[str, list[str]]:
        """Whom the policy has imitated and whom it has met, in this run or before it."""
        met = self._league.met if self._league else [self.plan.opponent] if self.plan.opponent else []
        own = {"imitated": self.plan.imitates, "trained_against": met}
        return {key: list(dict.fromkeys([*self._inherited[key], *names])) for key, names in own.items()}

    def out_of_time(self) -> bool:
        return self.seconds > self._deadline

    def interrupt(self) -> None:
        """Cut whatever is under way short. It may be called from a signal handler."""
        self.interrupted, self._deadline = True, min(self._deadline, self.seconds + GRACE_S)

    def learn(self, feedback: Feedback, won: Array) -> None:
        """Learn from one decision in each environment, then evaluate and save if either is due."""
        if self.plan.init and not self.rows:
            self.evaluate()
        self.statistics.add(feedback, won)
        self.extra |= {f"loss/{k}": v for k, v in self.learner.learn(feedback, self.progress).items()}
        save_after = CHECKPOINT_EVERY_S
        before, self._reviews_due = self._reviews_due, int(self.progress * self.plan.settings.reviews)
        spread = self._reviews_due > before and self.learner.imitation.finished
        due = spread or self.learner.steps >= self._next_evaluation
        if due and self._evaluate_after <= self.seconds < self._deadline:
            self.evaluate()
            save_after = min(save_after, self._saving_s / CHECKPOINT_SHARE)
        if self.seconds - self._saved_at >= save_after:
            self.save()

    def cut(self) -> None:
        """The next experience does not follow on from the last."""
        self.learner.cut()
        self.statistics.cut()

    def evaluate(self, *, last: bool = False) -> None:
        """Score the actor if there is time, keep it if it is the best yet, and add a row to the curves."""
        plan, steps, began = self.plan, self.learner.steps, self.seconds
        policy, scores = self.learner.policy(), {}
        if policy.faults():
            raise self.learner.divergence()
        until = (
            math.inf if last else began + max(EVALUATION_SHARE * (self.budget.seconds or math.inf), GRACE_S)
        )

        def out_of_time() -> bool:
            return self.seconds > min(until, self._deadline + GRACE_S * (not self.interrupted))

        try:
            if not self.best and (self.folder / BEST_POLICY).exists():
                self._score_best(out_of_time)
            scores = self._evaluator(policy, out_of_time)
            self._evaluating_s = self.seconds - began
            self._next_evaluation = steps + max(plan.settings.review_every, int(EVALUATION_GROWTH * steps))
        except OutOfTimeError:
            self._evaluate_after = began + (self.seconds - began) / EVALUATION_SHARE
        self.record(policy, scores)

    def record(self, policy: Policy, scores: dict[str, float]) -> None:
        """Write the row and the policy. With no scores it is the best only for want of any other."""
        steps, best = self.learner.steps, self.folder / BEST_POLICY
        row = self.rows.pop() if self.rows and self.rows[-1]["env_steps"] == steps else {}
        row = (
            row
            | self.totals
            | {"seconds": round(self.seconds, 3)}
            | scores
            | self.statistics.take()
            | self.extra
        )
        self.rows.append(row)
        about = {key: value for key, value in self.plan.to_dict().items() if key != "game"} | self.lineage
        policy = replace(policy, provenance=about | {"budget": vars(self.budget), "validation": row})
        policy.save(self.folder / LAST_POLICY)
        if scores and scores[MERIT] >= self.best.get(MERIT, -math.inf):
            policy.save(best)
            self.best = row
        elif not best.exists() or not (
            self.plan.init or any(MERIT in each for each in self.rows) or self.best
        ):
            policy.save(best)
        write_curves(self.folder, self.rows)
        for name, value in row.items():
            self._board.add_scalar(name, value, steps)

    def _score_best(self, out_of_time: Any) -> None:
        """A score from before a resume may be of other rules or opponents, so it is never trusted."""
        policy = Policy.load(self.folder / BEST_POLICY).fitted(self.plan.game, self.plan.team)
        old = policy.provenance.get("validation", {})
        self.best = old | self._evaluator(policy, out_of_time)
        if self.best != old:
            replace(policy, provenance=policy.provenance | {"validation": self.best}).save(
                self.folder / BEST_POLICY
            )
        if old.get(WORST, self.best[WORST]) != self.best[WORST]:
            tqdm.write(
                f"The best policy so far now scores {self.best[WORST]:.1%}, not {old[WORST]:.1%}.", sys.stderr
            )

    def save(self) -> None:
        """Write the checkpoint."""
        began = self.seconds
        state = {name: part.state_dict() for name, part in self.parts.items()}
        state |= {"format": RUN_FORMAT, "rules": self._rules, "torch": torch.get_rng_state()}
        state["run"] = self.rows, self.extra, self._next_evaluation, began
        checkpoint.save(self.folder / CHECKPOINT, state | {"inherited": self._inherited})
        if self._league and self._league.members:
            write_league(self.folder, self._league.payoffs(), self._league.snapshots)
        self._board.flush()
        self._saved_at = self.seconds
        self._saving_s = self._saved_at - began

    def _load(self) -> float:
        """Returns the seconds that the run has had."""
        state = checkpoint.load(file := self.folder / CHECKPOINT)
        try:
            state = state if "format" in state else upgraded_checkpoint(state, self.parts)
            if state.get("rules", self._rules) != self._rules:
                tqdm.write(
                    "The game's rules have changed, so the experience stored so far is dropped.", sys.stderr
                )
                state = _without_experience(state)
            for name, part in self.parts.items():
                part.load_state_dict(state[name])
            torch.set_rng_state(state["torch"])
        except (LookupError, RuntimeError, TypeError, ValueError) as error:
            self._lock.release()
            raise PeError(
                f"{file} does not fit the game, actor or algorithm as they are now"
                f" ({' '.join(str(error).split()):.150}). Start anew from the run's policy with --init."
            ) from None
        self.rows, self.extra, self._next_evaluation, seconds = state["run"]
        self._inherited = state.get("inherited", self._inherited)
        return float(seconds)

    def finish(self) -> dict[str, Any]:
        """Evaluate the last weights, save, and sum the run up."""
        if not (self.best and self.rows[-1]["env_steps"] == self.learner.steps and MERIT in self.rows[-1]):
            self.evaluate(last=True)
        seconds = self.seconds
        self.save()
        return {
            **self.totals,
            "seconds": seconds,
            "device": self.learner.algorithm.device.type,
            **self.lineage,
            "best": self.best or {WORST: None},
            "policy": str(self.folder / BEST_POLICY),
        }

    def close(self) -> None:
        """Give up the folder."""
        self._board.close()
        self._lock.release()


def _without_experience(state: Any) -> Any:
    if not isinstance(state, dict):
        return state
    stale = {"replay", "ranking", "rollout", "owed"} if "updates" in state else set()
    kept = {key: _without_experience(part) for key, part in state.items() if key not in stale}
    return kept | ({"owed": float(state["updates"])} if "owed" in stale & state.keys() else {})
