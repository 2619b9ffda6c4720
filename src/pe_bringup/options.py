"""The options that several commands share, as decorators, and the way that they print a result."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

from pe_ros.options import EPISODES, SEED, Number

DEFAULT_SECONDS = 120.0
_PLAYER = "a policy file, a run folder, a scripted player's name, or module:Name"


game = click.argument("game")
overrides = click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Override a field of the game. Repeatable."
)
policy = click.option(
    "--policy", metavar="POLICY", help=f"Who plays: {_PLAYER}. [default: the shipped policy]"
)
opponent = click.option("--opponent", metavar="POLICY", help=f"Who it plays against: {_PLAYER}.")
seed = click.option("--seed", type=SEED, default=0, show_default=True, help="Fixes every random draw.")
seeds = click.option(
    "--seeds", type=click.IntRange(1, 1000), default=5, show_default=True, help="Runs of each kind."
)
record = click.option(
    "--record",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Write a bag of the run into this new folder.",
)
force = click.option("--force", is_flag=True, help="Replace an output file even if pe did not write it.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")


_TRAINING = (
    click.option("--algo", help="The algorithm; see `pe list`. [default: the game's own]"),
    click.option("--preset", help="Its settings: tuned, or published. [default: tuned]"),
    click.option("--team", help="The team that learns. [default: the game's first]"),
    opponent,
    click.option(
        "--init", metavar="POLICY", help="Start from this policy file or run folder, or from `learned`."
    ),
    click.option(
        "--seconds",
        type=Number(min=0, max=1e7, min_open=True),
        help=f"Bounds the training time. [default: {DEFAULT_SECONDS:g}, if nothing else bounds the run]",
    ),
    click.option(
        "--steps", type=click.IntRange(min=1), help="Bounds the decisions. Such a run repeats exactly."
    ),
)


def training(command: Callable[..., Any]) -> Callable[..., Any]:
    """The options that say what is trained, and for how long."""
    for option in reversed(_TRAINING):
        command = option(command)
    return command


def episodes(default: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The `--episodes` option, whose default depends on how fast the command plays."""
    return click.option(
        "--episodes", type=EPISODES, default=default, show_default=True, help="Episodes to play."
    )


def show(result: Mapping[str, Any], text: str, *, as_json: bool) -> None:
    """Print a command's result to standard output: `text` for a person, or `result` as one JSON object."""
    click.echo(json.dumps(result, allow_nan=False) if as_json else text)
