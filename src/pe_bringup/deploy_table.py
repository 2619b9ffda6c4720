"""The processes of a deployment, and the values of `pe deploy`'s options."""

from dataclasses import dataclass
from pathlib import Path

from pe_bringup.process import OnExit, Process
from pe_bringup.table import PERCEPTION, flags, recorder, window
from pe_deploy.fleet import Fleet
from pe_deploy.spec import Robot

_MOCK_HARDWARE = "pe_env_node.mock_hardware", "mock_hardware_node"


@dataclass(frozen=True)
class DeploySettings:
    """`pe_bringup.commands.deploy` declares each one's meaning, bounds and default."""

    fleet: Path
    robot: str | None
    episodes: int | None
    record: Path | None
    rehearse: bool
    auto_start: bool
    sim: str | None
    gui: bool
    delay: float
    loss: float
    noise: float
    wheel_delay: float | None
    wheel_gain: float | None
    place_error: float | None
    place_error_deg: float | None
    seed: int
    as_json: bool


def on_robot(fleet: Fleet, robot: Robot, seed: int) -> list[Process]:
    """One robot's nodes. One that dies stops the fleet, and comes back disarmed."""
    name = robot.name
    arguments = [str(fleet.path.absolute()), name]
    processes = [
        Process(f"{name}_{node}", f"pe_policy_node.{node}", f"{node}_node", arguments, OnExit.RESTART)
        for node in ("guard", "watchdog")
    ]
    if robot.perceives:
        perception = [*arguments, *flags(on_clock=True)]
        processes.append(Process(f"{name}_perception", *PERCEPTION, perception, OnExit.RESTART))
    if not robot.manual:
        policy = [*arguments, *flags(policy=fleet.policy(robot), seed=seed, on_clock=True)]
        processes.append(Process(f"{name}_policy", "pe_policy_node", "policy_node", policy, OnExit.RESTART))
    return processes


def on_station(settings: DeploySettings, fleet: Fleet, report_file: Path) -> list[Process]:
    """The referee, and the nodes that need not be on a robot. A rehearsal runs those here too."""
    path, seed = str(fleet.path.absolute()), settings.seed
    referee = flags(
        episodes=settings.episodes,
        report=report_file,
        recorded=settings.record is not None,
        rehearsal=settings.rehearse,
        auto_start=settings.auto_start,
        delay=settings.delay,
        loss=settings.loss,
        seed=seed,
    )
    processes = [Process("referee", "pe_env_node.hardware", "hardware_node", [path, *referee], OnExit.FINISH)]
    for robot in fleet.robots:
        if settings.rehearse or not robot.runs_onboard:
            processes += on_robot(fleet, robot, seed)
    if settings.record:
        processes.append(recorder(fleet.path.absolute(), settings.record))
    if virtual := [robot.name for robot in fleet.robots if robot.virtual]:
        processes.append(Process("virtual_robots", *_MOCK_HARDWARE, [path, *virtual]))
    if settings.rehearse:
        real = [robot.name for robot in fleet.robots if not robot.virtual]
        stage = flags(
            rehearsal=True,
            sim=settings.sim or "gazebo",
            noise=settings.noise,
            wheel_delay_s=fleet.game.delay_s if settings.wheel_delay is None else settings.wheel_delay,
            wheel_gain=settings.wheel_gain or fleet.game.wheel_gain,
            place_error=settings.place_error,
            place_error_deg=settings.place_error_deg,
            seed=seed,
            shown=settings.gui,
        )
        processes.append(Process("rehearsal", *_MOCK_HARDWARE, [path, *real, *stage]))
    return processes + [window(fleet.game)] * settings.gui
