import re

import psutil
import pytest

from pe_bringup import isolation

# Loopback addresses stand in for other hosts, so that even a failing test sends nothing off this one.
LAB_SHELL = {
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    "ROS_STATIC_PEERS": "127.0.0.2",
    "ROS_DISCOVERY_SERVER": "127.0.0.2:11811",
    "FASTDDS_DEFAULT_PROFILES_FILE": "lab.xml",
    "FASTRTPS_DEFAULT_PROFILES_FILE": "lab.xml",
    "RMW_IMPLEMENTATION": "rmw_zenoh_cpp",
    "GZ_IP": "127.0.0.2",
    "GZ_RELAY": "127.0.0.2",
}


def test_no_discovery_setting_of_the_shell_survives():
    environment = isolation.on_loopback(LAB_SHELL | {"HOME": "/home/me"})
    assert not environment.items() & LAB_SHELL.items()
    assert environment["HOME"] == "/home/me"


def test_a_held_domain_is_not_given_out_again(domain):
    with isolation.claim_domain(domain) as second, isolation.claim_domain(second) as third:
        assert len({domain, second, third}) == 3


@pytest.mark.parametrize("held", [False, True])
def test_a_run_binds_to_loopback_in_the_users_domain_or_else_a_free_one(start_pe, domain, held, fetch_types):
    with isolation.claim_domain(domain + 1) as free:
        wanted = domain if held else free
    arguments = ("--sim", "builtin", "--policy", "lead", "--episodes", 100_000, "--patience", 100)
    run = start_pe("run", "pursuit", *arguments, **LAB_SHELL, ROS_DOMAIN_ID=str(wanted))
    run.wait_for("episode 0:")
    nodes = run.descendants()
    assert {link.laddr.ip for node in nodes for link in node.net_connections()} == {"127.0.0.1"}
    assert not fetch_types(nodes)
    (taken,) = {node.environ()["ROS_DOMAIN_ID"] for node in nodes}
    assert (taken != str(wanted)) == held
    assert re.findall(r"ROS_DOMAIN_ID=(\d+)", run.output) == [taken] * held
    run.process.terminate()
    run.finish()


@pytest.mark.gazebo
def test_gazebo_binds_to_loopback_and_keeps_off_the_ports_that_other_gazebos_call(start_module, domain):
    referee = start_module("pe_env_node", "pursuit")
    process = psutil.Process(referee.process.pid)
    referee.wait_until(lambda: len(process.net_connections("tcp")) >= 3)
    exposed = {link.laddr.port for link in process.net_connections() if link.laddr.ip != "127.0.0.1"}
    assert exposed == {6900 + 2 * domain, 6901 + 2 * domain}
    process.terminate()
    assert referee.finish() == 0
