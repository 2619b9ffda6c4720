"""The trainer node's command line."""

import json
from contextlib import ExitStack, closing
from pathlib import Path

import click

from pe_ros.lifetime import Stopped, run_node
from pe_trainer import SAVING_S


@click.command()
@click.argument("plan_file", metavar="PLAN", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("out", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def command(plan_file: Path, out: Path) -> None:
    """Train from the graph's transitions, as PLAN says. A run already in DIR is resumed."""
    from pe_ros.node import open_node
    from pe_trainer.algorithms.device import naming_lack_of_memory
    from pe_trainer.node import TrainerNode
    from pe_trainer.runs.plan import Budget, Plan
    from pe_trainer.runs.run import Run

    with naming_lack_of_memory(), ExitStack() as held:
        run = Run(Plan.from_dict(json.loads(plan_file.read_text())), Budget(), out)
        run.open(resume=True)
        held.enter_context(closing(run))
        run.evaluate()  # compiles the simulator now, while no transition is waiting
        node = held.enter_context(open_node("trainer", "/pe"))
        click.echo(f"Training in {out}, from step {run.learner.steps}.", err=True)
        trainer = TrainerNode(node, run)
        try:
            trainer.serve()
        except Stopped:
            click.echo(trainer.finish(), err=True)


def main() -> None:
    run_node(command, "trainer", SAVING_S)


if __name__ == "__main__":
    main()
