"""The policy node's command line."""

import math
import os

import click

from pe_ros import options
from pe_ros.lifetime import PARENT_VARIABLE, Stopped, run_node


@click.command()
@click.argument("spec", metavar="GAME")
@click.argument("robot")
@click.option("--policy", help="Who plays this robot. [default: the shipped policy]")
@click.option(
    "--seed", type=options.SEED, default=0, help="Fixes the player's random draws, and generated maps."
)
@click.option(
    "--patience",
    type=options.NODE_PATIENCE,
    default=math.inf,
    help="Fail after this many seconds with no tracks.",
)
@click.option("--on-clock", is_flag=True, help="Play a real robot: command its watchdog, once a tick.")
def command(spec: str, robot: str, policy: str | None, seed: int, patience: float, on_clock: bool) -> None:
    """Play ROBOT of GAME from its own tracks, until the referee ends."""
    from pe_core import PeError, load_game, load_player
    from pe_core.play.match import check_robots
    from pe_core.play.pilot import Pilot
    from pe_core.play.tracker import warm_up
    from pe_policy_node.node import PolicyNode
    from pe_ros import topics
    from pe_ros.node import open_node
    from pe_ros.patience import Patience, starting

    with open_node("policy", f"/{robot}") as node:
        with starting(node):
            game = load_game(spec)
            check_robots(game, [robot])
            index = game.robot_names.index(robot)
            pilot = Pilot(game, index, load_player(game, game.team_of(index), policy), seed)
            warm_up(pilot.game, [index])
        player, answers = PolicyNode(node, pilot, policy, on_clock=on_clock), 0
        met = False

        def answered_again() -> bool:
            return player.answers > answers

        def follow_referee() -> None:
            """A launcher ends its own nodes, and a real robot's wait for the next referee."""
            nonlocal met
            if node.count_publishers(topics.tracks(robot).name):
                met = True
            elif (met or answers) and not on_clock and PARENT_VARIABLE not in os.environ:
                raise Stopped

        referee = Patience(node, patience)
        while referee.wait(answered_again, follow_referee):
            answers = player.answers
    raise PeError(f"The referee sent {robot} no tracks for {patience:g} s.")


def main() -> None:
    # One small product a tick needs no threads, and MKL's threading libraries hold several MB.
    os.environ.setdefault("MKL_THREADING_LAYER", "SEQUENTIAL")
    run_node(command, "policy")


if __name__ == "__main__":
    main()
