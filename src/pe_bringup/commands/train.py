"""`pe train`: trains a team in the batched simulator."""

from pathlib import Path

import click

from pe_bringup import options

DEFAULT_SECONDS = 120.0


@click.command("train")
@options.game
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The run folder."
)
@click.option("--algo", default="matd3", show_default=True, help="The algorithm; see `pe list`.")
@click.option("--preset", default="tuned", show_default=True, help="Its settings: tuned, or published.")
@click.option("--team", help="The team that learns. [default: the game's first]")
@options.opponent
@click.option(
    "--init", metavar="POLICY", help="Start from this policy file or run folder, or from `learned`."
)
@click.option(
    "--seconds",
    type=click.FloatRange(min=0, max=1e7, min_open=True),
    help=f"Bounds the training time. [default: {DEFAULT_SECONDS:g}, if nothing else bounds the run]",
)
@click.option("--steps", type=click.IntRange(min=1), help="Bounds the decisions. Such a run repeats exactly.")
@click.option("--device", type=click.Choice(["cpu"]), default="cpu", show_default=True, expose_value=False)
@click.option(
    "--resume", is_flag=True, help="Continue the run in --out. The bounds count from its very start."
)
@options.overrides
@options.seed
@options.as_json
def command(
    *,
    game: str,
    out: Path,
    algo: str,
    preset: str,
    team: str | None,
    opponent: str | None,
    init: str | None,
    seconds: float | None,
    steps: int | None,
    resume: bool,
    overrides: tuple[str, ...],
    seed: int,
    as_json: bool,
) -> None:
    """Train a team in the batched simulator.

    It plays a pool of opponents, or the one given. `--set algo.KEY=VALUE` changes a setting of the learner.
    """
    from pe_trainer.plan import Budget, make_plan

    plan = make_plan(
        game, overrides, algo=algo, preset=preset, team=team, seed=seed, opponent=opponent, init=init
    )
    bounded = seconds or steps or plan.settings.episodes
    budget = Budget(seconds if bounded else DEFAULT_SECONDS, steps, plan.settings.episodes)

    from pe_trainer.training import train

    result = train(plan, budget, out, resume=resume)
    text = (
        f"{result['env_steps']:,} steps and {result['updates']:,} updates in {result['seconds']:.1f} s.\n"
        f"Best in validation: {result['best']['validation/worst']:.1%} against the worst opponent,"
        f" saved as {result['policy']}"
    )
    options.show(result, text, as_json=as_json)
