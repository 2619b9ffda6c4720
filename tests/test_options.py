"""Every number on the command line of `pe` and of each node is bounded."""

import importlib
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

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


def leaves(command, words=()):
    if not isinstance(command, click.Group):
        return [(list(words), command)]
    context = click.Context(command)
    inner = [(name, command.get_command(context, name)) for name in command.list_commands(context)]
    return [leaf for name, own in inner for leaf in leaves(own, (*words, name))]


def test_no_option_of_one_value_may_be_given_twice():
    tried = set()
    for words, command in leaves(cli):
        for option in command.params:
            if isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                name, values = option.opts[0], ["1"] * option.nargs
                result = CliRunner().invoke(cli, [*words, name, *values, "x", name, *values])
                assert (result.exit_code, f"{name} is given 2 times" in result.output) == (2, True), words
                tried.add(name)
    assert {"--policy", "--opponent", "--out"} <= tried


@pytest.mark.parametrize("words", ["--set width=2 --set width=3", "--device cpu --set algo.device=cuda"])
def test_no_key_may_be_set_twice(tmp_path, words):
    result = CliRunner().invoke(cli, ["train", "tag", f"--out={tmp_path}", *words.split()])
    assert (result.exit_code, "is set 2 times" in result.output) == (2, True)
