"""The referee's command line."""

import math
from pathlib import Path

import click

from pe_ros import options
from pe_ros.lifetime import run_node


@click.command()
@click.argument("spec", metavar="GAME")
@click.option("--sim", type=click.Choice(["gazebo", "builtin"]), default="gazebo")
@click.option(
    "--perception", type=click.Choice(["lidar", "referee"]), default="referee", help="Who makes the tracks."
)
@click.option("--episodes", type=options.EPISODES, default=1)
@click.option("--seed", type=options.SEED, default=0)
@click.option(
    "--rate",
    type=options.RATE,
    default=0.0,
    help="Simulated seconds per second: 1 is real time, 0 is flat out.",
)
@click.option(
    "--patience",
    type=options.NODE_PATIENCE,
    default=math.inf,
    help="Fail when a robot is silent for this many seconds.",
)
@click.option("--recorded", is_flag=True, help="Wait at each step for the recorder.")
@click.option("--trained", is_flag=True, help="Wait for the trainer before the first step.")
@click.option("--external", multiple=True, help="A robot that a user's own node plays.")
@click.option("--shown", is_flag=True, help="Publish the scene for Gazebo's window.")
@click.option(
    "--paths", type=click.IntRange(0, 1000), default=0, help="Episodes whose paths go into the report."
)
@click.option(
    "--report", type=click.Path(dir_okay=False, path_type=Path), help="Write the results here, as JSON."
)
def command(
    spec: str,
    sim: str,
    perception: str,
    episodes: int,
    seed: int,
    rate: float,  # noqa: ARG001 (the referee reads it as a parameter)
    patience: float,
    recorded: bool,
    trained: bool,
    external: tuple[str, ...],
    shown: bool,
    paths: int,
    report: Path | None,
) -> None:
    """Referee GAME for the robots' nodes, in lock-step."""
    from pe_core import load_game
    from pe_core.files import write_atomic
    from pe_core.play.match import Match, check_robots
    from pe_core.play.tracker import warm_up
    from pe_env_node.referee import Referee
    from pe_env_node.world import open_world
    from pe_ros.node import open_node
    from pe_ros.patience import starting

    with open_node("referee", "/pe") as node:
        with starting(node):
            game = load_game(spec).for_seed(seed)
            check_robots(game, external)
            warm_up(game, range(game.robots))
            world = open_world(sim, game, shown=shown, scans=perception == "lidar")
        referee = Referee(
            node,
            Match(game, seed, world.advance),
            world,
            patience,
            recorded=recorded,
            trained=trained,
            external=external,
            lidars=perception == "lidar",
        )
        for episode in range(episodes):
            outcome = referee.play(episode, keep_path=episode < paths)
            click.echo(f"episode {episode}: {outcome.describe()} ({episodes - episode - 1} to go)", err=True)
        if report:
            write_atomic(report, referee.report.model_dump_json())


def main() -> None:
    run_node(command, "referee")


if __name__ == "__main__":
    main()
