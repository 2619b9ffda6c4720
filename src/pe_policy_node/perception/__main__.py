"""The perception node's command line."""

from pathlib import Path

import click

from pe_ros import options
from pe_ros.lifetime import run_node


@click.command()
@click.argument("spec", metavar="GAME")
@click.argument("robot")
@click.option(
    "--seed", type=options.SEED, default=0, help="Fixes generated maps, and which messages are lost."
)
@click.option("--on-clock", is_flag=True, help="Serve a real robot. GAME is then its fleet file.")
def command(spec: str, robot: str, seed: int, on_clock: bool) -> None:
    """Make ROBOT's tracks from its scan, its odometry, the map and its teammates' messages."""
    from pe_core import PeError, load_game
    from pe_core.games.seek import Seek
    from pe_core.play.match import check_robots
    from pe_deploy.fleet import Fleet
    from pe_policy_node.perception.lock_step import LockStepNode
    from pe_policy_node.perception.on_clock import OnClockNode
    from pe_ros import wiring
    from pe_ros.node import open_node
    from pe_ros.patience import starting

    with open_node(wiring.PERCEPTION, f"/{robot}") as node:
        if on_clock:
            OnClockNode(node, Fleet(Path(spec), survey=False), robot).serve()
        with starting(node):
            game = load_game(spec).for_seed(seed)
            check_robots(game, [robot])
            if not isinstance(game, Seek):
                raise PeError(f"Lidar perception needs a map, and '{game.name}' has none.")
        LockStepNode(node, game, game.robot_names.index(robot), seed).serve()


def main() -> None:
    run_node(command, "perception")


if __name__ == "__main__":
    main()
