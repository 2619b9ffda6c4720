"""Plays the example fleets from their marks in real-time rehearsals and in the batched simulator."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import yaml

from pe_core import evaluate, load_game
from pe_core.files import read_yaml

EXAMPLES = Path(__file__).parents[1] / "examples"
WORST_PLACING = "--place-error=0.02", "--place-error-deg=3"
CASES = (
    ("fleet.yaml", 0.015, ("--sim=builtin",)),
    ("two_against_one.yaml", 0.015, ("--sim=gazebo",)),
    ("fleet.yaml", 0.03, ("--sim=builtin",)),
    ("two_against_one.yaml", 0.03, ("--sim=builtin",)),
    # The built-in world has no walls to hold a robot back, so one that reached a wall would cross it.
    ("fleet.yaml", 0.015, ("--sim=builtin", *WORST_PLACING)),
    ("two_against_one.yaml", 0.015, ("--sim=builtin", *WORST_PLACING)),
)
"""The fleet, every robot's `drift`, and the rehearsal's options."""


def describe(result: dict[str, Any]) -> str:
    episodes, took = result["episodes"], result["mean_success_s"]
    return (
        f"{episodes - result['failures']} of {episodes} captured, after {took or 0:.1f} s and at"
        f" {result.get('capture_distance', 0):.3f} m on average; {result['contacts']} contacts"
    )


def rehearse(fleet: Path, episodes: int, options: tuple[str, ...]) -> dict[str, Any]:
    words = ["deploy", fleet, "--rehearse", "--auto-start", f"--episodes={episodes}", "--json", *options]
    return json.loads(subprocess.check_output([sys.executable, "-m", "pe_bringup", *words]))


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.IntRange(0, len(CASES) - 1))
@click.option("--episodes", type=click.IntRange(1, 1000), default=10, show_default=True)
def main(cases: tuple[int, ...], episodes: int) -> None:
    for name, drift, options in [CASES[k] for k in cases] or CASES:
        click.echo(f"{name}, drift {drift}, {' '.join(options)}")
        file = json.loads(json.dumps(read_yaml(EXAMPLES / name)))
        file["robots"] = [robot | {"drift": drift} for robot in file["robots"]]
        evader = file["robots"][-1].get("policy", "learned")
        with TemporaryDirectory() as folder:
            (fleet := Path(folder, name)).write_text(yaml.safe_dump(file))
            result = rehearse(fleet, episodes, options)
            click.echo(f"  rehearsed: {describe(result)}; {result['early_stops']} stopped early")
            for title, changes, count in (
                ("batched, from the marks", ["on_marks=true"], episodes),
                ("and with varied flaws", ["on_marks=true", "vary=true"], 200),
                ("from random starts", [], 1000),
            ) * (WORST_PLACING[0] not in options):
                scores = evaluate(load_game(str(fleet), changes), opponent=evader, episodes=count)
                interval = "; 95% interval {:.1%} to {:.1%}".format(*scores["ci95"]) if scores["ci95"] else ""
                click.echo(f"  {title}: {describe(scores)}{interval}")


if __name__ == "__main__":
    main()
