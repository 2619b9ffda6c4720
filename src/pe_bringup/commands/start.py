"""`pe start`: arms a deployment's robots."""

import click

from pe_bringup import options


@click.command("start")
@click.option("--placed", is_flag=True, help="Vouch that robots with only odometry are back on their marks.")
@click.option(
    "--wait",
    type=options.Number(0, 3600),
    default=0.0,
    metavar="SECONDS",
    help="If the fleet is not ready, arm as soon as it is within this time.",
)
def command(*, placed: bool, wait: float) -> None:
    """Arm the deployed robots for one episode."""
    from pe_bringup import remote

    click.echo(remote.start(placed=placed, wait_s=wait))
