"""A node's command line, as ROS parameters. Each option is declared once, with click, and serves as both."""

from pathlib import Path
from typing import Any

import click
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.exceptions import InvalidNamespaceException
from rclpy.node import Node
from rclpy.parameter import Parameter

from pe_ros.middleware import running_ros

_OF_RCLPY = ("use_sim_time", "start_type_description_service")
_SETTABLE = ("rate",)
"""While the node runs."""

_MEANINGS = {
    "game": "A game's name or file, or a fleet file.",
    "fleet": "The fleet file.",
    "robot": "The robot that this node serves.",
    "plan": "The file that says what to train.",
    "dir": "The run folder.",
    "folder": "The new bag.",
    "sim": "The world that moves the robots.",
    "episodes": "How many episodes to play.",
    "seed": "Fixes every random draw.",
}
"""For those that have no help of their own."""


def settings_of(command: click.Command) -> dict[str, click.Parameter]:
    """By the names of their ROS parameters."""
    return {each.human_readable_name.strip(".").lower(): each for each in command.params}


def description_of(name: str, setting: click.Parameter) -> str:
    return getattr(setting, "help", None) or _MEANINGS[name]


def declare(node: Node, context: click.Context) -> None:
    """Declare the values that the command was called with."""
    settings = settings_of(context.command)
    for name, setting in settings.items():
        settable = name in _SETTABLE
        about = ParameterDescriptor(
            description=description_of(name, setting), read_only=not settable, dynamic_typing=settable
        )
        node.declare_parameter(name, _plain(context.params[setting.name or ""]), about, ignore_override=True)

    def check(changes: list[Parameter]) -> SetParametersResult:
        for change in (each for each in changes if each.name in settings):
            if type(change.value) not in (int, float):
                return SetParametersResult(reason=f"{change.name} must be a number.")
            try:
                settings[change.name].type_cast_value(context, change.value)
            except click.BadParameter as error:
                return SetParametersResult(reason=error.message)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(check)


def apply(command: click.Command, node: str, words: list[str]) -> tuple[list[str], dict[str, Any]]:
    """The command line, with its options overridden by `--ros-args`, and defaults for its arguments."""
    settings, defaults = settings_of(command), dict[str, Any]()
    typed = command.make_context(None, list(words), resilient_parsing=True).params
    robot = typed.get(settings["robot"].name or "") if "robot" in settings else "pe"
    values = _given(
        node, robot if isinstance(robot, str) else robot[0] if isinstance(robot, tuple) and robot else ""
    )
    if unknown := sorted(values.keys() - settings.keys()):
        click.echo(f"Ignoring {', '.join(unknown)}. This node's parameters: {', '.join(settings)}.", err=True)
    for name, setting in settings.items():
        if (value := values.get(name, "")) == "":
            continue
        if not isinstance(setting, click.Option):
            defaults[setting.name or ""] = value if isinstance(value, list) else str(value)
        elif setting.is_flag:
            words, defaults[name] = [word for word in words if word not in setting.opts], str(value)
        else:
            words += [f"{setting.opts[0]}={each}" for each in (value if isinstance(value, list) else [value])]
    return words, defaults


def _given(name: str, namespace: str) -> dict[str, Any]:
    """What a node of this name is given, as ROS itself reads it."""
    with running_ros():
        try:
            node = Node(
                name,
                namespace=f"/{namespace}",
                automatically_declare_parameters_from_overrides=True,
                start_parameter_services=False,  # or a call meant for the real node could end here
            )
        except InvalidNamespaceException:
            return {}  # and the command refuses that robot
        values = {key: each.value for key, each in node.get_parameters_by_prefix("").items()}
        node.destroy_node()
    return {key: value for key, value in values.items() if key not in _OF_RCLPY}


def _plain(value: Any) -> Any:
    """ROS has no paths, and no null: a setting that is left out is an empty string."""
    return str(value or "") if value in (None, ()) or isinstance(value, Path) else value
