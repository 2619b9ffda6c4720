"""Turns a `pe` command and its process table into a description for `ros2 launch`."""

import atexit
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import click
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node

from pe_bringup.process import RESTART_DELAY_S, OnExit, Plan, Process
from pe_core.errors import PeError

Planner = Callable[..., AbstractContextManager[Plan]]


def describe(
    launch_file: str, command: click.Command, planner: Planner, **defaults: str
) -> LaunchDescription:
    """Declare each of the command's options as a launch argument, and start what `planner` makes of them."""
    options = {_launch_name(option): option for option in command.params}

    def start(context: LaunchContext) -> list[Action]:
        _refuse_unknown(context, launch_file, options)
        words = [word for name, option in options.items() for word in _words(option, context, name)]
        try:
            values = command.make_context("ros2 launch", words).params
        except click.ClickException as error:
            raise PeError(error.format_message()) from None
        resources = ExitStack()
        atexit.register(resources.close)
        plan = resources.enter_context(planner(**values))
        return [_node(process, plan) for process in plan.processes]

    arguments = [
        DeclareLaunchArgument(name, default_value=defaults.get(name, ""), description=_help(option))
        for name, option in options.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def _launch_name(option: click.Parameter) -> str:
    return option.opts[0].lstrip("-").replace("-", "_")


def _help(option: click.Parameter) -> str:
    record = option.get_help_record(click.Context(click.Command(None)))
    return record[1] if isinstance(option, click.Option) and record else f"The {option.name}."


def _words(option: click.Parameter, context: LaunchContext, name: str) -> Iterator[str]:
    """The command line that a launch argument stands for. An empty one leaves the command's own default."""
    value = context.launch_configurations[name]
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


def _refuse_unknown(context: LaunchContext, launch_file: str, known: Mapping[str, Any]) -> None:
    """`ros2 launch` ignores a misspelt argument. When another file includes this one, they may be its own."""
    if not any(Path(word).name == Path(launch_file).name for word in sys.argv):
        return
    for name, separator, _ in (word.partition(":=") for word in context.argv):
        if separator and name not in known:
            raise PeError(f"No such launch argument {name!r}. Choose from: {', '.join(known)}.")


def _node(process: Process, plan: Plan) -> Node:
    return Node(
        package="pe_bringup",
        executable=process.executable,
        exec_name=process.name,
        prefix=shlex.quote(sys.executable),
        arguments=list(process.arguments),
        env=plan.child_environment(),
        output="screen",
        respawn=process.on_exit is OnExit.RESTART,
        respawn_delay=RESTART_DELAY_S,
        sigterm_timeout=str(process.stop_timeout_s),
        sigkill_timeout="0.5",
        on_exit=partial(_on_exit, process, plan),
    )


def _on_exit(process: Process, plan: Plan, event: ProcessExited, context: LaunchContext) -> Action | None:
    """`ros2 launch` exits with 0 whatever its children do, unless a handler raises."""
    if context.is_shutdown:
        return None
    process.check_exit(event.returncode)
    if process.on_exit is OnExit.RESTART:
        return None
    plan.conclude()
    return Shutdown(reason=f"{process.name} finished")
