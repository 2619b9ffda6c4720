"""Runs a study's trials, one run folder each, and skips or resumes those already there."""

import json
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed
from tqdm import tqdm

from pe_core.errors import PeError
from pe_core.files import write_atomic
from pe_core.game import Game
from pe_core.policies.players import Player, load_player
from pe_core.policies.policy import Policy
from pe_core.sim.evaluation import evaluate, trace
from pe_core.state import Array
from pe_trainer.experiments.metrics import FIGURES, Evidence
from pe_trainer.experiments.studies import Study
from pe_trainer.runs.folder import CHECKPOINT, LAST_POLICY, RIVAL_POLICY, check_empty
from pe_trainer.runs.plan import Budget, Plan, make_plan
from pe_trainer.runs.training import train

STUDY_FORMAT = 1
STUDY_FILE, RESULT_FILE = "study.json", "result.json"
TEST_SEED = 1000
JOBS_FOR_A_GPU = 4
"""More runs than this at once, taking turns on one GPU, are slower than on a core each."""
STAGES = {"first.safetensors": 0.0, "halfway.safetensors": 0.5}


@dataclass(frozen=True)
class Trial:
    """One method with one seed."""

    plan: Plan
    budget: Budget
    test_episodes: int
    folder: Path
    figures: tuple[str, ...] = ()

    def result(self) -> dict[str, Any]:
        """Train if need be, and score the last policy on fresh episodes, as a paper would."""
        file = self.folder / RESULT_FILE
        if not file.exists():
            totals = train(self.plan, self.budget, self.folder, resume=True, quiet=True, keep=STAGES)
            result = {key: totals[key] for key in ("env_steps", "updates", "episodes", "seconds")}
            result["ladder"] = self._score(None)
            if (self.folder / RIVAL_POLICY).exists():
                result["co_trained"] = self._score(str(self.folder / RIVAL_POLICY))
            evidence = Evidence(self.plan, self.folder, result)
            result |= {name: FIGURES[name].measure(evidence) for name in self.figures}
            write_atomic(file, json.dumps(result, indent=2))
            (self.folder / CHECKPOINT).unlink()  # the replay buffers of a whole study would fill a disk
        about = {"method": self.plan.algo, "seed": self.plan.seed, "folder": str(self.folder)}
        return about | json.loads(file.read_text())

    def _score(self, opponent: str | None) -> dict[str, Any]:
        policy, seed = str(self.folder / LAST_POLICY), TEST_SEED + self.plan.seed
        game, team = self.plan.game, self.plan.team
        return evaluate(game, policy, opponent, team=team, episodes=self.test_episodes, seed=seed)


def reproduce(study: Study, out: Path, seeds: int, jobs: int) -> list[dict[str, Any]]:
    """Every trial's result, `jobs` at a time."""
    trials = []
    for seed, method in product(range(seeds), study.published):
        plan = make_plan(study.game, study.overrides, algo=method, preset=study.preset, seed=seed)
        if jobs > JOBS_FOR_A_GPU:
            plan = plan.among_many()
        folder = out / method / f"seed_{seed}"
        trials.append(Trial(plan, study.budget, study.test_episodes, folder, study.figures))
    claim_study(out, study)
    results = Parallel(jobs, return_as="generator")(delayed(Trial.result)(trial) for trial in trials)
    return list(tqdm(results, desc=f"{study.game} study", total=len(trials), unit="run"))


def examples(study: Study, out: Path) -> tuple[Game, list[tuple[Array, str]]]:
    """One same episode for each method's first seed: before training, halfway and after."""
    episodes = []
    for method in study.published:
        folder = out / method / "seed_0"
        for file, stage in zip([*STAGES, LAST_POLICY], ("untrained", "halfway", "trained"), strict=True):
            policy = Policy.load(folder / (file if (folder / file).exists() else LAST_POLICY))
            game, players = policy.game.replace(**study.example), dict[str, Player]({policy.team: policy})
            if other := game.other_team(policy.team):
                players[other] = load_player(game, other, game.default_opponent)
            path, success, seconds = trace(game, players)
            episodes.append(
                (path, f"{method}, {stage}: {'success' if success else 'failure'}, {seconds:.1f} s")
            )
    return game, episodes


def claim_study(out: Path, study: Study) -> None:
    """Take an empty folder, or one that holds this same study."""
    about = {"format": STUDY_FORMAT, "game": study.game, "preset": study.preset, "overrides": study.overrides}
    text = json.dumps(about | {"budget": vars(study.budget)}, indent=2)
    if (out / STUDY_FILE).exists():
        if (out / STUDY_FILE).read_text() != text:
            raise PeError(f"{out} holds runs with other settings; see its {STUDY_FILE}. Choose another.")
    else:
        check_empty(out)
        write_atomic(out / STUDY_FILE, text)
