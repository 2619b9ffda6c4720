"""Runs a study's trials, one run folder each, and skips or resumes those already there."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed
from tqdm import tqdm

from pe_core.errors import PeError
from pe_core.evaluation import evaluate
from pe_core.files import write_atomic
from pe_trainer.folder import CHECKPOINT, LAST_POLICY, RIVAL_POLICY, check_empty
from pe_trainer.plan import Budget, Plan, make_plan
from pe_trainer.studies import Study
from pe_trainer.training import train

STUDY_FORMAT = 1
STUDY_FILE, RESULT_FILE = "study.json", "result.json"
TEST_SEED = 1000


@dataclass(frozen=True)
class Trial:
    """One method with one seed."""

    plan: Plan
    budget: Budget
    test_episodes: int
    folder: Path

    def result(self) -> dict[str, Any]:
        """Train if need be, and score the last policy on fresh episodes, as a paper would."""
        file = self.folder / RESULT_FILE
        if not file.exists():
            totals = train(self.plan, self.budget, self.folder, resume=True, quiet=True)
            result = {key: totals[key] for key in ("env_steps", "updates", "episodes", "seconds")}
            result["ladder"] = self._score(None)
            if (self.folder / RIVAL_POLICY).exists():
                result["co_trained"] = self._score(str(self.folder / RIVAL_POLICY))
            write_atomic(file, json.dumps(result, indent=2))
            (self.folder / CHECKPOINT).unlink()  # the replay buffers of a whole study would fill a disk
        about = {"method": self.plan.algo, "seed": self.plan.seed, "folder": str(self.folder)}
        return about | json.loads(file.read_text())

    def _score(self, opponent: str | None) -> dict[str, Any]:
        policy, seed = str(self.folder / LAST_POLICY), TEST_SEED + self.plan.seed
        return evaluate(self.plan.game, policy, opponent, episodes=self.test_episodes, seed=seed)


def reproduce(study: Study, out: Path, seeds: int, jobs: int) -> list[dict[str, Any]]:
    """Every trial's result, `jobs` at a time."""
    trials = [
        Trial(
            make_plan(study.game, study.overrides, algo=method, preset=study.preset, seed=seed),
            study.budget,
            study.test_episodes,
            out / method / f"seed_{seed}",
        )
        for seed in range(seeds)
        for method in study.published
    ]
    _claim(out, study)
    results = Parallel(jobs, return_as="generator")(delayed(Trial.result)(trial) for trial in trials)
    return list(tqdm(results, desc=f"{study.game} study", total=len(trials), unit="run"))


def _claim(out: Path, study: Study) -> None:
    """Take an empty folder, or one that holds this same study."""
    about = {"format": STUDY_FORMAT, "game": study.game, "preset": study.preset, "overrides": study.overrides}
    text = json.dumps(about | {"budget": vars(study.budget)}, indent=2)
    if (out / STUDY_FILE).exists():
        if (out / STUDY_FILE).read_text() != text:
            raise PeError(f"{out} holds a study with other settings; see its {STUDY_FILE}. Choose another.")
    else:
        check_empty(out)
        write_atomic(out / STUDY_FILE, text)
