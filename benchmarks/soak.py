"""Fine-tunes the shipped pursuers in Gazebo for a long time, with the recorder on, and watches for leaks."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import click
import numpy as np
import psutil

from pe_analysis.bag.timeline.streams import Streams
from pe_core.play.wire import tick_of
from pe_trainer.runs.folder import read_curves

BUFFER = 5000
"""Small, so that it is full early in the run."""

SAMPLES = 10


def megabytes_by_node(launcher: psutil.Process) -> dict[str, float]:
    """Resident memory, by each node's module. Policy nodes are added together."""
    sizes: dict[str, float] = {}
    for process in (launcher, *launcher.children(recursive=True)):
        module = next(word for word in process.cmdline() if word.startswith("pe_"))
        sizes[module] = sizes.get(module, 0.0) + process.memory_info().rss / 1e6
    return sizes


def check_steps(bag: Streams) -> None:
    """Within an episode, each tick must have each robot's tracks and its command."""
    for robot in bag.game.robot_names:
        steps = bag.steps[f"/{robot}/tracks"]
        ticks, first = np.unique(tick_of(bag.game, steps.stamp_ns), return_index=True)
        skipped = ((np.diff(ticks) - 1) * (np.diff(steps.episode[first]) == 0)).sum()
        unanswered = np.setdiff1d(ticks[:-1], tick_of(bag.game, bag.commands[f"/{robot}/cmd_vel"].stamp_ns))
        click.echo(
            f"{robot}: {len(ticks):,} ticks recorded, {skipped} missing, {len(unanswered)} unanswered."
        )


@click.command(help=__doc__)
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--minutes", type=float, default=30.0, show_default=True)
def main(out: Path, minutes: float) -> None:
    words = (
        f"pursuit --policy learned --opponent learned --episodes 1000000 --set algo.buffer={BUFFER}".split()
    )
    launcher = psutil.Popen(
        [sys.executable, "-m", "pe_bringup", "run", *words, "--train", out / "run", "--record", out / "bag"],
        stderr=subprocess.DEVNULL,
    )
    try:
        for sample in range(1, SAMPLES + 1):
            time.sleep(60 * minutes / SAMPLES)
            steps = read_curves(out / "run")[-1]["env_steps"]
            sizes = ", ".join(f"{name} {size:.1f}" for name, size in megabytes_by_node(launcher).items())
            click.echo(f"{minutes * sample / SAMPLES:g} min, over {steps:,.0f} transitions. MB: {sizes}")
    finally:
        launcher.send_signal(signal.SIGTERM)
        launcher.wait()
    last = read_curves(out / "run")[-1]
    click.echo(
        f"The trainer had {last['env_steps']:,.0f} transitions, and lost {last['lost_transitions']:,.0f}."
    )
    check_steps(Streams(out / "bag"))


if __name__ == "__main__":
    main()
