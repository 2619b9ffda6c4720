"""The recorder's command line."""

from pathlib import Path

import click

from pe_ros.lifetime import run_node


@click.command()
@click.argument("spec", metavar="GAME")
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--lock-step", is_flag=True, help="Record a simulation. Without this, GAME is a fleet file.")
@click.option("--external", multiple=True, help="A robot that a user's own node plays.")
@click.option("--lidars", is_flag=True, help="The simulation's robots do their own perception.")
def command(spec: str, folder: Path, lock_step: bool, external: tuple[str, ...], lidars: bool) -> None:
    """Record the topics of GAME into the new bag FOLDER, until stopped."""
    from contextlib import closing

    from pe_analysis.bag.writer import BagWriter
    from pe_analysis.recorder import selection
    from pe_analysis.recorder.node import Recorder
    from pe_core import PeError, load_game
    from pe_deploy.fleet import Fleet
    from pe_ros.node import open_node

    fleet = None if lock_step else Fleet(Path(spec))
    chosen = (
        selection.deployment(fleet)
        if fleet
        else selection.simulation(load_game(spec), external, lidars=lidars)
    )
    try:
        with open_node("recorder", "/pe") as node, closing(BagWriter(folder)) as bag:
            bag.introduce(fleet)
            Recorder(node, bag, chosen).run()
    except OSError as error:
        raise PeError(f"Cannot write to {folder}: {error.strerror}. `pe bag` reads what is there.") from None


def main() -> None:
    run_node(command, "recorder")


if __name__ == "__main__":
    main()
