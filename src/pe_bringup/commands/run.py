"""`pe run`. Its options are also the launch arguments of `pursuit.launch.py`."""

from pathlib import Path
from typing import Any

import click

from pe_bringup import options
from pe_ros.options import PATIENCE, RATE


@click.command("run")
@options.game
@options.overrides
@click.option(
    "--sim",
    type=click.Choice(["gazebo", "builtin"]),
    default="gazebo",
    show_default=True,
    help="The world that moves the robots.",
)
@click.option(
    "--perception",
    type=click.Choice(["lidar", "referee"]),
    help="Who makes the tracks: each robot, or the referee. [default: lidar for seek in Gazebo]",
)
@options.policy
@options.opponent
@click.option(
    "--external", metavar="ROBOT", multiple=True, help="Leave this robot to your own node. Repeatable."
)
@options.episodes(10)
@options.seed
@click.option(
    "--rate",
    type=RATE,
    help="Simulated seconds per second: 1 is real time, 0 is flat out. [default: 1 with --gui, else 0]",
)
@click.option("--gui", is_flag=True, help="Open Gazebo's window.")
@click.option(
    "--picture",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the first episodes: animated in a .gif or .mp4, or as paths in a .png, .svg or .pdf.",
)
@options.force
@options.record
@click.option(
    "--train",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Add the trainer node, with this run folder. It fine-tunes --policy, or else starts from scratch.",
)
@click.option("--algo", help="The trainer's algorithm; see `pe list`. [default: one with replay]")
@click.option(
    "--patience",
    type=PATIENCE,
    default=5.0,
    show_default=True,
    help="Seconds for which a node may be silent before the run fails.",
)
@click.option("--network", is_flag=True, help="Keep the shell's discovery settings, so other hosts can join.")
@options.as_json
def command(**values: Any) -> None:
    """Play GAME as a ROS 2 graph: a referee, and one node per robot."""
    from pe_bringup import simulation, supervisor

    with simulation.plan(**values) as plan:
        supervisor.supervise(plan)
