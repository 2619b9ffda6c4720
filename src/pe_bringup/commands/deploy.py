"""`pe deploy`. Its options are also the launch arguments of `deploy.launch.py`."""

from pathlib import Path
from typing import Any

import click

from pe_bringup import options
from pe_ros import options as numbers


@click.command("deploy")
@click.argument("fleet", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--robot", metavar="NAME", help="Run this robot's own nodes. Give it on the robot.")
@click.option("--episodes", type=numbers.EPISODES, help="End after this many, and print their results.")
@options.record
@click.option("--rehearse", is_flag=True, help="Run it all on this machine, with simulated robots.")
@click.option("--auto-start", is_flag=True, help="Rehearsal: start each episode, until a person stops one.")
@click.option(
    "--sim", type=click.Choice(["gazebo", "builtin"]), help="Rehearsal: the world. [default: gazebo]"
)
@click.option("--gui", is_flag=True, help="Rehearsal: open Gazebo's window.")
@click.option(
    "--delay",
    type=numbers.LINK_DELAY,
    default=0.0,
    help="Rehearsal: seconds that a message takes between the referee and a robot, each way.",
)
@click.option("--loss", type=numbers.SHARE, default=0.0, help="Rehearsal: the share of those lost.")
@click.option(
    "--noise",
    type=numbers.NOISE,
    default=0.0,
    help="Rehearsal: the standard deviation of each reported position, in metres.",
)
@click.option(
    "--wheel-delay",
    type=numbers.WHEEL_DELAY,
    help="Rehearsal: seconds from a base's cmd_vel to its wheels. [default: the fleet's rules.delay_s]",
)
@click.option(
    "--wheel-gain",
    type=numbers.WHEEL_GAIN,
    help="Rehearsal: true wheel speed over commanded. [default: the fleet's rules.wheel_gain]",
)
@click.option(
    "--place-error",
    type=numbers.PLACE_ERROR,
    help="Rehearsal: put each robot down exactly this many metres off its mark. [default: up to 0.02]",
)
@click.option(
    "--place-error-deg",
    type=numbers.PLACE_ERROR_DEG,
    help="Rehearsal: and exactly this many degrees off, to either side. [default: up to 3]",
)
@options.seed
@options.as_json
def command(**values: Any) -> None:
    """Run FLEET's game on real robots, or rehearse it.

    The robots stay still until `pe start`. The space bar stops them.
    """
    from pe_bringup import deployment, supervisor

    with deployment.plan(**values) as plan:
        supervisor.supervise(plan)
