"""The recorder's command line."""

from pathlib import Path

import click

from pe_ros.lifetime import run_node


@click.command()
@click.argument("spec", metavar="GAME")
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--topic", "others", multiple=True, help="Record this topic too. Repeatable.")
@click.option("--lock-step", is_flag=True, help="Confirm each step to the referee, which waits for that.")
def command(spec: str, folder: Path, others: tuple[str, ...], lock_step: bool) -> None:
    """Record the topics of GAME into the new bag FOLDER, until stopped."""
    from contextlib import closing

    from pe_analysis.bag.writer import BagWriter
    from pe_analysis.recorder.node import Recorder
    from pe_core import PeError, load_game
    from pe_ros.node import open_node

    game = load_game(spec)
    try:
        with open_node("recorder", "/pe") as node, closing(BagWriter(folder)) as bag:
            Recorder(node, game, bag, others, lock_step=lock_step).run()
    except OSError as error:
        raise PeError(f"Cannot write to {folder}: {error.strerror}. `pe bag` reads what is there.") from None


def main() -> None:
    run_node(command)


if __name__ == "__main__":
    main()
