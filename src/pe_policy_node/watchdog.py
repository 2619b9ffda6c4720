"""The watchdog's command line."""

from pathlib import Path

import click

from pe_ros.lifetime import run_node


@click.command()
@click.argument("path", metavar="FLEET", type=click.Path(path_type=Path))
@click.argument("name", metavar="ROBOT")
def command(path: Path, name: str) -> None:
    """Pass ROBOT's commands to its base while all is well, and zeros otherwise."""
    from pe_deploy.fleet import Fleet
    from pe_policy_node.watchdog_node import WatchdogNode
    from pe_ros import wiring
    from pe_ros.node import open_node

    fleet = Fleet(path, survey=False)
    with open_node(wiring.WATCHDOG, f"/{fleet.robot(name).name}") as node:
        WatchdogNode(node, fleet, name).serve()


def main() -> None:
    run_node(command, "watchdog")


if __name__ == "__main__":
    main()
