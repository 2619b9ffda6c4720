"""Prepares a deployment or its rehearsal, and reports on it, for `pe deploy` and `ros2 launch` alike."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from pe_bringup import console, deploy_table, isolation, options
from pe_bringup.deploy_table import DeploySettings
from pe_bringup.process import Plan
from pe_core.errors import PeError
from pe_deploy.fleet import Fleet
from pe_env_node.gazebo import bindings, gui, models
from pe_env_node.report import HardwareReport, describe_scores, summarise
from pe_ros import mailbox

# A node that is frozen while it holds a lock in Fast DDS's shared memory blocks all who publish to it.
_UDP_ONLY = {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}
_REHEARSAL_OPTIONS = (
    *("auto_start", "sim", "gui", "delay", "loss", "noise"),
    *("wheel_delay", "wheel_gain", "place_error", "place_error_deg"),
)
_BUTTON_POLL_S = 0.01


@contextmanager
def plan(**values: Any) -> Iterator[Plan]:
    """Check the fleet before anything starts. While the plan runs, hold its domain and read the space bar."""
    settings = DeploySettings(**values)
    fleet = Fleet(settings.fleet)
    _check(settings, fleet)
    _check_record(settings)
    for caution in fleet.cautions():
        click.echo(f"{caution}.", err=True)
    with ExitStack() as held:
        report_file = Path(held.enter_context(TemporaryDirectory(prefix="pe-deploy-")), "report.json")
        if settings.robot:
            processes = deploy_table.on_robot(fleet, fleet.robot(settings.robot), settings.seed)
        else:
            processes = deploy_table.on_station(settings, fleet, report_file)
        environment, domain = {**_UDP_ONLY, **os.environ}, isolation.user_domain(os.environ)
        if settings.rehearse:
            environment, wanted = isolation.on_loopback(environment, shared_memory=False), domain
            domain = held.enter_context(isolation.claim_domain(wanted))
            held.enter_context(closing(mailbox.Mailbox(mailbox.REHEARSAL, domain)))
            if domain != wanted:
                click.echo(
                    f"Another run holds ROS domain {wanted}. To reach this rehearsal, and not that run, put"
                    f" ROS_DOMAIN_ID={domain} before `pe start` and `pe stop`.",
                    err=True,
                )
        else:
            held.enter_context(isolation.share_domain(domain))
        button = mailbox.button(settings.robot) if settings.robot else mailbox.REFEREE
        if mailbox.is_served(button, domain):
            raise PeError(f"{settings.robot or 'A fleet'} is already deployed here, in ROS domain {domain}.")
        held.callback(mailbox.press, button, b"the end of pe deploy", domain)
        listening = held.enter_context(console.space_bar(partial(_press, button, domain)))
        stops = (
            "The space bar stops" if listening else "There is no terminal for the space bar. `pe stop` stops"
        )
        kind = "Rehearsing" if settings.rehearse else "Deploying"
        what = settings.robot or settings.fleet
        click.echo(f"{kind} {what} in ROS domain {domain}, disarmed. {stops} the robots.", err=True)
        yield Plan(
            processes, isolation.in_domain(environment, domain), partial(_conclude, settings, report_file)
        )


def _press(button: str, domain: int) -> None:
    """A node that is still starting gets the stop as soon as it listens."""
    while True:
        heard = mailbox.is_served(button, domain)
        mailbox.press(button, b"the space bar", domain)
        if heard:
            return
        time.sleep(_BUTTON_POLL_S)


def _check(settings: DeploySettings, fleet: Fleet) -> None:
    if given := [name for name in _REHEARSAL_OPTIONS if getattr(settings, name) and not settings.rehearse]:
        raise PeError(f"--{given[0].replace('_', '-')} is only for --rehearse.")
    if settings.robot:
        robot = fleet.robot(settings.robot)
        if settings.rehearse or settings.episodes:
            raise PeError("--robot runs one real robot's nodes, and takes neither --rehearse nor --episodes.")
        if not robot.runs_onboard:
            raise PeError(
                f"{fleet.place(robot)}: the nodes of {robot.name} run beside the referee. To run them on the"
                " robot, give it `onboard: true`."
            )
    elif settings.rehearse:
        if all(robot.virtual for robot in fleet.robots):
            raise PeError("Every robot is virtual, so there is nothing to rehearse. Leave out --rehearse.")
        if settings.sim != "builtin":
            models.model_for(fleet.game)
            bindings.find()
        if settings.gui:
            gui.check_showable(settings.sim or "gazebo")
    else:
        for robot in fleet.robots:
            if robot.runs_onboard and not robot.manual:
                fleet.policy(robot)  # a misfit is better found here than on the robot
    isolation.require_rclpy()
    if not settings.robot and any(robot.pose_source == "tf" for robot in fleet.robots):
        from pe_ros import topics

        topics.tf()


def _check_record(settings: DeploySettings) -> None:
    if settings.record and settings.robot:
        raise PeError("Give --record where the referee runs, without --robot. That records every robot.")
    if settings.record:
        from pe_analysis.bag import writer

        writer.check_destination(settings.record)


def _conclude(settings: DeploySettings, report_file: Path) -> None:
    if not report_file.exists():
        raise PeError("The deployment has ended: the referee was stopped.")
    outcomes = HardwareReport.model_validate_json(report_file.read_text()).outcomes
    result = {
        "fleet": str(settings.fleet),
        "rehearsal": settings.rehearse,
        **summarise(outcomes, fixed_start=not all(outcome.starts for outcome in outcomes)),
        "early_stops": sum(bool(outcome.stopped) for outcome in outcomes),
        "bag": settings.record and str(settings.record.absolute()),
        "outcomes": [outcome.model_dump() for outcome in outcomes],
    }
    title = f"{settings.fleet} {'in rehearsal' if settings.rehearse else 'on hardware'}"
    lines = [
        title,
        *describe_scores(result),
        f"  stopped   {result['early_stops']} before their end, and not scored",
    ]
    lines += [f"The bag is {result['bag']}; see `pe bag --help`."] * bool(settings.record)
    options.show(result, "\n".join(lines), as_json=settings.as_json)
