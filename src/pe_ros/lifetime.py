"""How a node's process starts and ends. It imports nothing heavy, so that it can come before all else."""

import gc
import os
import signal
import sys
import threading
import time
from itertools import takewhile
from typing import Any, NoReturn

import click

PARENT_VARIABLE = "PE_PARENT_PID"
"""Set by a launcher to its own process id. A node stops when that process is no longer its parent."""

AS_NODE = object()
"""Marks the click context of a node's command."""

_PARAMETER_FLAGS = {"-p", "--param", "--params-file"}
_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
_PARENT_POLL_S = 0.2
_GRACE_S = 3.0

_stopping = threading.Event()


class Stopped(BaseException):
    """The node was asked to stop. It unwinds while ROS is still up, so a `finally` can still publish."""


def raise_if_stopping() -> None:
    if _stopping.is_set():
        raise Stopped


def run_node(command: click.Command, name: str, grace_s: float = _GRACE_S) -> NoReturn:
    """Run a node's command line. A request to stop exits with 0, and an expected failure with one line and 1.

    `name` is the node's, by which a parameter file finds it.

    The signals are blocked here, before any other thread exists, and taken by one thread. So the handlers
    that rclpy and Gazebo install never run, and a second Ctrl-C cannot interrupt the clean-up.
    """
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    threading.Thread(target=_await_signal, daemon=True).start()
    threading.Thread(target=_watch, args=[grace_s], daemon=True).start()
    from pe_core.errors import EXPECTED, last_words

    try:
        words, defaults = _with_parameters(command, name)
        command.main(words, default_map=defaults, obj=AS_NODE)
    except Stopped:
        sys.exit(0)
    except EXPECTED as error:
        sys.exit(last_words(error))
    finally:
        gc.freeze()  # or most of the time to stop would go on collecting what was imported


def _with_parameters(command: click.Command, name: str) -> tuple[list[str], dict[str, Any]]:
    words = list(takewhile("--ros-args".__ne__, sys.argv[1:]))
    if not _PARAMETER_FLAGS & set(sys.argv[1 + len(words) :]):
        return words, {}
    from pe_ros import parameters

    return parameters.apply(command, name, words)


def _await_signal() -> None:
    """Not `sigtimedwait`, in which CPython invents a signal if the process is suspended past the timeout."""
    signal.sigwait(_SIGNALS)
    _stopping.set()


def _watch(grace_s: float) -> NoReturn:
    parent = os.environ.get(PARENT_VARIABLE)
    while parent in (None, str(os.getppid())):
        if _stopping.wait(_PARENT_POLL_S):
            break
    _stopping.set()
    # The main thread may never look: a paused Gazebo holds it, as does a player that loops for ever.
    time.sleep(grace_s)
    os._exit(1)
