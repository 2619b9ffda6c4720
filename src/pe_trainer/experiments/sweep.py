"""A sweep: one trial for each seed of each combination of settings, in folders that a restart skips."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from pe_core.errors import PeError
from pe_core.files import parse_yaml, write_atomic
from pe_core.policies.players import load_player
from pe_trainer.experiments.studies import Study
from pe_trainer.experiments.trials import RESULT_FILE, Trial
from pe_trainer.runs.folder import LOCK, check_folder
from pe_trainer.runs.plan import Plan, make_plan

MAX_TRIALS = 10_000
CHOICES = ("algo", "opponent")
"""What may be varied beside the fields that `--set` takes."""

Files = dict[str, bytes]


def parse_axes(pairs: Iterable[str]) -> dict[str, list[str]]:
    """From `key=A,B` to each key's values, as the text that an override would have."""
    axes: dict[str, list[str]] = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals and text):
            raise PeError(f"--vary takes KEY=VALUE,VALUE, such as algo.batch=128,256, not '{pair}'.")
        values = [
            value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)
            for value in parse_yaml(f"[{text}]", f"--vary {key}")
        ]
        if key in axes or len(set(values)) < len(values):
            raise PeError(f"--vary {key} is given twice, or has one value twice.")
        axes[key] = values
    return axes


def plan_trials(
    study: Study, axes: Mapping[str, Sequence[str]], seeds: int, out: Path, **given: Any
) -> dict[str, list[Trial]]:
    """The trials of each combination, by its label. All are checked before any runs."""
    if (count := seeds * prod(map(len, axes.values()))) > MAX_TRIALS:
        raise PeError(f"That is {count:,} trials, and the limit is {MAX_TRIALS:,}.")
    trials = {}
    for values in product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        changes = [f"{key}={value}" for key, value in chosen.items() if key not in CHOICES]
        choices: dict[str, Any] = given | {key: chosen[key] for key in CHOICES if key in chosen}
        plan = _portable(make_plan(study.game, [*study.overrides, *changes], preset=study.preset, **choices))
        label = " ".join(f"{key}={value}" for key, value in chosen.items()) or plan.algo
        folder = out / quote(label, safe="=,+ ").replace(" ", "__")
        trials[label] = [
            Trial(replace(plan, seed=seed), study.budget, study.test_episodes, folder / f"seed_{seed}")
            for seed in range(seeds)
        ]
        for trial in filter(is_finished, trials[label]):
            check_folder(trial.folder, trial.plan, resume=True)
    return trials


def is_finished(trial: Trial) -> bool:
    return (trial.folder / RESULT_FILE).exists()


def run_anywhere(trial: Trial) -> Files | PeError:
    """Train in a scratch folder, and hand back its files. So a worker needs no shared disk."""
    with TemporaryDirectory(prefix="pe-trial-") as name:
        scratch = Path(name)
        try:
            replace(trial, folder=scratch).result()
        except PeError as error:
            return error
        made = [path for path in scratch.rglob("*") if path.is_file() and path.name != LOCK]
        return {str(path.relative_to(scratch)): path.read_bytes() for path in made}


def keep(trial: Trial, files: Files) -> None:
    """The result is written last, because it marks the trial as finished."""
    for name in sorted(files, key=RESULT_FILE.__eq__):
        write_atomic(trial.folder / name, files[name])


def _portable(plan: Plan) -> Plan:
    """With its players checked, and their files named in full: a worker has another working folder."""
    plan.first_policy()
    if plan.opponent and (other := plan.game.other_team(plan.team)):
        load_player(plan.game, other, plan.opponent)
    players = {"opponent": plan.opponent, "init": plan.init}
    files: dict[str, Any] = {
        key: str(Path(name).absolute()) for key, name in players.items() if name and Path(name).exists()
    }
    return replace(plan, **files).among_many()
