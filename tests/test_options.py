"""Every number on the command line of `pe` and of each node is bounded."""

import importlib
from pathlib import Path

import click
import pytest

from pe_bringup.cli import COMMANDS, cli

SOURCE = Path(__file__).parents[1] / "src"
NODES = [
    ".".join(path.relative_to(SOURCE).with_suffix("").parts)
    for path in sorted(SOURCE.rglob("*.py"))
    if "run_node(command" in path.read_text() and path.name != "lifetime.py"
]


def numbers(commands):
    kinds = click.types.FloatParamType, click.types.IntParamType
    return [option for command in commands for option in command.params if isinstance(option.type, kinds)]


def test_no_option_takes_nan():
    commands = [cli.get_command(click.Context(cli), name) for name in COMMANDS]
    commands += [inner for command in commands for inner in getattr(command, "commands", {}).values()]
    floats = [option for option in numbers(commands) if "float" in option.type.name]
    assert {"seconds", "rate", "loss"} <= {option.name for option in floats}
    for option in floats:
        assert option.type.convert("0.25", option, None) == 0.25
        with pytest.raises(click.BadParameter, match="nan is not a number"):
            option.type.convert("nan", option, None)


@pytest.mark.parametrize("absurd", ["nan", "-inf", "1e300", "-1", str(10**30)])
def test_a_node_or_a_deployment_takes_no_absurd_number(absurd):
    commands = [importlib.import_module(name).command for name in NODES]
    options = numbers(commands + [cli.get_command(click.Context(cli), n) for n in ("run", "deploy", "start")])
    assert {"rate", "patience", "delay", "wheel_delay_s", "seed", "wait"} <= {each.name for each in options}
    for option in options:
        with pytest.raises(click.BadParameter):
            option.type.convert(absurd, option, None)
