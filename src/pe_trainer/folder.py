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
from pe_core.games import check_format
from pe_core.players import BEST_POLICY
from pe_trainer.plan import RUN_FORMAT, Plan

LOCK = ".lock"


class RunFolder:
    """Holds a folder for one run. It never takes over a folder with other files in it."""

    def __init__(self, path: Path, plan: Plan, *, resume: bool) -> None:
        self.path = path
        self.config, self.curves, self.board = path / "run.json", path / "curves.csv", path / "tensorboard"
        self.best, self.last = path / BEST_POLICY, path / "last.safetensors"
        self.rival, self.checkpoint = path / "rival.safetensors", path / "checkpoint.safetensors"
        check_folder(path, resume=resume)
        path.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(path / LOCK)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise PeError(f"Another process is training in {path}.") from None
        try:
            self._agree(plan.to_dict())
        except PeError:
            self.release()
            raise
        for unfinished in path.glob(f".*{PARTIAL_SUFFIX}*"):
            unfinished.unlink()

    def release(self) -> None:
        """Let another process have the folder."""
        self._lock.release()

    def write_curves(self, rows: list[dict[str, float]]) -> None:
        """Replace the CSV file."""
        text = io.StringIO()
        writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
        write_atomic(self.curves, text.getvalue())

    def _agree(self, asked: dict[str, Any]) -> None:
        """Write the config of a new run, or check that an old one's is the same."""
        if not self.config.exists():
            versions = {name: version(name) for name in ("pe_bringup", "numpy", "numba", "torch")}
            about = {**asked, "versions": {"python": platform.python_version(), **versions}}
            write_atomic(self.config, json.dumps(about, indent=2) + "\n")
            return
        stored = read_config(self.path)
        for key, value in _flat(asked).items():
            if (before := _flat(stored).get(key, value)) != value:
                raise PeError(
                    f"The run in {self.path} has {key} = {before!r}, not {value!r}; it cannot resume."
                )


def check_folder(path: Path, *, resume: bool) -> None:
    """Refuse a folder that holds anything, unless it is a run to resume."""
    if (path / "run.json").exists():
        if not resume:
            raise PeError(f"{path} already holds a run. Continue it with --resume, or choose another folder.")
    elif path.exists() and any(e.name != LOCK and PARTIAL_SUFFIX not in e.name for e in path.iterdir()):
        raise PeError(f"{path} holds other files. Choose a new or empty folder.")


def read_config(path: Path) -> dict[str, Any]:
    """The resolved config of the run in a folder."""
    file = path / "run.json"
    try:
        config: dict[str, Any] = json.loads(file.read_bytes())
        found = config["format"]
    except (ValueError, KeyError, TypeError) as error:
        raise PeError(f"{file} is not the config of a run ({error!r:.80}).") from None
    check_format(found, RUN_FORMAT, str(file))
    return config


def _flat(config: dict[str, Any]) -> dict[str, Any]:
    nested = {f"{part}.{key}": value for part in ("game", "settings") for key, value in config[part].items()}
    return {key: value for key, value in config.items() if not isinstance(value, dict)} | nested
