"""Runs trials on Ray: on this machine alone, or on a cluster."""

import logging
import os
import site
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from tqdm import tqdm

from pe_core.errors import PeError
from pe_trainer.experiments import sweep
from pe_trainer.experiments.trials import Trial

RETRIES = 3
"""How often a trial is started again after its worker or node is lost."""

_CONNECT_S = 5.0
_OBJECT_STORE_BYTES = 256 * 2**20


def check_reachable(address: str | None) -> None:
    """Refuse now what Ray would retry for minutes."""
    if not find_spec("ray"):
        raise PeError('This needs Ray. Install the extra `sweep`: pip install ".[sweep]".')
    if address is None:
        return
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port) or parts.path:
            raise ValueError("it is not HOST:PORT")
        socket.create_connection((parts.hostname, parts.port), _CONNECT_S).close()
    except (OSError, ValueError) as error:
        raise PeError(f"Cannot reach a Ray cluster at {address}: {error}.") from None


def run_trials(trials: Sequence[Trial], address: str | None, jobs: int | None) -> list[str]:
    """Run each trial, and keep its files as it ends. Returns a line for each that failed."""
    failures = []
    with _connection(address) if address else _own_node(min(jobs or os.cpu_count() or 1, len(trials))):
        import ray

        task = ray.remote(num_cpus=1, max_retries=RETRIES)(sweep.run_anywhere)
        gpus = [int(trial.plan.settings.device == "cuda") for trial in trials]
        if any(gpus) and not ray.cluster_resources().get("GPU"):
            raise PeError("The device cuda needs a Ray node with a GPU, and there is none.")
        pending = {
            task.options(num_gpus=count).remote(trial): trial
            for trial, count in zip(trials, gpus, strict=True)
        }
        for _ in tqdm(trials, desc="sweep", unit="run"):
            (done,), _rest = ray.wait(list(pending))
            trial = pending.pop(done)
            try:
                files = ray.get(done)
            except ray.exceptions.RayError as error:
                files = PeError(repr(getattr(error, "cause", error)))
            if isinstance(files, PeError):
                failures.append(f"{trial.folder}: {files}")
            else:
                sweep.keep(trial, files)
    return failures


@contextmanager
def _connection(address: str, **options: Any) -> Iterator[None]:
    import ray

    with redirect_stdout(sys.stderr), ExitStack() as stack:  # Ray prints its news of lost workers
        stack.callback(ray.shutdown)
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        except Exception as error:  # noqa: BLE001 - Ray raises this very class
            raise PeError(f"Cannot start Ray ({address}): {error}") from None
        yield


@contextmanager
def _own_node(cpus: int) -> Iterator[None]:
    sizes = {"num_cpus": cpus, "object_store_memory": _OBJECT_STORE_BYTES}
    with (
        private_environment() as scratch,
        _connection("local", include_dashboard=False, _temp_dir=scratch, **sizes),
    ):
        yield


@contextmanager
def private_environment() -> Iterator[str]:
    """A Ray that is first imported in here listens on loopback alone, and calls no other host.

    Even with usage reports off, Ray asks the clouds' metadata services where it runs, unless its home
    folder holds a cluster config. So it gets a scratch home with an empty one. Yields that folder.
    """
    before = dict(os.environ)
    # Ray puts its sockets here, and their paths may not be long.
    with TemporaryDirectory(prefix="pe-ray-", dir="/tmp", ignore_cleanup_errors=True) as scratch:
        Path(scratch, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
        os.environ.update(
            HOME=scratch,
            TMPDIR=scratch,  # so that a killed trial leaves nothing
            PYTHONUSERBASE=site.getuserbase(),
            RAY_AUTH_MODE="token",
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # on any system, Ray's switch for loopback
            RAY_USAGE_STATS_ENABLED="0",
        )
        try:
            yield scratch
        finally:
            os.environ.clear()
            os.environ.update(before)
