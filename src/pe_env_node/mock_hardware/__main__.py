"""The mock hardware's command line."""

from pathlib import Path

import click

from pe_ros import options
from pe_ros.lifetime import run_node


@click.command()
@click.argument("path", metavar="FLEET", type=click.Path(path_type=Path))
@click.argument("names", metavar="ROBOT...", nargs=-1, required=True)
@click.option("--sim", type=click.Choice(["gazebo", "builtin"]), default="builtin")
@click.option("--rehearsal", is_flag=True, help="Report contacts, and carry the robots back to their marks.")
@click.option(
    "--noise", type=options.NOISE, default=0.0, help="The standard deviation of each reported position (m)."
)
@click.option("--wheel-delay-s", type=options.WHEEL_DELAY, default=0.0, help="From a command to the wheels.")
@click.option("--wheel-gain", type=options.WHEEL_GAIN, default=1.0, help="True wheel speed over commanded.")
@click.option("--place-error", type=options.PLACE_ERROR, help="From its mark to where a robot is put (m).")
@click.option("--place-error-deg", type=options.PLACE_ERROR_DEG, help="The same for its heading.")
@click.option("--seed", type=options.SEED, default=0)
@click.option("--shown", is_flag=True, help="Publish the scene for Gazebo's window.")
def command(
    path: Path, names: tuple[str, ...], sim: str, rehearsal: bool, seed: int, shown: bool, **flaws: float
) -> None:
    """Mock the bases of these robots of FLEET."""
    from pe_deploy.fleet import Fleet
    from pe_deploy.mock_hardware.base import Flaws
    from pe_env_node.mock_hardware.stage import Stage
    from pe_ros.node import open_node

    fleet = Fleet(path, survey=rehearsal)
    with open_node("mock_hardware", f"/{fleet.robot(names[0]).name}") as node:
        stage = Stage(node, fleet, names, sim=sim, flaws=Flaws(**flaws), seed=seed, shown=shown)
        if rehearsal:
            stage.rehearse()
        stage.serve()


def main() -> None:
    run_node(command, "mock_hardware")


if __name__ == "__main__":
    main()
