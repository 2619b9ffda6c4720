"""The command line of the real robots' referee."""

import math
from pathlib import Path

import click

from pe_ros import options
from pe_ros.lifetime import run_node


@click.command()
@click.argument("path", metavar="FLEET", type=click.Path(path_type=Path))
@click.option("--episodes", type=options.EPISODES, help="End after this many. [default: never]")
@click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="Write the outcomes here.")
@click.option("--recorded", is_flag=True, help="Do not arm until the recorder has begun.")
@click.option("--rehearsal", is_flag=True, help="Take contacts from the mock bases, and wait to be carried.")
@click.option("--auto-start", is_flag=True, help="In a rehearsal, arm whenever the robots are ready.")
@click.option(
    "--delay",
    type=options.LINK_DELAY,
    default=0.0,
    help="Hold each message to or from a robot this long (s).",
)
@click.option("--loss", type=options.SHARE, default=0.0, help="Drop this share of them.")
@click.option("--seed", type=options.SEED, default=0)
def command(
    path: Path,
    episodes: int | None,
    report: Path | None,
    recorded: bool,
    rehearsal: bool,
    auto_start: bool,
    delay: float,
    loss: float,
    seed: int,
) -> None:
    """Referee the robots of FLEET, in real time."""
    from pe_core.files import write_atomic
    from pe_deploy.fleet import Fleet
    from pe_env_node.hardware.link import Link
    from pe_env_node.hardware.referee import HardwareReferee
    from pe_env_node.report import HardwareReport
    from pe_ros.node import open_node

    fleet, link = Fleet(path), Link(delay, loss, seed)
    with open_node("referee", "/pe") as node:
        referee = HardwareReferee(
            node, fleet, link, rehearsal=rehearsal, auto_start=rehearsal and auto_start, seed=seed
        )
        if recorded:
            referee.await_recorder()
        referee.serve(episodes or math.inf)
        if report:
            write_atomic(report, HardwareReport(outcomes=referee.episodes.outcomes).model_dump_json())


def main() -> None:
    run_node(command, "referee")


if __name__ == "__main__":
    main()
