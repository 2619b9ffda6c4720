"""Sends a base zeros whenever its watchdog is silent. It is a process of its own, so as to outlive that."""

import math
import os
import time
from contextlib import suppress
from pathlib import Path

import click

from pe_ros.lifetime import raise_if_stopping, run_node


@click.command()
@click.argument("path", metavar="FLEET", type=click.Path(path_type=Path))
@click.argument("name", metavar="ROBOT")
def command(path: Path, name: str) -> None:
    """Stand behind the watchdog of ROBOT."""
    from pe_deploy.fleet import Fleet
    from pe_deploy.signals import BEAT_S
    from pe_deploy.watchdog import ZERO
    from pe_policy_node.wheels import PARTING_S, PING, Wheels
    from pe_ros import mailbox, wiring
    from pe_ros.node import open_node

    with suppress(PermissionError):  # `pe deploy` has done this already, but `ros2 launch` has not
        os.setsid()  # so that Ctrl-Z, or a signal to the group, cannot take it along with the watchdog
    fleet = Fleet(path, survey=False)
    pings, pinged_s = mailbox.Mailbox(f"{name}/{wiring.GUARD}"), -math.inf
    with open_node(wiring.GUARD, f"/{name}") as node:
        wheels = Wheels(node, fleet.robot(name))
        try:
            while True:
                raise_if_stopping()
                for ping in pings.drain(BEAT_S):
                    pinged_s, (_, wheels.clock_offset_s) = time.monotonic(), PING.unpack(ping)
                    if wheels.is_heard:  # until then it could stop nothing, so the watchdog must not arm
                        mailbox.post(f"{name}/{wiring.WATCHDOG}", ping)
                if time.monotonic() - pinged_s > fleet.timeout_s:
                    wheels.send(ZERO)
                node.answer_calls()
        finally:
            # The watchdog gets no more answers, and has stopped or is dead by the time that these end.
            wheels.part(fleet.timeout_s + PARTING_S)


def main() -> None:
    run_node(command, "guard")


if __name__ == "__main__":
    main()
