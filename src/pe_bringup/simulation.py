"""Prepares a simulated run, and reports on it, for `pe run` and `ros2 launch` alike."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np

from pe_bringup import isolation, live_training, options, table
from pe_bringup.process import Plan
from pe_bringup.run_settings import RunSettings
from pe_core import Game, PeError, load_game, load_player
from pe_core.files import write_atomic
from pe_core.games.drive.rules import DriveGame
from pe_core.games.seek import Seek
from pe_core.play.match import check_robots, has_fixed_start
from pe_core.play.tracker import warm_up
from pe_core.sim.env import check_rules
from pe_env_node.gazebo import bindings, gui, models, renderer
from pe_env_node.report import Report, describe_scores, summarise


@contextmanager
def plan(**values: Any) -> Iterator[Plan]:
    """Check the options of `pe run` before anything starts, and hold a ROS domain while the plan runs."""
    settings = RunSettings(**values)
    if settings.algo and not settings.train:
        raise PeError("--algo is the trainer's algorithm, so it needs --train DIR.")
    if settings.external and settings.train:
        raise PeError("--train learns from every robot's policy node, so it cannot go with --external.")
    lesson = settings.train and live_training.checked_plan(settings, settings.train)
    game = lesson.game if lesson else load_game(settings.game, settings.overrides)
    wanted = isolation.user_domain(os.environ)
    environment = os.environ if settings.network else isolation.on_loopback(os.environ)
    with isolation.claim_domain(wanted) as domain, TemporaryDirectory(prefix="pe-run-") as folder:
        playing = live_training.with_first_policy(settings, game, Path(folder)) if lesson else settings
        _check(playing, game)
        if domain != wanted:
            click.echo(
                f"Another run holds ROS domain {wanted}, so this one uses ROS_DOMAIN_ID={domain}.", err=True
            )
        game_file, report_file = Path(folder, "game.yaml"), Path(folder, "report.json")
        write_atomic(game_file, game.to_json())
        processes = table.simulation(playing, game, game_file, report_file)
        if lesson and settings.train:
            processes.append(live_training.trainer(lesson, settings.train, Path(folder)))
        environment = isolation.in_domain(environment, domain)
        if settings.external:
            click.echo(_invitation(game, settings.external, environment), err=True)
        yield Plan(processes, environment, partial(_conclude, settings, game, report_file))


def _invitation(game: Game, robots: Sequence[str], environment: Mapping[str, str]) -> str:
    lines = [f"Waiting for your own node. Start it with:\n  {isolation.joining(environment)} YOUR_COMMAND"]
    for robot in robots:
        filtered = f", or on /{robot}/cmd_vel_raw for the safety filter" * isinstance(game, DriveGame)
        lines.append(f"Answer each /{robot}/tracks, with its stamp, on /{robot}/cmd_vel{filtered}.")
    return "\n".join(lines)


def _check(settings: RunSettings, game: Game) -> None:
    game.check_opponent(settings.opponent)
    check_rules(game)
    check_robots(game, settings.external)
    if settings.sim == "gazebo":
        models.model_for(game)
        bindings.find()
    if settings.uses_lidars(game):
        if not isinstance(game, Seek):
            raise PeError(f"--perception lidar needs a game on a map, such as seek. '{game.name}' has none.")
        if settings.sim == "gazebo":
            renderer.check()
    if settings.gui:
        gui.check_showable(settings.sim)
    for team, player in settings.players(game).items():
        if any(game.robot_names[robot] not in settings.external for robot in game.teams[team]):
            load_player(game, team, player)
    if settings.picture:
        from pe_analysis.picture import check_destination

        check_destination(settings.picture, force=settings.force)
    if settings.record:
        from pe_analysis.bag import writer

        writer.check_destination(settings.record)
    isolation.require_rclpy()
    warm_up(game.for_seed(settings.seed), range(game.robots))  # or every node would compile the same kernels


def _conclude(settings: RunSettings, game: Game, report_file: Path) -> None:
    if not report_file.exists():
        raise PeError("The run ended early: the referee was stopped.")
    report = Report.model_validate_json(report_file.read_text())
    players = list(settings.players(game).values())
    result = {
        "game": game.name,
        "sim": settings.sim,
        "perception": "lidar" if settings.uses_lidars(game) else "referee",
        "localisation": report.localisation,
        "policy": str(settings.train or players[0]),
        "opponent": players[-1] if len(players) > 1 else None,
        "external": list(settings.external),
        "seed": settings.seed,
        **summarise(report.outcomes, fixed_start=has_fixed_start(game)),
        "real_time_factor": report.simulated_s / report.wall_s,
        "picture": settings.picture and str(settings.picture.absolute()),
        "bag": settings.record and str(settings.record.absolute()),
        "training": settings.train and live_training.summary(settings.train),
        "outcomes": [outcome.model_dump() for outcome in report.outcomes],
    }
    if settings.picture:
        from pe_analysis.picture import draw

        titles = [f"episode {outcome.episode}: {outcome.describe()}" for outcome in report.outcomes]
        paths = [np.array(path) for path in report.paths]
        draw(game.for_seed(settings.seed), paths, titles, settings.picture, report.tracks, report.scans)
    options.show(result, _describe(result), as_json=settings.as_json)


def _describe(result: dict[str, Any]) -> str:
    against = f" against {result['opponent']}" if result["opponent"] else ""
    against += f", with your own node as {', '.join(result['external'])}" * bool(result["external"])
    errors = result["localisation"]
    lines = [
        f"{result['game']} in {result['sim']}{' with lidars' * bool(errors)}, {result['policy']}{against}",
        *describe_scores(result),
        *(
            ["  poses     95% within {error_m:.3f} m and {error_deg:.1f} degrees".format(**errors)]
            if errors
            else []
        ),
        f"  speed     {result['real_time_factor']:.1f} times real time",
        *([f"The episodes are drawn in {result['picture']}"] if result["picture"] else []),
        *([f"The trainer's run is in {result['training']['out']}"] if result["training"] else []),
        *([f"The bag is {result['bag']}; see `pe bag --help`."] if result["bag"] else []),
    ]
    return "\n".join(lines)
