"""The fault table's rig, with real processes. The timeout is long, so a busy machine stops nothing."""

import time
from contextlib import closing
from pathlib import Path

import faults
import pytest
from fault_rig import FLEET, Rig
from terminal import spare_domain

from pe_deploy.fleet import Fleet
from pe_policy_node.watchdog_node import WatchdogNode
from pe_ros import mailbox
from pe_ros.node import open_node

PATIENT = "timeout_s: 1.0\n"


@pytest.fixture(scope="module")
def rig(domain, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rig")
    with spare_domain(), open_node("bases", "/") as node, closing(Rig(node, folder, PATIENT)) as rig:
        yield rig


def test_a_command_that_a_freeze_lets_out_late_is_followed_by_a_zero_at_once(domain, tmp_path, monkeypatch):
    (tmp_path / "lab.yaml").write_text(FLEET + PATIENT)
    fleet, sent = Fleet(tmp_path / "lab.yaml"), []

    def send(command):
        time.sleep(fleet.timeout_s * any(command))
        sent.append(command)

    with open_node("watchdog", "/mouse") as node:
        watchdog = WatchdogNode(node, fleet, "mouse")
        monkeypatch.setattr(watchdog._dog, "step", lambda now_s: (0.1, 0.0))
        monkeypatch.setattr(watchdog._wheels, "send", send)
        watchdog._step()
    assert sent == [(0.1, 0.0), (0.0, 0.0)]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("The space bar", "the space bar"),
        ("`pe stop`, from the start of its process", "pe stop"),
        ("A capture", "a capture"),
        ("A jump of 0.3 m in motion capture", "jumped"),
        ("NaN on `cmd_vel_raw`", "not finite"),
        ("A policy hangs", "its policy is silent"),
        ("No scan", "its scan on /cat/scan is silent"),
        ("SIGSTOP of the referee", "heartbeat is stale"),
        ("SIGSTOP of a watchdog", "its watchdog is silent"),
        ("`kill -9` of a guard", "its guard is silent"),
        ("`kill -9` of `pe deploy --robot`", "cat: "),
        ("Ctrl-C", "the referee was ended"),
        ("Ctrl-C, a restart and `pe start`", "the referee was ended"),
        ("The space bar, on a robot, with a start waiting", "the space bar"),
        ("The service `/pe/stop`, with a start waiting", "a stop request"),
        ("A bag plays `cmd_vel`", "/mouse/cmd_vel"),
        ("A bag plays `/cat/tracks`", "Is a bag playing?"),
        ("An allowed joystick is used", "another node drives it"),
    ],
)
def test_a_fault_stops_every_base_until_it_is_armed_again(rig, fault, reason):
    trial = faults.try_fault(rig, fault)
    assert trial.held
    assert reason in trial.reasons


def test_a_stop_cancels_a_start_that_waits_for_a_referee(domain, start_pe):
    waiting = start_pe("start", "--wait", 100, ROS_DOMAIN_ID=str(domain))
    waiting.wait_until(lambda: f"@pe/{domain}/{mailbox.STARTS}" in Path("/proc/net/unix").read_text())
    start_pe("stop", ROS_DOMAIN_ID=str(domain))
    assert waiting.finish() == 1
    assert "cancelled by a later stop: pe stop" in waiting.output


def test_a_robot_is_not_deployed_twice(rig):
    rig.launch()
    rig.await_health()
    status, output = rig.finish(rig.pe("deploy", "lab.yaml", "--robot", "cat"))
    assert status == 1
    assert "cat is already deployed" in output
