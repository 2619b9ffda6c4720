"""A run folder: who may write it, and its config and curves."""

import csv
import io
import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pe_core.errors import PeError
from pe_core.files import PARTIAL_SUFFIX, write_atomic
from pe_trainer.runs.plan import CONFIG, RUN_FORMAT, Budget, Plan, read_config

LAST_POLICY, RIVAL_POLICY = "last.safetensors", "rival.safetensors"
CHECKPOINT, CURVES, BOARD, LOCK = "checkpoint.safetensors", "curves.csv", "tensorboard", ".lock"


def check_folder(folder: Path, plan: Plan, *, resume: bool) -> None:
    """Refuse a folder that holds anything, unless it is this same run, to resume."""
    if not (folder / CONFIG).exists():
        check_empty(folder)
        return
    if not resume:
        raise PeError(f"{folder} already holds a run. Continue it with --resume, or choose another folder.")
    stored = _flat(read_config(folder))
    for key, value in _flat(plan.to_dict()).items():
        if stored.get(key, value) != value and key != "settings.device":
            raise PeError(
                f"The run in {folder} has {key} = {stored[key]!r}, not {value!r}, so it cannot be resumed"
                " this way. To build on its policy, give it as --init (or --policy, with --train),"
                " and choose a new folder."
            )


def check_empty(folder: Path) -> None:
    """Refuse a folder that holds files."""
    if folder.exists() and any(e.name != LOCK and PARTIAL_SUFFIX not in e.name for e in folder.iterdir()):
        raise PeError(f"{folder} holds other files. Choose a new or empty folder.")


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
    for unfinished in folder.glob(f".*{PARTIAL_SUFFIX}*"):
        unfinished.unlink()
    versions = {name: version(name) for name in ("pe_bringup", "numpy", "numba", "torch")}
    about = {"budget": vars(budget), "versions": {"python": platform.python_version(), **versions}}
    write_atomic(folder / CONFIG, json.dumps({"format": RUN_FORMAT, **plan.to_dict(), **about}, indent=2))
    return lock


def write_curves(folder: Path, rows: list[dict[str, float]]) -> None:
    """Replace the CSV file."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    write_atomic(folder / CURVES, text.getvalue())


def read_curves(folder: Path) -> list[dict[str, float]]:
    """The rows of the CSV file, without their empty cells."""
    with (folder / CURVES).open(newline="") as file:
        return [{key: float(cell) for key, cell in row.items() if cell} for row in csv.DictReader(file)]


def _flat(config: dict[str, Any]) -> dict[str, Any]:
    nested = {f"{part}.{key}": value for part in ("game", "settings") for key, value in config[part].items()}
    return {key: value for key, value in config.items() if not isinstance(value, dict)} | nested
