"""The `pe` command: finds a subcommand, and turns every expected failure into one line."""

import gc
import importlib
import signal
import sys
from types import FrameType
from typing import Any, NoReturn

import click

COMMANDS = {
    "train": "train",
    "eval": "evaluate",
    "run": "run",
    "deploy": "deploy",
    "start": "start",
    "stop": "stop",
    "doctor": "doctor",
    "export": "export",
    "bag": "bag",
    "reproduce": "reproduce",
    "sweep": "sweep",
    "list": "listing",
}
"""Each subcommand's module in `pe_bringup.commands`."""


class LazyGroup(click.Group):
    """Imports a subcommand only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:  # noqa: ARG002
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            raise click.UsageError(f"No such command {cmd_name!r}. Choose from: {', '.join(COMMANDS)}.", ctx)
        return importlib.import_module(f"pe_bringup.commands.{COMMANDS[cmd_name]}").command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        from pe_bringup.options import refuse_repeats

        name, command, words = super().resolve_command(ctx, args)
        if command:
            refuse_repeats(command, words, ctx)
        return name, command, words


@click.group(
    cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="pe_bringup")
def cli() -> None:
    """Multi-robot pursuit and evasion: train a team, score it, and run it as ROS 2 nodes."""


def main() -> NoReturn:
    from pe_core.errors import EXPECTED, last_words

    signal.signal(signal.SIGTERM, _exit_on_signal)
    try:
        status = cli.main(prog_name="pe", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        if isinstance(error, click.NoSuchOption) and error.ctx:
            click.echo(f"Choose from: {', '.join(_option_names(error.ctx))}.", err=True)
        status = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        status = 128 + signal.SIGINT
    except EXPECTED as error:
        click.echo(last_words(error), err=True)
        status = 1
    gc.freeze()  # collecting all that torch and Numba imported would take up to a second
    sys.exit(status)


def _option_names(ctx: click.Context) -> list[str]:
    return [name for param in ctx.command.get_params(ctx) for name in param.opts if name.startswith("--")]


def _exit_on_signal(number: int, _frame: FrameType | None) -> NoReturn:
    """Leave through every `finally`, as Ctrl-C does."""
    sys.exit(128 + number)
