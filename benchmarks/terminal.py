"""Runs `pe` as a person would, for the benchmarks and tests of deployments."""

import os
import pty
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil

from pe_bringup import isolation

PE = "pe_bringup"
PATIENCE_S = 90.0


@contextmanager
def spare_domain() -> Iterator[None]:
    """Puts this process, and all that it starts, on loopback in a ROS domain that a deployment accepts."""
    # A deployment refuses a domain that is held as a simulation's, so this only finds one that is free.
    with isolation.claim_domain(isolation.user_domain(os.environ)) as domain:
        isolated = isolation.in_domain(isolation.on_loopback(os.environ, shared_memory=False), domain)
    with isolation.share_domain(domain), patch.dict(os.environ, isolated, clear=True):
        yield


class Terminal:
    """A Python module that runs in the foreground of a terminal of its own."""

    def __init__(self, folder: Path, *words: str, via: Sequence[str] = ()) -> None:
        """`via` is a command that runs the rest of its line."""
        self.keyboard, slave = pty.openpty()
        self.log = folder / f"{time.monotonic_ns()}.log"
        self._seen: set[psutil.Process] = set()
        path = os.pathsep.join([str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])])
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                [*via, "setsid", "--ctty", sys.executable, "-m", *words],
                stdin=slave,
                stdout=log,
                stderr=subprocess.STDOUT,
                cwd=folder,
                env=os.environ | {"PYTHONPATH": path, "XDG_STATE_HOME": str(folder)},
            )
        os.close(slave)

    def family(self) -> list[psutil.Process]:
        """It and all that it has been seen to start, if they still live."""
        if self.process.poll() is None:
            self._seen.update([self.process, *self.process.children()])
        alive = []
        for process in self._seen:
            with suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive

    def child(self, module: str) -> psutil.Process:
        return next(process for process in self.family() if module in process.cmdline())

    def hang_up(self) -> None:
        if self.keyboard >= 0:
            os.close(self.keyboard)
        self.keyboard = -1

    def close(self) -> None:
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        self.hang_up()
