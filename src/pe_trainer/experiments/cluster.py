"""Runs trials on a Ray cluster. Its workers need no shared disk."""

import logging
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from pe_core.errors import PeError
from pe_core.files import write_atomic
from pe_trainer.experiments.trials import RESULT_FILE, Trial
from pe_trainer.runs.folder import LOCK

_CONNECT_S = 5.0


def check_reachable(address: str) -> None:
    """Refuse now what Ray would retry for minutes."""
    if not find_spec("ray"):
        raise PeError('A cluster needs Ray. Install the extra `sweep`: pip install ".[sweep]".')
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port) or parts.path:
            raise ValueError("it is not HOST:PORT")
        socket.create_connection((parts.hostname, parts.port), _CONNECT_S).close()
    except (OSError, ValueError) as error:
        raise PeError(f"Cannot reach a Ray cluster at {address}: {error}.") from None


def run_on_cluster(trials: Sequence[Trial], address: str, retries: int) -> Iterator[tuple[Trial, str | None]]:
    """Each trial as it ends, with what went wrong if anything did."""
    import ray

    with redirect_stdout(sys.stderr), ExitStack() as stack:  # Ray prints its news of lost workers
        stack.callback(ray.shutdown)
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except Exception as error:  # noqa: BLE001 - Ray raises this very class
            raise PeError(f"Cannot start Ray ({address}): {error}") from None
        gpus = [int(trial.plan.settings.device == "cuda") for trial in trials]
        if any(gpus) and not ray.cluster_resources().get("GPU"):
            raise PeError("The device cuda needs a Ray node with a GPU, and there is none.")
        task = ray.remote(num_cpus=1, max_retries=retries)(_run_anywhere)
        pending = {
            task.options(num_gpus=n).remote(trial): trial for trial, n in zip(trials, gpus, strict=True)
        }
        while pending:
            (done,), _ = ray.wait(list(pending))
            trial = pending.pop(done)
            try:
                files = ray.get(done)
            except ray.exceptions.RayError as error:
                yield trial, str(getattr(error, "cause", error))
                continue
            for name in sorted(files, key=RESULT_FILE.__eq__):  # last, because it marks the trial as finished
                write_atomic(trial.folder / name, files[name])
            yield trial, None


def _run_anywhere(trial: Trial) -> dict[str, bytes]:
    """Train in a scratch folder, and hand back its files."""
    with TemporaryDirectory(prefix="pe-trial-") as name:
        replace(trial, folder=Path(name)).run()
        made = [path for path in Path(name).rglob("*") if path.is_file() and path.name != LOCK]
        return {str(path.relative_to(name)): path.read_bytes() for path in made}
