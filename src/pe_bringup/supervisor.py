"""Starts a plan where ROS's launch tooling is not installed, and leaves no process behind."""

import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pe_bringup.process import RESTART_DELAY_S, OnExit, Plan, Process

_POLL_S = 0.05
_STDERR = 2


def supervise(plan: Plan) -> None:
    """Run the plan to its end. Raises `PeError`, with the name, if a process that it needs ends first."""
    children: dict[str, subprocess.Popen[bytes]] = {}
    try:
        _run(plan, children)
    finally:
        with _uninterrupted():
            _stop(plan, children)
    plan.conclude()


def _run(plan: Plan, children: dict[str, subprocess.Popen[bytes]]) -> None:
    start_at = {process.name: 0.0 for process in plan.processes}
    while True:
        for process in plan.processes:
            if process.name in start_at:
                if time.monotonic() >= start_at[process.name]:
                    children[process.name] = _start(process, plan)
                    del start_at[process.name]
            elif (status := children[process.name].poll()) is not None:
                process.check_exit(status)
                if process.on_exit is OnExit.FINISH:
                    return
                print(f"{process.name} ended with status {status}; restarting it", file=sys.stderr)
                start_at[process.name] = time.monotonic() + RESTART_DELAY_S
        time.sleep(_POLL_S)


def _start(process: Process, plan: Plan) -> subprocess.Popen[bytes]:
    # In a session of its own a child misses the terminal's Ctrl-C, and is stopped only from here.
    return subprocess.Popen(
        [sys.executable, "-m", process.module, *process.arguments],
        env=plan.child_environment(),
        stdin=subprocess.DEVNULL,
        stdout=_STDERR,
        start_new_session=True,
    )


def _stop(plan: Plan, children: dict[str, subprocess.Popen[bytes]]) -> None:
    for child in children.values():
        child.terminate()
        child.send_signal(signal.SIGCONT)
    asked_s = time.monotonic()
    for process in sorted(plan.processes, key=lambda process: process.stop_timeout_s):
        if process.name not in children:
            continue
        child = children[process.name]
        with suppress(subprocess.TimeoutExpired):
            child.wait(max(asked_s + process.stop_timeout_s - time.monotonic(), 0))
        child.kill()
        child.wait()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ignore a second Ctrl-C or SIGTERM."""
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
