"""A sweep: one trial for each seed of each combination of settings, in folders that a restart skips."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from pe_core.errors import PeError
from pe_core.files import parse_yaml
from pe_core.policies.players import load_player
from pe_trainer.experiments.studies import Study
from pe_trainer.experiments.trials import Trial, check_study, folder_of, seeded_trials, trial_plan
from pe_trainer.runs.plan import Plan, make_plan

MAX_TRIALS = 10_000
CHOICES = ("algo", "opponent")
"""What may be varied beside the fields that `--set` takes."""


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
    fixed = {pair.partition("=")[0].strip() for pair in study.overrides} | {
        key for key in given if given[key]
    }
    for key in fixed & axes.keys():
        raise PeError(f"{key} is both given one value and varied. Leave one of them out.")
    check_study(out, study)
    trials = {}
    for values in product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        changes = [f"{key}={value}" for key, value in chosen.items() if key not in CHOICES]
        choices: dict[str, Any] = given | {key: chosen[key] for key in CHOICES if key in chosen}
        varied = replace(study, overrides=(*study.overrides, *changes))
        label = " ".join(f"{key}={value}" for key, value in chosen.items())
        label = label or make_plan(study.game, study.overrides, preset=study.preset, **choices).algo
        plan = _portable(trial_plan(varied, folder := folder_of(out, label), **choices))
        trials[label] = seeded_trials(varied, plan, seeds, folder)
    return trials


def _portable(plan: Plan) -> Plan:
    """With its players checked, and their files named in full: a worker has another working folder."""
    if plan.opponent and (other := plan.game.other_team(plan.team)):
        load_player(plan.game, other, plan.opponent, opponent=True)
    players = {"opponent": plan.opponent, "init": plan.init}
    files: dict[str, Any] = {
        key: str(Path(name).absolute()) for key, name in players.items() if name and Path(name).exists()
    }
    return replace(plan, **files).among_many()
