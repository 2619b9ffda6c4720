"""`pe sweep`: trains over seeds and settings, on Ray."""

from dataclasses import replace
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

    Started again with the same folder, it skips the runs that are finished.
    """
    if jobs and address:
        raise click.UsageError("A cluster runs one trial on each of its CPUs. Leave out --jobs.")
    from pe_core.errors import PeError
    from pe_trainer.experiments import executor as cluster
    from pe_trainer.experiments import sweep
    from pe_trainer.experiments.report import write_report
    from pe_trainer.experiments.studies import Study
    from pe_trainer.experiments.trials import claim_study
    from pe_trainer.runs.folder import lock_folder
    from pe_trainer.runs.plan import Budget

    budget = Budget(seconds or (None if steps else options.DEFAULT_SECONDS), steps)
    study = Study(game, "", {}, budget, preset or "tuned", overrides)
    trials = sweep.plan_trials(study, sweep.parse_axes(vary), seeds, out, **choices)
    cluster.check_reachable(address)
    claim_study(out, study)
    click.get_current_context().call_on_close(lock_folder(out).release)
    due = [
        trial for own in zip(*trials.values(), strict=True) for trial in own if not sweep.is_finished(trial)
    ]
    failures = cluster.run_trials(due, address, jobs) if due else []

    whole = {label: own for label, own in trials.items() if all(map(sweep.is_finished, own))}
    results = [trial.result() | {"method": label} for label, own in whole.items() for trial in own]
    if results:
        summary, table = write_report(replace(study, published=dict.fromkeys(whole, "")), results, out)
        result = {
            "out": str(out),
            "trained": len(due) - len(failures),
            "failed": failures,
            "settings": summary,
        }
        options.show(result, f"{table}\nThe table, the curves and every run are in {out}", as_json=as_json)
    if failures:
        raise PeError(
            "\n  ".join([f"{len(failures)} runs failed; the table leaves out their settings.", *failures])
        )
