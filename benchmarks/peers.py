"""Times this project beside other libraries, which it first installs in environments of their own.

python benchmarks/peers.py [steps] [maddpg] [mappo] [race]
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import click

HERE = Path(__file__).resolve().parent
TORCH = "torch==2.13.0"
SIMULATOR = ("numba", "pettingzoo", "pydantic", "ruamel.yaml", "safetensors")
PACKAGES = {
    "agilerl": ("agilerl==2.58.0", "peft", TORCH, *SIMULATOR),
    "benchmarl": ("benchmarl==1.5.2", "onnx", TORCH, *SIMULATOR),
    "jaxmarl": ("jaxmarl==0.2.0",),
    "vmas": ("vmas==1.5.2", TORCH),
    "xuance": ("xuance==1.4.4", TORCH, *SIMULATOR),
}
ENTRIES = {
    "steps": ("pe steps", "jaxmarl steps", "vmas steps"),
    "maddpg": ("pe maddpg", "benchmarl maddpg", "agilerl maddpg", "xuance maddpg"),
    "mappo": ("pe mappo", "jaxmarl mappo", "benchmarl mappo"),
    "race": ("pe race", "pe race_untaught", "benchmarl race_maddpg", "benchmarl race_mappo"),
}
"""Each is a contestant and the work that it is asked for. The first is what the others are compared with."""

STOP_AT = 20
OWN_LIMIT_S = 300.0
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def python_of(name: str, folder: Path) -> Path:
    if name == "pe":
        return Path(sys.executable)
    python, installed = folder / name / "bin/python", folder / name / "installed.txt"
    if not installed.exists() or installed.read_text().split() != list(PACKAGES[name]):
        subprocess.run([sys.executable, "-m", "venv", folder / name], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PACKAGES[name]], check=True)
        installed.write_text(" ".join(PACKAGES[name]))
    return python


def measure(entry: str, seed: int, limit_s: float, folder: Path) -> dict[str, Any]:
    """One run, in a scratch folder, on the first core alone."""
    name, work = entry.split()
    command = [python_of(name, folder), "-m", f"contestants.with_{name}", work, str(seed), str(limit_s)]
    environment = (
        os.environ | ONE_THREAD | {"PYTHONPATH": f"{HERE}:{HERE.parent / 'src'}", "WANDB_MODE": "disabled"}
    )
    environment["JAX_COMPILATION_CACHE_DIR"] = str(folder / "compiled")
    if name != "pe":
        environment.pop("LD_LIBRARY_PATH", None)  # which points into this environment
    with TemporaryDirectory() as scratch:
        core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
        done = subprocess.run(
            [*core, *command], cwd=scratch, env=environment, capture_output=True, text=True, check=False
        )
    if done.returncode:
        raise click.ClickException(f"{entry} failed:\n{done.stderr[-3000:]}")
    result = json.loads(done.stdout.splitlines()[-1])
    click.echo(f"{entry}, round {seed + 1}: {result}", err=True)
    return result


def row(entry: str, runs: list[dict[str, Any]], ours: list[dict[str, Any]]) -> str:
    """Ratios are taken within each round. A run that was stopped gives only a bound."""
    values, timed = [run["value"] for run in runs], "stopped" in runs[0]
    ratios = [(value / own["value"]) ** (1 if timed else -1) for value, own in zip(values, ours, strict=True)]
    bound = "over " * any(run.get("stopped") for run in runs)
    value = f"{bound}{median(values):.1f} s" if timed else f"{median(values):,.0f} /s"
    lead = "" if runs is ours else f"{bound}{median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"
    return f"| {entry} | {value} | {lead} |"


@click.command(help=__doc__)
@click.argument("works", nargs=-1, type=click.Choice(list(ENTRIES)))
@click.option("--rounds", type=click.IntRange(min=1), default=3, show_default=True)
@click.option(
    "--peers", type=click.Path(path_type=Path), default="runs/peers", help="Where they are installed."
)
def main(works: tuple[str, ...], rounds: int, peers: Path) -> None:
    click.echo("| Entry | Median | Our lead: median (range) |\n| --- | --- | --- |")
    for work in works or ENTRIES:
        runs: dict[str, list[dict[str, Any]]] = {entry: [] for entry in ENTRIES[work]}
        ours = runs[ENTRIES[work][0]]
        for seed in range(rounds):
            for entry, own in runs.items():
                limit_s = OWN_LIMIT_S if entry.startswith("pe ") else STOP_AT * ours[seed]["value"]
                own.append(measure(entry, seed, limit_s, peers.absolute()))
        for entry, own in runs.items():
            click.echo(row(entry, own, ours))


if __name__ == "__main__":
    main()
