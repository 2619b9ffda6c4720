"""Plans a run for `ros2 launch` and holds it while it lasts, as `launch/pe_launch.py` asks in JSON lines."""

import json
import os
import shlex
import signal
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import Any

import click

from pe_bringup.process import RESTART_DELAY_S, OnExit
from pe_core.errors import EXPECTED, PeError, last_words
from pe_ros.lifetime import PARENT_VARIABLE

_PLANNERS = {"run": "pe_bringup.simulation", "deploy": "pe_bringup.deployment"}


class Launch:
    """Each public method is a request."""

    def __init__(self, name: str, held: ExitStack) -> None:
        self._name, self._held = name, held
        self._command: click.Command = import_module(f"pe_bringup.commands.{name}").command
        self._options = {each.opts[0].lstrip("-").replace("-", "_"): each for each in self._command.params}

    def options(self) -> dict[str, str]:
        """Each launch argument's description."""
        return {name: _help(option) for name, option in self._options.items()}

    def start(self, given: Mapping[str, str]) -> list[dict[str, Any]]:
        """The arguments of each `launch_ros` node."""
        words = [word for name, option in self._options.items() for word in _words(option, name, given[name])]
        try:
            values = self._command.make_context("ros2 launch", words).params
        except click.ClickException as error:
            raise PeError(error.format_message()) from None
        self._plan = self._held.enter_context(import_module(_PLANNERS[self._name]).plan(**values))
        return [
            {
                "package": "pe_bringup",
                "executable": process.executable,
                "exec_name": process.name,
                "arguments": list(process.arguments),
                "env": self._plan.child_environment() | {PARENT_VARIABLE: str(os.getppid())},
                "respawn": process.on_exit is OnExit.RESTART,
                "respawn_delay": RESTART_DELAY_S,
                "sigterm_timeout": str(process.stop_timeout_s),
                "sigkill_timeout": "0.5",
            }
            for process in self._plan.processes
        ]

    def exited(self, name: str, status: int) -> bool:
        """Whether that finishes the run."""
        process = next(each for each in self._plan.processes if each.name == name)
        process.check_exit(status)
        if finished := process.on_exit is OnExit.FINISH:
            self._plan.conclude()
        return finished


def _help(option: click.Parameter) -> str:
    record = option.get_help_record(click.Context(click.Command(None)))
    return record[1] if isinstance(option, click.Option) and record else f"The {option.name}."


def _words(option: click.Parameter, name: str, value: str) -> Iterator[str]:
    """The command line that a launch argument stands for. An empty one leaves the command's own default."""
    if not value:
        return
    if not isinstance(option, click.Option):
        yield value
    elif not option.is_flag:
        yield from (
            f"{option.opts[0]}={item}" for item in (shlex.split(value) if option.multiple else [value])
        )
    elif value.lower() not in ("true", "false"):
        raise PeError(f"{name} is {value!r}. Choose from: true, false.")
    elif value.lower() == "true":
        yield option.opts[0]


def main() -> None:
    """It ends when `ros2 launch` does, and so not on the signals that are meant for that."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    name, descriptor = sys.argv[1:]
    with socket.socket(fileno=int(descriptor)) as link, ExitStack() as held, suppress(ConnectionError):
        launch = Launch(name, held)
        for method, *arguments in map(json.loads, link.makefile()):
            try:
                answer = {"result": getattr(launch, method)(*arguments)}
            except EXPECTED as error:
                answer = {"error": last_words(error).removeprefix("Error: ")}
            link.sendall(f"{json.dumps(answer)}\n".encode())


if __name__ == "__main__":
    main()
