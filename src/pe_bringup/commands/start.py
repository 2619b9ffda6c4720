"""`pe start`: arms a deployment's robots."""

import time

import click

from pe_bringup import options
from pe_ros.options import EPISODES


@click.command("start")
@click.option("--placed", is_flag=True, help="Vouch that robots with only odometry are back on their marks.")
@click.option(
    "--episodes",
    type=EPISODES,
    help="Play a series of this many. Before each, the robots count down and drive to its starts.",
)
@click.option(
    "--wait",
    type=options.Number(0, 3600),
    default=0.0,
    metavar="SECONDS",
    help="If the fleet is not ready, arm as soon as it is within this time. Any stop cancels it.",
)
def command(*, placed: bool, episodes: int | None, wait: float) -> None:
    """Arm the deployed robots for one episode, or for a series."""
    asked_s = time.monotonic() - time.process_time()  # before Python had started

    from pe_bringup import remote

    click.echo(remote.start(placed=placed, episodes=episodes or 0, wait_s=wait, asked_s=asked_s))
