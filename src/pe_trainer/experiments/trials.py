"""Trials: the runs of a study or sweep, each in a folder of its own, with its scores."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from pe_core.errors import PeError
from pe_core.files import write_atomic
from pe_core.game import Game
from pe_core.games.registry import check_format
from pe_core.policies.players import Player, load_player
from pe_core.policies.policy import Policy
from pe_core.policies.provenance import imitated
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

STUDY_FORMAT = 2
STUDY_FILE, RESULT_FILE, SCRIPTS_FILE = "study.json", "result.json", "scripts.json"
TEST_SEED = 1000
JOBS_FOR_A_GPU = 4
"""More runs than this at once, taking turns on one GPU, are slower than on a core each."""
STAGES = {"first.safetensors": 0.0, "halfway.safetensors": 0.5}
_script_scores: dict[Any, list[dict[str, Any]]] = {}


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
        last = Policy.load(self.folder / LAST_POLICY)
        about |= {"imitated": imitated(last.provenance), "best_script": self._best_script()}
        return about | json.loads((self.folder / RESULT_FILE).read_text())

    def _best_script(self) -> dict[str, Any] | None:
        """Against the same opponents. The scores are kept beside the seeds' folders."""
        if not (file := self.folder.parent / SCRIPTS_FILE).exists():
            key = json.dumps(self.plan.game.to_dict()), self.plan.team, self.test_episodes
            if key not in _script_scores:
                game, team = self.plan.game, self.plan.team
                _script_scores[key] = [
                    evaluate(game, name, team=team, episodes=self.test_episodes, seed=TEST_SEED)
                    for name in game.scripts.get(team, ())
                ]
            write_atomic(file, json.dumps(_script_scores[key], indent=2))
        return max(json.loads(file.read_text()), key=lambda own: own["success_rate"], default=None)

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
        algo, *changes = study.ablations.get(method, (method,))
        varied = replace(study, overrides=(*study.own_overrides.get(algo, ()), *study.overrides, *changes))
        plan = trial_plan(varied, folder := folder_of(out, method), algo=algo)
        trials[method] = seeded_trials(
            study, plan.among_many() if jobs > JOBS_FOR_A_GPU else plan, seeds, folder
        )
    return trials


def folder_of(out: Path, label: str) -> Path:
    """Where a method's runs are."""
    return out / quote(label, safe="=,+ ").replace(" ", "__")


def trial_plan(study: Study, folder: Path, **given: Any) -> Plan:
    """In a study of format 1, whose defaults were others, a method goes on with those that it began with."""
    begun = folder / "seed_0" if _stored(folder.parent).get("format") == 1 else None
    return make_plan(study.game, study.overrides, begun, preset=study.preset, compared=True, **given)


def as_begun(study: Study, out: Path, overrides: tuple[str, ...], steps: int | None) -> Study:
    """A paper's study with a user's changes. One that was begun in format 1 keeps its own design."""
    stored = _stored(out)
    if stored.get("format") == 1 and stored.get("game") == study.game:
        design = tuple(stored["overrides"][: len(stored["overrides"]) - len(overrides)])
        methods = {name: text for name, text in study.published.items() if name not in study.ablations}
        methods |= {run.parent.name: methods.get(run.parent.name, "") for run in sorted(out.glob("*/seed_0"))}
        begun: dict[str, Any] = {"budget": Budget(**stored["budget"]), "preset": stored["preset"]}
        study = replace(study, overrides=design, own_overrides={}, published=methods, **begun)
    return replace(
        study, overrides=study.overrides + overrides, budget=Budget(steps=steps) if steps else study.budget
    )


def examples(study: Study, out: Path) -> tuple[Game, list[tuple[Array, str]]]:
    """One same episode for each method's first seed: before training, halfway and after."""
    episodes = []
    for method in [name for name in study.published if name not in study.ablations]:
        folder = folder_of(out, method) / "seed_0"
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
    elif _stored(out) | {"format": STUDY_FORMAT} != json.loads(_description(study)):
        raise PeError(f"{out} holds runs with other settings; see its {STUDY_FILE}. Choose another.")


def claim_study(out: Path, study: Study) -> FileLock:
    """Take the folder. The caller releases the lock."""
    check_study(out, study)
    lock = lock_folder(out)
    if not (out / STUDY_FILE).exists():
        write_atomic(out / STUDY_FILE, _description(study))
    return lock


def _stored(out: Path) -> dict[str, Any]:
    """What the folder's study file holds; nothing if there is none, or it is not one of ours."""
    try:
        stored: dict[str, Any] = json.loads((out / STUDY_FILE).read_bytes())
        Budget(**stored["budget"]), [*stored["overrides"], stored["preset"]], int(stored["format"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    check_format(stored["format"], STUDY_FORMAT, str(out / STUDY_FILE))
    return stored


def _description(study: Study) -> bytes:
    about = {"format": STUDY_FORMAT, "game": study.game, "preset": study.preset, "overrides": study.overrides}
    return json.dumps(about | {"budget": vars(study.budget)}, indent=2).encode()
