"""`pe sweep`: trains over seeds and settings."""

from pathlib import Path
from typing import Any

import click

from pe_bringup import options


@click.command("sweep")
@options.game
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The sweep's folder."
)
@click.option(
    "--vary",
    multiple=True,
    metavar="KEY=A,B",
    help="Values to try of algo, opponent, or any key of --set. Repeat it for every combination.",
)
@options.seeds
@options.training
@click.option("--jobs", type=click.IntRange(1, 256), help="Runs at a time, here. [default: one a core]")
@click.option("--address", metavar="HOST:PORT", help="Use this Ray cluster, rather than this machine alone.")
@options.overrides
@options.as_json
def command(
    *,
    game: str,
    out: Path,
    vary: tuple[str, ...],
    seeds: int,
    preset: str | None,
    seconds: float | None,
    steps: int | None,
    jobs: int | None,
    address: str | None,
    overrides: tuple[str, ...],
    as_json: bool,
    **choices: Any,
) -> None:
    """Train over seeds and settings, and write one table and plot.

    Started again with the same folder, it goes on where it stopped.
    """
    if jobs and address:
        raise click.UsageError("A cluster runs one trial on each of its CPUs. Leave out --jobs.")
    from pe_trainer.experiments.executor import execute
    from pe_trainer.experiments.studies import Study
    from pe_trainer.experiments.sweep import parse_axes, plan_trials
    from pe_trainer.runs.plan import Budget

    budget = Budget(seconds or (None if steps else options.DEFAULT_SECONDS), steps)
    study = Study(game, "", {}, budget, preset or "tuned", overrides)
    done = execute(study, plan_trials(study, parse_axes(vary), seeds, out, **choices), out, jobs, address)
    if done.summary:
        result = {"out": str(out), "trained": done.trained, "failed": done.failures, "settings": done.summary}
        options.show(
            result, f"{done.table}\nThe table, the curves and every run are in {out}", as_json=as_json
        )
    done.raise_failures()
