"""Trials: the runs of a study or sweep, each in a folder of its own, with its scores."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from pe_core.errors import PeError
from pe_core.files import write_atomic
from pe_core.game import Game
from pe_core.policies.players import Player, load_player
from pe_core.policies.policy import Policy
from pe_core.sim.evaluation import evaluate, trace
from pe_core.state import Array
from pe_trainer.experiments.metrics import METRICS, Evidence
from pe_trainer.experiments.studies import Study
from pe_trainer.runs.folder import (
    CHECKPOINT,
    LAST_POLICY,
    RESULTS,
    RIVAL_POLICY,
    check_empty,
    check_same_run,
    lock_folder,
)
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
    metrics: tuple[str, ...] = ()

    @property
    def finished(self) -> bool:
        return (self.folder / RESULT_FILE).exists()

    def run(self) -> None:
        """Train, or go on training, and score the last policy on fresh episodes, as a paper would."""
        if not (self.folder / CHECKPOINT).exists():  # it was cut short before its first, so it starts over
            for name in (*RESULTS, *STAGES):
                (self.folder / name).unlink(missing_ok=True)
        totals = train(self.plan, self.budget, self.folder, resume=True, quiet=True, keep=STAGES)
        result = {key: totals[key] for key in ("env_steps", "updates", "episodes", "seconds")}
        result["ladder"] = self._score(None)
        if (self.folder / RIVAL_POLICY).exists():
            result["co_trained"] = self._score(str(self.folder / RIVAL_POLICY))
        evidence = Evidence(self.plan, self.folder, result)
        result |= {name: METRICS[name].measure(evidence) for name in self.metrics}
        write_atomic(self.folder / RESULT_FILE, json.dumps(result, indent=2))
        (self.folder / CHECKPOINT).unlink()  # the replay buffers of a whole study would fill a disk

    def result(self) -> dict[str, Any]:
        """Of a finished trial."""
        about = {"method": self.plan.algo, "seed": self.plan.seed, "folder": str(self.folder)}
        return about | json.loads((self.folder / RESULT_FILE).read_text())

    def _score(self, opponent: str | None) -> dict[str, Any]:
        policy, seed = str(self.folder / LAST_POLICY), TEST_SEED + self.plan.seed
        game, team = self.plan.game, self.plan.team
        return evaluate(game, policy, opponent, team=team, episodes=self.test_episodes, seed=seed)


def seeded_trials(study: Study, plan: Plan, seeds: int, folder: Path) -> list[Trial]:
    """One for each seed. What their folders hold already must be these same runs."""
    budget = study.budget
    if any(pair.partition("=")[0].strip() == "algo.episodes" for pair in study.overrides):
        budget = replace(budget, episodes=plan.settings.episodes)
    trials = [
        Trial(replace(plan, seed=seed), budget, study.test_episodes, folder / f"seed_{seed}", study.metrics)
        for seed in range(seeds)
    ]
    for trial in trials:
        check_same_run(trial.folder, trial.plan)
    return trials


def study_trials(study: Study, out: Path, seeds: int, jobs: int) -> dict[str, list[Trial]]:
    """The trials of each of a paper's methods."""
    check_study(out, study)
    trials = {}
    for method in study.published:
        plan = make_plan(study.game, study.overrides, algo=method, preset=study.preset)
        trials[method] = seeded_trials(
            study, plan.among_many() if jobs > JOBS_FOR_A_GPU else plan, seeds, out / method
        )
    return trials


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


def check_study(out: Path, study: Study) -> None:
    """Refuse a folder that is neither empty nor this same study's."""
    if not (out / STUDY_FILE).exists():
        check_empty(out)
    elif (out / STUDY_FILE).read_bytes() != _description(study):
        raise PeError(f"{out} holds runs with other settings; see its {STUDY_FILE}. Choose another.")


def claim_study(out: Path, study: Study) -> FileLock:
    """Take the folder. The caller releases the lock."""
    check_study(out, study)
    lock = lock_folder(out)
    write_atomic(out / STUDY_FILE, _description(study))
    return lock


def _description(study: Study) -> bytes:
    about = {"format": STUDY_FORMAT, "game": study.game, "preset": study.preset, "overrides": study.overrides}
    return json.dumps(about | {"budget": vars(study.budget)}, indent=2).encode()
