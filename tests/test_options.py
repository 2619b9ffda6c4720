import click
import pytest

from pe_bringup.cli import COMMANDS, cli


def test_no_option_takes_nan():
    commands = [cli.get_command(click.Context(cli), name) for name in COMMANDS]
    commands += [inner for command in commands for inner in getattr(command, "commands", {}).values()]
    numbers = [p for command in commands for p in command.params if "float" in p.type.name]
    assert {"seconds", "rate", "loss"} <= {option.name for option in numbers}
    for option in numbers:
        assert option.type.convert("0.25", option, None) == 0.25
        with pytest.raises(click.BadParameter, match="nan is not a number"):
            option.type.convert("nan", option, None)
