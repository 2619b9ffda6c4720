"""A run folder: who may write it, and its config and curves."""

import csv
import io
import json
import platform
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pe_core.errors import PeError
from pe_core.files import PARTIAL_SUFFIX, write_atomic
from pe_core.policies.players import BEST_POLICY
from pe_core.policies.policy import Policy
from pe_trainer.algorithms.settings import PAST
from pe_trainer.runs.plan import CONFIG, RUN_FORMAT, Budget, Plan, read_config

LAST_POLICY, RIVAL_POLICY = "last.safetensors", "rival.safetensors"
CHECKPOINT, CURVES, BOARD, LOCK = "checkpoint.safetensors", "curves.csv", "tensorboard", ".lock"
LEAGUE, PAYOFFS = "league", "payoffs.csv"
RESULTS = (BEST_POLICY, LAST_POLICY, CURVES)
_UNFINISHED = re.compile(rf"\.\w+\.\d+{re.escape(PARTIAL_SUFFIX)}\.(json|csv|safetensors)")
_BUILD_ON_IT = (
    "To build on its policy, give it as --init (or --policy, with --train), and choose a new folder."
)


def check_folder(folder: Path, plan: Plan, *, resume: bool) -> None:
    """Refuse a folder that holds anything, unless it is this same run, with a checkpoint to resume from."""
    if (folder / CONFIG).exists() and not resume:
        raise PeError(f"{folder} already holds a run. Continue it with --resume, or choose another folder.")
    check_same_run(folder, plan)
    if not (folder / CHECKPOINT).exists() and any((folder / name).exists() for name in RESULTS):
        raise PeError(f"The run in {folder} has no {CHECKPOINT}, so it cannot be resumed. {_BUILD_ON_IT}")


def check_same_run(folder: Path, plan: Plan) -> None:
    """Refuse a folder that holds another run, or files that are no run's."""
    if not (folder / CONFIG).exists():
        check_empty(folder)
        return
    stored = _flat(read_config(folder))
    for key, value in _flat(_config_of(plan)).items():
        if stored.get(key, value) != value and key not in {
            "format",
            "game.format",
            "settings.device",
            "settings.simulator",
            "rival",
        }:
            found = "other features" if key == "observation" else f"{key} = {stored[key]!r}, not {value!r}"
            raise PeError(
                f"The run in {folder} has {found}, so it cannot be resumed this way. {_BUILD_ON_IT}"
            )


def check_empty(folder: Path) -> None:
    """Refuse a folder that holds files, other than what a start that was killed has left."""
    for entry in folder.iterdir() if folder.exists() else ():
        if not (_UNFINISHED.fullmatch(entry.name) or (entry.name == LOCK and not entry.stat().st_size)):
            raise PeError(f"{folder} holds other files, such as {entry.name}. Choose a new or empty folder.")


def lock_folder(folder: Path) -> FileLock:
    """Keep other processes out of it, until the lock is released."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise PeError(f"Another process is training in {folder}.") from None
    return lock


def claim(folder: Path, plan: Plan, budget: Budget, *, resume: bool) -> FileLock:
    """Lock the folder for this run, and write its config. The caller releases the lock."""
    check_folder(folder, plan, resume=resume)
    lock = lock_folder(folder)
    for entry in folder.iterdir():
        if _UNFINISHED.fullmatch(entry.name):
            entry.unlink()
    versions = {name: version(name) for name in ("pe_bringup", "numpy", "numba", "torch")}
    about = {"budget": vars(budget), "versions": {"python": platform.python_version(), **versions}}
    write_atomic(folder / CONFIG, json.dumps(_config_of(plan) | about, indent=2))
    return lock


def write_curves(folder: Path, rows: list[dict[str, float]]) -> None:
    """Replace the CSV file."""
    _write_csv(folder / CURVES, rows)


def write_league(folder: Path, payoffs: list[dict[str, Any]], snapshots: dict[str, Policy]) -> None:
    """The payoff table, and a policy file for each snapshot that is still in the league."""
    _write_csv(folder / LEAGUE / PAYOFFS, payoffs)
    files = {folder / LEAGUE / f"{name}.safetensors": policy for name, policy in snapshots.items()}
    for file in set((folder / LEAGUE).glob(f"{PAST}-*.safetensors")) - files.keys():
        file.unlink()
    for file, policy in files.items():
        policy.save(file)


def _write_csv(file: Path, rows: list[dict[str, Any]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    write_atomic(file, text.getvalue())


def read_curves(folder: Path) -> list[dict[str, float]]:
    """The rows of the CSV file, without their empty cells."""
    with (folder / CURVES).open(newline="") as file:
        return [{key: float(cell) for key, cell in row.items() if cell} for row in csv.DictReader(file)]


def _config_of(plan: Plan) -> dict[str, Any]:
    """With the names that the weights and the curves rest on, which an edit of the game may change."""
    names = {"observation": plan.game.layout(plan.team).names, "reward_terms": list(plan.game.reward_terms)}
    return {"format": RUN_FORMAT, **plan.to_dict(), **names}


def _flat(config: dict[str, Any]) -> dict[str, Any]:
    nested = {f"{part}.{key}": value for part in ("game", "settings") for key, value in config[part].items()}
    return {key: value for key, value in config.items() if not isinstance(value, dict)} | nested
