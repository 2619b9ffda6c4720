"""Gazebo's window, attached to the referee's server through the partition in the environment."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from string import Template
from tempfile import NamedTemporaryFile

import click

from pe_env_node.gazebo import renderer
from pe_ros import options
from pe_ros.lifetime import raise_if_stopping, run_node

_POLL_S = 0.1


def find_gz() -> str:
    """The `gz` program, for a machine with a display."""
    from pe_core.errors import PeError

    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise PeError(
            "--gui needs a display, and DISPLAY is not set. --picture draws the episodes without one"
        )
    if program := shutil.which("gz", path=_environment()["PATH"]):
        return program
    raise PeError("--gui needs the `gz` program, from gz-tools, and it is not on PATH")


def check_showable(sim: str) -> None:
    """Refuse `--gui` where no window can open."""
    from pe_core.errors import PeError

    if sim != "gazebo":
        raise PeError(
            "--gui is Gazebo's window. Watch the built-in world in RViz, or draw it with --picture."
        )
    find_gz()


def _environment() -> dict[str, str]:
    """What activating a conda environment would set, since `.venv/bin/pe` runs without that."""
    path = f"{Path(sys.prefix, 'bin')}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    return renderer.environment() | {"PATH": path}


@click.command()
@click.option("--span", type=options.Number(0.1, 1e4), default=4.0, help="The width of floor in view (m).")
def command(span: float) -> None:
    """Show the running simulation until the window is closed."""
    from pe_env_node.gazebo.templates import worlds_folder

    config = Template((worlds_folder() / "gui.config").read_text()).substitute(y=-0.6 * span, z=0.8 * span)
    with NamedTemporaryFile("w", prefix="pe-", suffix=".config") as file:
        print(config, file=file, flush=True)
        _show([find_gz(), "sim", "-g", "--gui-config", file.name])


def _show(arguments: list[str]) -> None:
    window = subprocess.Popen(arguments, env=_environment(), start_new_session=True)
    try:
        while window.poll() is None:
            raise_if_stopping()
            time.sleep(_POLL_S)
    finally:
        if window.poll() is None:
            os.killpg(window.pid, signal.SIGKILL)  # it holds no state, and has inherited the blocked signals
            window.wait()
    sys.exit(1 if window.returncode else 0)


def main() -> None:
    run_node(command, "gazebo_window")


if __name__ == "__main__":
    main()
