"""The trainer node's command line."""

from contextlib import closing
from pathlib import Path

import click

from pe_ros.lifetime import Stopped, run_node


@click.command()
@click.argument("spec", metavar="GAME")
@click.argument("out", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--algo")
@click.option("--init", metavar="POLICY", help="Fine-tune this policy, rather than start from scratch.")
@click.option("--opponent", metavar="POLICY", help="Validate against this alone, rather than the ladder.")
@click.option("--seed", type=click.IntRange(min=0), default=0)
@click.option("--set", "overrides", multiple=True, metavar="algo.KEY=VALUE")
def command(
    spec: str,
    out: Path,
    algo: str | None,
    init: str | None,
    opponent: str | None,
    seed: int,
    overrides: tuple[str, ...],
) -> None:
    """Train GAME's first team from the graph's transitions. A run already in DIR is resumed."""
    from pe_ros.node import open_node
    from pe_trainer.node import TrainerNode
    from pe_trainer.plan import TOPICS, Budget, make_plan
    from pe_trainer.run import Run

    plan = make_plan(spec, overrides, out, algo=algo, init=init, opponent=opponent, seed=seed, source=TOPICS)
    run = Run(plan, Budget())
    run.open(out, resume=True)
    with closing(run), open_node("trainer", "/pe") as node:
        click.echo(f"Training in {out}, from step {run.learner.steps}.", err=True)
        trainer = TrainerNode(node, run)
        try:
            trainer.serve()
        except Stopped:
            run.save()  # first, since validation may outlast the time that a node has to stop
            run.finish()
            raise


def main() -> None:
    run_node(command)


if __name__ == "__main__":
    main()
