"""`pe train`: trains a team in the batched simulator."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pe_bringup import options

if TYPE_CHECKING:
    from pe_core.game import Game
    from pe_core.transitions import Transition


@click.command("train")
@options.game
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The run folder."
)
@options.training
@click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), help="Where the learner runs. [default: auto]"
)
@click.option(
    "--resume",
    is_flag=True,
    help="Continue the run in --out, with its own settings. Bounds count from its start.",
)
@click.option(
    "--from-bag",
    "bags",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="BAG",
    help="Fill the replay buffer with a recorded run's transitions first. Repeatable.",
)
@options.overrides
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), help="Fixes every random draw. [default: 0]")
@options.as_json
def command(
    *,
    game: str,
    out: Path,
    seconds: float | None,
    steps: int | None,
    device: str | None,
    resume: bool,
    bags: tuple[Path, ...],
    overrides: tuple[str, ...],
    as_json: bool,
    **choices: Any,
) -> None:
    """Train a team in the batched simulator.

    It plays a league of opponents, or the one given. A game's default recipe may begin by imitating a script;
    with --algo, nothing is imitated unless you ask. `--set algo.KEY=VALUE` changes a setting.
    """
    from pe_trainer.runs.plan import CONFIG, SIMULATOR, Budget, make_plan, read_config

    overrides += (f"algo.device={device}",) if device else ()
    plan = make_plan(
        game, overrides, out if resume else None, source=SIMULATOR, from_bags=bool(bags), **choices
    )
    budget = Budget(seconds, steps, plan.settings.episodes)
    if resume and not (seconds or steps) and (out / CONFIG).exists():
        budget = Budget(**read_config(out)["budget"])
    elif budget == Budget():
        budget = Budget(options.DEFAULT_SECONDS)

    if bags and resume:
        raise click.UsageError("A resumed run has its replay buffer already. Leave out --from-bag.")
    records = [_recorded(bag, plan.game, plan.team) for bag in bags]

    from pe_core.policies.players import missing_rungs
    from pe_core.policies.provenance import imitation_note
    from pe_trainer.runs.training import train

    if (other := plan.game.other_team(plan.team)) and not plan.opponent:
        for note in options.missing_notes(missing_rungs(plan.game, other)):
            click.echo(note, err=True)
    result = train(plan, budget, out, resume=resume, records=records)
    if bags:
        result["bag_transitions"] = sum(map(len, records))
    text = f"{plan.algo}{imitation_note(result['imitated'])}: "
    text += f"{result['env_steps']:,} steps and {result['updates']:,} updates in {result['seconds']:.1f} s.\n"
    if (worst := result["best"]["validation/worst"]) is None:
        text += "No validation could finish in that time: lower algo.review_episodes, or raise --seconds."
        text += f" The policy is saved unscored, as {result['policy']}"
    else:
        text += f"Best in validation: {worst:.1%} against the worst opponent, saved as {result['policy']}"
    options.show(result, text, as_json=as_json)


def _recorded(bag: Path, game: "Game", team: str) -> "list[Transition]":
    from pe_analysis.bag.experience import transitions
    from pe_bringup import bag_text

    found, notes = transitions(bag, game, team)
    bag_text.warn(str(bag), notes)
    click.echo(f"{len(found):,} transitions from {bag} go into the replay buffer.", err=True)
    return found
