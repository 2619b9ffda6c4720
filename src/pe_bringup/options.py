"""The options that several commands share, as decorators, and the way that they print a result."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

from pe_ros.options import EPISODES, SEED, Number

DEFAULT_SECONDS = 120.0
STEPS = click.IntRange(1, 10**15)
PLAYER = "a policy file, a run folder, `paper`, a scripted player's name, or module:Name"


game = click.argument("game")
overrides = click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Override a field of the game. Repeatable."
)
policy = click.option(
    "--policy", metavar="POLICY", help=f"Who plays: {PLAYER}. [default: the shipped policy]"
)
opponent = click.option("--opponent", metavar="POLICY", help=f"Who it plays against: {PLAYER}.")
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
    click.option(
        "--algo", help="The algorithm: one of `pe list`, or module:Class. [default: the game's own]"
    ),
    click.option("--preset", help="Its settings: tuned, or published. [default: tuned]"),
    click.option("--team", help="The team that learns. [default: the game's first]"),
    opponent,
    click.option(
        "--init", metavar="POLICY", help="Start from this policy file or run folder, or from `learned`."
    ),
    click.option(
        "--seconds",
        type=Number(min=1e-3, max=1e7),
        help=f"Bounds the training time. [default: {DEFAULT_SECONDS:g}, if nothing else bounds the run]",
    ),
    click.option("--steps", type=STEPS, help="Bounds the decisions. Such a run repeats exactly."),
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


def refuse_repeats(command: click.Command, words: list[str], parent: click.Context) -> None:
    """Of an option that is given twice, or a key that is set twice, all but the last would be dropped."""
    context = click.Context(command, parent, command.name, resilient_parsing=True)
    values, rest, order = command.make_parser(context).parse_args(list(words))
    for option in order:
        if (
            isinstance(option, click.Option)
            and not (option.multiple or option.is_flag)
            and order.count(option) > 1
        ):
            raise click.UsageError(
                f"{option.opts[0]} is given {order.count(option)} times, and takes one value.", context
            )
    keys = [pair.partition("=")[0].strip() for pair in values.get("overrides") or ()]
    keys += ["algo.device"] * bool(values.get("device"))
    for key in keys:
        if keys.count(key) > 1:
            raise click.UsageError(f"{key} is set {keys.count(key)} times, and takes one value.", context)
    if isinstance(command, click.Group) and rest and (inner := command.get_command(context, rest[0])):
        refuse_repeats(inner, rest[1:], context)


def missing_notes(missing: Mapping[str, str]) -> list[str]:
    """A sentence for each rung that is missing from a ladder."""
    return [f"The ladder's hardest rung, {name}, is missing: {why}." for name, why in missing.items()]


def show(result: Mapping[str, Any], text: str, *, as_json: bool) -> None:
    """Print a command's result to standard output: `text` for a person, or `result` as one JSON object."""
    click.echo(json.dumps(result, allow_nan=False) if as_json else text)
