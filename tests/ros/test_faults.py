"""Every test here runs under `pe run`, and under `ros2 launch` wherever ROS's launch tooling is installed."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pe_core import load_game

LONG_RUN = {"sim": "builtin", "policy": "lead", "opponent": "random", "episodes": 100_000, "patience": 100}
ROOT = Path(__file__).parents[2]
_NO_LAUNCH = not shutil.which("ros2")
LAUNCHERS = [
    "pe run",
    pytest.param("ros2 launch", marks=pytest.mark.skipif(_NO_LAUNCH, reason="needs ros2")),
]


def ament_prefix(prefix):
    """This checkout, laid out as `colcon build --symlink-install` would."""
    links = {
        "share/ament_index/resource_index/packages/pe_bringup": "resource/pe_bringup",
        **{f"share/pe_bringup/{file.name}": file for file in (ROOT / "launch").glob("*.py")},
        **{f"lib/pe_bringup/{file.name}": file for file in (ROOT / "nodes").iterdir()},
    }
    for link, target in links.items():
        (prefix / link).parent.mkdir(parents=True, exist_ok=True)
        (prefix / link).symlink_to(ROOT / target)
    (prefix / "bin").mkdir()
    (prefix / "bin/pe-node").write_text(
        f"#!{sys.executable}\nfrom pe_bringup.node_entry import main\nmain()\n"
    )
    (prefix / "bin/pe-node").chmod(0o755)
    return prefix


@pytest.fixture(params=LAUNCHERS)
def launch(request, start, start_pe, tmp_path):
    if request.param == "pe run":
        return lambda game="pursuit", **values: start_pe(
            "run", game, *(f"--{key}={value}" for key, value in values.items())
        )
    prefixes = f"{ament_prefix(tmp_path / 'install')}{os.pathsep}{os.environ['AMENT_PREFIX_PATH']}"
    return lambda **values: start(
        *("ros2", "launch", "pe_bringup", "pursuit.launch.py"),
        *(f"{key}:={value}" for key, value in values.items()),
        AMENT_PREFIX_PATH=prefixes,
        ROS_LOG_DIR=str(tmp_path),
    )


def test_a_launch_files_planner_and_nodes_need_nothing_of_the_launching_python(start, tmp_path):
    prefix, (ours, theirs) = ament_prefix(tmp_path / "install"), socket.socketpair()
    server = [prefix / "bin/pe-node", "pe_bringup.launch_server", "run", str(theirs.fileno())]
    with subprocess.Popen(server, pass_fds=[theirs.fileno()]), theirs, ours, ours.makefile("rw", 1) as link:

        def ask(*request):
            print(json.dumps(request), file=link, flush=True)
            return json.loads(link.readline())

        given = dict.fromkeys(ask("options")["result"], "") | {"game": "pursuit", "sim": "builtin"}
        assert "true, false" in ask("start", given | {"gui": "yes"})["error"]
        nodes = ask("start", given | {"episodes": "1", "set": "pursuers=1 time_limit_s=1"})["result"]
        started = [
            start(prefix / "lib/pe_bringup" / n["executable"], *n["arguments"], **n["env"]) for n in nodes
        ]
        assert started[0].finish() == 0
        assert "killed by signal 9" in ask("exited", "evader_0", -9)["error"]
        assert ask("exited", "referee", 0) == {"result": True}
    for file in (ROOT / "launch").glob("*.py"):
        imported = set(re.findall(r"^(?:from|import) (\w+)", file.read_text(), re.MULTILINE))
        assert imported - sys.stdlib_module_names <= {"launch", "launch_ros", "ament_index_python"}


def playing(launch, **changes):
    """A run that has finished an episode, and its nodes by name."""
    run = launch(**LONG_RUN | {"set": "pursuers=2"} | changes)
    run.wait_for("episode 0:")
    names = ("pursuer_0", "pursuer_1", "evader_0")
    started = [
        process for process in run.descendants() if "pe_bringup.launch_server" not in process.cmdline()
    ]
    nodes = {next((name for name in names if name in p.cmdline()), "referee"): p for p in started}
    assert len(nodes) == 4
    return run, nodes


def test_it_plays_episodes_and_reports_them(launch):
    run = launch(**LONG_RUN | {"episodes": 2})
    assert run.finish() == 0, run.output
    assert "2 of 2" in run.stdout


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"epsiodes": 2}, "Choose from: .*episodes"),
        ({"game": "persuit"}, "Choose from: pursuit, seek, tag"),
        ({"set": "pursuer=2"}, "Choose from: .*pursuers"),
        ({"sim": "gazbo"}, "'gazebo', 'builtin'"),
        ({"sim": "builtin", "policy": "tag.safetensors"}, "tag.safetensors, trained on 'tag'"),
    ],
)
def test_a_misspelt_name_gets_the_choices_and_a_misfit_is_named(
    launch, linear_policy, tmp_path, values, expected
):
    linear_policy(load_game("tag")).save(tmp_path / "tag.safetensors")
    run = launch(**values)
    assert run.finish() != 0
    assert re.search(expected, run.output)


@pytest.mark.parametrize(
    ("victim", "blow", "cause"),
    [
        ("pursuer_1", signal.SIGKILL, "pursuer_1 was killed by signal 9"),
        ("evader_0", signal.SIGTERM, "evader_0 exited"),
        ("referee", signal.SIGTERM, "the referee was stopped"),
        ("pursuer_1", signal.SIGSTOP, "Error: pursuer_1 did not answer"),
        ("referee", signal.SIGSTOP, "Error: The referee sent"),
    ],
)
def test_a_dead_or_silent_node_ends_the_run_and_is_named(launch, victim, blow, cause):
    run, nodes = playing(launch, patience=5 if blow == signal.SIGSTOP else 100)
    nodes[victim].send_signal(blow)
    assert run.finish() != 0
    assert cause in run.output
    assert not run.survivors()


@pytest.mark.parametrize("sim", ["builtin", pytest.param("gazebo", marks=pytest.mark.gazebo)])
def test_ctrl_c_leaves_no_process_and_no_error(launch, sim):
    run, _ = playing(launch, sim=sim)
    os.killpg(run.process.pid, signal.SIGINT)
    run.finish()
    assert "error" not in run.output.lower()
    assert not run.survivors()


@pytest.mark.parametrize("blow", [signal.SIGTERM, signal.SIGKILL])
def test_no_node_outlives_its_launcher(launch, blow):
    run, _ = playing(launch)
    run.process.send_signal(blow)
    run.wait_until(lambda: not run.survivors())
    run.finish()
    assert "Error:" not in run.output
