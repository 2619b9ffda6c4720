"""The processes of a simulated run."""

from pathlib import Path

from pe_bringup.process import OnExit, Process
from pe_bringup.run_settings import RunSettings
from pe_core.game import Game

PERCEPTION = "pe_policy_node.perception", "perception_node"
PICTURED_EPISODES = 6
REFEREE_EXTRA_PATIENCE_S = 2.0
"""The robots wait longer for the referee than it does for them, since Gazebo takes this long to start."""
RENDERER_START_S = 30.0


def simulation(settings: RunSettings, game: Game, game_file: Path, report_file: Path) -> list[Process]:
    """Every node reads the resolved game from `game_file`, and the referee writes `report_file`."""
    patience, lidars = settings.patience, settings.uses_lidars(game)
    referee = flags(
        sim=settings.sim,
        perception="lidar" if lidars else None,
        episodes=settings.episodes,
        seed=settings.seed,
        rate=float(settings.gui) if settings.rate is None else settings.rate,
        patience=patience,
        recorded=settings.record is not None,
        trained=settings.train is not None,
        shown=settings.gui,
        paths=PICTURED_EPISODES if settings.picture else 0,
        report=report_file,
    )
    external = [f"--external={robot}" for robot in settings.external]
    arguments = [str(game_file), *referee, *external]
    processes = [Process("referee", "pe_env_node", "env_node", arguments, OnExit.FINISH)]
    players = settings.players(game)
    for index, robot in enumerate(game.robot_names):
        if lidars:
            perception = [str(game_file), robot, *flags(seed=settings.seed)]
            processes.append(Process(f"{robot}_perception", *PERCEPTION, perception))
        if robot in settings.external:
            continue
        player = players[game.team_of(index)]
        policy = flags(
            policy=player,
            seed=settings.seed,
            patience=patience + REFEREE_EXTRA_PATIENCE_S + lidars * RENDERER_START_S,
        )
        processes.append(Process(robot, "pe_policy_node", "policy_node", [str(game_file), robot, *policy]))
    if settings.record:
        processes.append(
            recorder(game_file, settings.record, "--lock-step", *external, *flags(lidars=lidars))
        )
    if settings.gui:
        processes.append(window(game))
    return processes


def recorder(game_file: Path, folder: Path, *options: str) -> Process:
    """Writes the bag. If it ends, so does the run, which would otherwise go unrecorded."""
    arguments = [str(game_file), str(folder.absolute()), *options]
    return Process("recorder", "pe_analysis.recorder", "recorder_node", arguments)


def window(game: Game) -> Process:
    """Gazebo's, with the whole of a map in view."""
    span = max(floor.solid.shape) * floor.resolution if (floor := game.floor(0)) else None
    return Process("gazebo_window", "pe_env_node.gazebo.gui", "gui_node", flags(span=span))


def flags(**values: object) -> list[str]:
    given = {name: value for name, value in values.items() if value is not None and value is not False}
    return [
        f"--{name.replace('_', '-')}{'' if value is True else f'={value}'}" for name, value in given.items()
    ]
