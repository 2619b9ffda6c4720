"""`pe reproduce`: runs a paper's comparison."""

from pathlib import Path

import click

from pe_bringup import options


@click.command("reproduce")
@click.argument("name", metavar="STUDY")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="[default: runs/study-STUDY]")
@options.seeds
@click.option("--steps", type=options.STEPS, help="Each run's steps, in place of the study's.")
@click.option("--jobs", type=click.IntRange(1, 256), default=2, show_default=True, help="Runs at a time.")
@options.overrides
@options.as_json
def command(
    *,
    name: str,
    out: Path | None,
    seeds: int,
    steps: int | None,
    jobs: int,
    overrides: tuple[str, ...],
    as_json: bool,
) -> None:
    """Run a paper's comparison, and write its table, curves and paths.

    Started again with the same folder, it goes on where it stopped.
    """
    from pe_core.errors import unknown
    from pe_trainer.experiments.studies import STUDIES

    if name not in STUDIES:
        raise unknown("study", name, STUDIES)

    from pe_core.files import atomic_path
    from pe_core.sim.adapters.rendering import save_approach, save_still
    from pe_trainer.experiments.executor import execute
    from pe_trainer.experiments.trials import as_begun, examples, study_trials

    out = out or Path("runs", f"study-{name}")
    study = as_begun(STUDIES[name], out, overrides, steps)
    done = execute(study, study_trials(study, out, seeds, jobs), out, jobs)
    done.raise_failures()
    game, episodes = examples(study, out)
    with atomic_path(out / "paths.png") as scratch:
        save_still(game, episodes, scratch)
    if game.robots == 2:
        with atomic_path(out / "approach.png") as scratch:
            save_approach(game, episodes[:3], scratch)
    text = f"{done.table}\nThe table, the plots and every run are in {out}"
    options.show({"study": name, "out": str(out), "methods": done.summary}, text, as_json=as_json)
