"""`pe stop`: stops a deployment's robots."""

import os
from contextlib import suppress

import click


@click.command("stop")
def command() -> None:
    """Stop the deployed robots. Fails unless every one confirms."""
    from pe_ros import mailbox

    with suppress(ValueError):  # a referee on this host hears this before ROS has even loaded
        mailbox.press(
            mailbox.REFEREE, mailbox.PE_STOP.encode(), int(os.environ.get("ROS_DOMAIN_ID", "").strip() or 0)
        )

    from pe_bringup import remote

    click.echo(remote.stop())
