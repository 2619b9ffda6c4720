"""Times every game, algorithm and command, at a small and a large size.

python benchmarks/breadth.py [start] [games] [algorithms] [graphs] [teams] [commands] [devices]
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, NamedTuple

os.environ["OMP_NUM_THREADS"] = "1"

import click
import psutil
from contestants.rules import rate

import pe_core
from pe_core.games.registry import PRESETS
from pe_trainer.algorithms.registry import ALGORITHMS, algorithms_for

Rows = Iterator[tuple[Any, ...]]
WARM_UPDATES = 24
DEVICE_WORK = (
    *("tag-wide matd3 tuned", "tag-wide mappo tuned", "pursuit mappo tuned", "formation double-dqn tuned"),
    *("tag-wide maddpg published", "tag deper-matd3 published", "shadow p3c-maddpg published"),
    *("formation guided-dqn published", "escort balanced-ppo published"),
)


class Cost(NamedTuple):
    """Of one `pe` command and all that it starts."""

    wall_s: float
    cpu_s: float
    megabytes: float  # at the peak, with shared pages counted once
    result: dict[str, Any]


def pe(line: str) -> Cost:
    began, before, peak = time.monotonic(), sum(os.times()[2:4]), 0
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        process = psutil.Popen(
            [sys.executable, "-m", "pe_bringup", *line.split()], stdout=output, stderr=errors
        )
        while True:
            with suppress(psutil.TimeoutExpired):
                status = process.wait(1.0)
                break
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_full_info().pss for p in (process, *process.children(True))))
        output.seek(0)
        errors.seek(0)
        if status:
            raise click.ClickException(f"pe {line} failed:\n{errors.read()[-2000:]}")
        result = json.load(output) if "--json" in line else {}
    return Cost(time.monotonic() - began, sum(os.times()[2:4]) - before, peak / 1e6, result)


def scripts(game: pe_core.Game) -> dict[str, str]:
    return {team: game.scripts[team][-1] for team in game.teams}


def scripted(game: pe_core.Game) -> str:
    return " ".join(map(" ".join, zip(("--policy", "--opponent"), scripts(game).values(), strict=False)))


def start() -> Rows:
    yield "Command", "Wall seconds, median of 3", "CPU seconds"
    for line in ("--help", "eval pursuit --episodes 1", "run pursuit --episodes 1 --set time_limit_s=0.1"):
        pe(line)
        costs = [pe(line)[:2] for _ in range(3)]
        yield f"`pe {line}`", *(f"{median(column):.2f}" for column in zip(*costs, strict=True))


def games() -> Rows:
    yield "Game", "Steps/s, 7 environments", "3,000 environments", "`pe eval`, 300 episodes"
    for name, game in PRESETS.items():
        envs = [pe_core.make(game, size, scripts=scripts(game)) for size in (7, 3000)]
        rates = [f"{rate(lambda env=env: len(env.step({}).success), 0.3):,.0f}" for env in envs]
        yield f"`{name}`", *rates, f"{pe(f'eval {name} {scripted(game)} --episodes 300').cpu_s:.1f} s"


def algorithms() -> Rows:
    yield "Algorithm", "Game", "Steps/s, 24 environments", "700 environments"
    for algo in ALGORITHMS:
        name = next(
            name for name, game in PRESETS.items() if algo in algorithms_for(game, game.check_team(None))
        )
        yield f"`{algo}`", f"`{name}`", *(learning(name, algo, "tuned", envs=envs) for envs in (24, 700))


def devices() -> Rows:
    import torch

    yield "Game", "Algorithm", "Preset", "Steps/s, CPU", "GPU"
    for line in DEVICE_WORK if torch.cuda.is_available() else ():
        name, algo, preset = line.split()
        rates = [learning(name, algo, preset, device=device) for device in ("cpu", "cuda")]
        yield f"`{name}`", f"`{algo}`", preset, *rates


def learning(name: str, algo: str, preset: str, **settings: Any) -> str:
    """Steps a second through the training loop, once updates are under way."""
    from contestants.with_pe import trainer

    settings |= {"imitation_steps": 0, "critic_lead": 0}
    learner, turn = trainer(settings, name, algo=algo, preset=preset)

    def until_update() -> int:
        steps, updates = learner.steps, learner.updates
        while learner.updates == updates:
            turn()
        return learner.steps - steps

    while learner.updates < WARM_UPDATES:
        turn()
    return f"{rate(until_update, 1.0):,.0f}"


def graphs() -> Rows:
    yield "Game", "Nodes", "Times real time, built-in", "Gazebo"
    for name, game in PRESETS.items():
        cells = ["-", "-"]
        for column, sim in enumerate(("builtin", "gazebo")[: 1 if game.robot.name == "point_mass" else 2]):
            cost = pe(f"run {name} --sim {sim} {scripted(game)} --episodes 2 --patience 60 --json")
            cells[column] = f"{cost.result['real_time_factor']:.0f}"
        yield f"`{name}`", game.robots + 1, *cells


def teams() -> Rows:
    yield "Pursuers", "Observed numbers", "Training: CPU s", "MB", "Gazebo graph: CPU s", "MB"
    for count, side in ((3, 4), (10, 7), (30, 12)):
        sizes = f"--set pursuers={count} --set width={side} --set height={side}"
        game = pe_core.load_game("pursuit", sizes.split()[1::2])
        brief = "--steps 20000 --set algo.imitation_steps=0 --set algo.review_episodes=20"
        trained = pe(f"train pursuit {sizes} {brief} --out team-{count}")
        run = pe(f"run pursuit {sizes} --policy team-{count} --episodes 1 --set time_limit_s=5 --patience 60")
        yield (
            count,
            sum(len(own) * game.features[team] for team, own in game.teams.items()),
            f"{trained.cpu_s:.1f}",
            f"{trained.megabytes:.0f}",
            f"{run.cpu_s:.1f}",
            f"{run.megabytes:.0f}",
        )


def commands() -> Rows:
    yield "Command", "N", "CPU seconds"
    for line, sizes in (
        ("eval pursuit --opponent lookahead --episodes N", (30, 5000)),
        ("train tag --steps N --out run-N", (3000, 60_000)),
        ("export run-N --out run-N.onnx", (3000, 60_000)),
        ("run pursuit --sim builtin --patience 60 --episodes N --record bag-N", (1, 8)),
        ("bag report bag-N --out bag-N.html", (1, 8)),
        ("bag replay bag-N", (1, 8)),
        ("reproduce tag --seeds 1 --jobs 1 --steps N --out study-N", (1000, 10_000)),
    ):
        costs = [f"{pe(line.replace('N', str(size))).cpu_s:.1f}" for size in sizes]
        yield (
            f"`pe {line.partition(' --out')[0]}`",
            "; ".join(f"{size:,}" for size in sizes),
            "; ".join(costs),
        )


TABLES = {table.__name__: table for table in (start, games, algorithms, graphs, teams, commands, devices)}


@click.command(help=__doc__)
@click.argument("tables", nargs=-1, type=click.Choice(list(TABLES)))
def main(tables: tuple[str, ...]) -> None:
    home = Path.cwd()
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in tables or TABLES:
            for number, cells in enumerate(TABLES[name]()):
                click.echo(
                    f"| {' | '.join(map(str, cells))} |" + f"\n{'| --- ' * len(cells)}|" * (number == 0)
                )
            click.echo()
        os.chdir(home)


if __name__ == "__main__":
    main()
