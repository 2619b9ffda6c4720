"""Parameters, services, and a user's own node."""

import importlib
import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from rcl_interfaces.srv import DescribeParameters, GetParameters, SetParameters
from rclpy.parameter import Parameter, parameter_value_to_python
from std_srvs.srv import Trigger

from pe_ros import convert, parameters, topics

ROOT = Path(__file__).parents[2]
CHARGER = """
from geometry_msgs.msg import TwistStamped
import rclpy, sys, time
from sensor_msgs.msg import MultiDOFJointState

time.sleep(float(sys.argv[2]))
rclpy.init()
node = rclpy.create_node("mine")
commands = node.create_publisher(TwistStamped, f"/pursuer_0/{sys.argv[1]}", 10)

def answer(tracks):
    command = TwistStamped(header=tracks.header)
    command.twist.linear.x = 1.0
    commands.publish(command)

node.create_subscription(MultiDOFJointState, "/pursuer_0/tracks", answer, 10)
rclpy.spin(node)
"""


@pytest.fixture
def call(node, spin):
    def call(kind, name, **fields):
        client = node.create_client(kind, name)
        spin(client.service_is_ready)
        answer = client.call_async(kind.Request(**fields))
        spin(answer.done)
        node.destroy_client(client)
        return answer.result()

    return call


def test_every_setting_of_every_node_has_a_description():
    for executable in (ROOT / "nodes").iterdir():
        module = re.search(r"pe_[a-z_.]+", executable.read_text())[0]
        command = getattr(importlib.import_module(module), "command", None)
        command = command or importlib.import_module(f"{module}.__main__").command
        for name, setting in parameters.settings_of(command).items():
            assert parameters.description_of(name, setting).endswith((".", "]"))


def test_a_run_takes_parameters_and_is_paused_stepped_and_ended(start_module, call, spin, listen, tmp_path):
    (tmp_path / "game.yaml").write_text("game: pursuit\npursuers: 1\ncapture_distance: 0.35\n")
    (tmp_path / "run.yaml").write_text(
        "/**:\n  ros__parameters: {game: game.yaml, seed: 7}\n"
        "/pe/referee:\n  ros__parameters: {sim: builtin, rate: 0.001, episodes: 2}\n"
        "/*/policy:\n  ros__parameters: {policy: pure}\n"
    )
    given = "--ros-args", "--params-file", "run.yaml"
    tracks, events = listen(topics.tracks("pursuer_0")), listen(topics.EVENTS)
    referee = start_module("pe_env_node", "--seed=1", *given)
    robots = [
        start_module("pe_policy_node", "game.yaml", "pursuer_0", *given),
        start_module("pe_policy_node", *given, "-p", "robot:=evader_0", "-p", "policy:=random"),
    ]

    def get(node, *names):
        return [
            parameter_value_to_python(v)
            for v in call(GetParameters, f"{node}/get_parameters", names=names).values
        ]

    def set_to(name, value):
        change = [Parameter(name, value=value).to_parameter_msg()]
        return call(SetParameters, "/pe/referee/set_parameters", parameters=change).results[0].successful

    def ticks():
        return len(set(map(convert.stamp_of, tracks)))

    def settle():
        """Until a step is sent again, which a referee that stays on it does."""
        before = len(tracks)
        spin(lambda: len(tracks) > before + 1 and tracks[-1].header == tracks[-2].header == tracks[-3].header)
        return ticks()

    assert get("/pe/referee", "seed", "rate", "sim") == [7, 0.001, "builtin"]
    assert get("/pursuer_0/policy", "policy", "robot") == ["pure", "pursuer_0"]
    assert get("/evader_0/policy", "policy") == ["random"]
    about = call(DescribeParameters, "/pe/referee/describe_parameters", names=["rate"]).descriptors[0]
    assert "real time" in about.description
    for name, value in (("seed", 3), ("rate", -1.0), ("rate", float("nan")), ("rate", "1"), ("rate", True)):
        assert not set_to(name, value)

    call(Trigger, topics.PAUSE)
    assert set_to("rate", 0)
    spin(lambda: len(tracks) > 2)
    paused_at = settle()
    call(Trigger, topics.STEP)
    spin(lambda: ticks() > paused_at)
    assert settle() == paused_at + 1
    call(Trigger, topics.END_EPISODE)
    referee.wait_for("episode 0: no result after")
    call(Trigger, topics.RESUME)
    assert [program.finish() for program in (referee, *robots)] == [0, 0, 0]
    spin(lambda: sum("episode_end" in message.data for message in events) == 2)
    ends = [event for message in events if (event := json.loads(message.data))["event"] == "episode_end"]
    assert [end["stopped"] for end in ends] == ["a request", None]


@pytest.mark.parametrize(("topic", "late_s", "touches"), [("cmd_vel_raw", 6, False), ("cmd_vel", 0, True)])
def test_a_users_node_joins_as_it_is_told_to(start_pe, start, tmp_path, topic, late_s, touches):
    arguments = ["--sim=builtin", "--set=pursuers=1", "--set=obstacles=0", "--opponent=potential"]
    recorded = ["--record=bag"] * touches
    run = start_pe("run", "pursuit", *arguments, *recorded, "--episodes=1", "--external=pursuer_0", "--json")
    run.wait_for("YOUR_COMMAND")
    joining = shlex.split(re.search(r"(env .*) YOUR_COMMAND", run.output)[1])
    (tmp_path / "mine.py").write_text(CHARGER)
    start(*joining, sys.executable, "mine.py", topic, late_s)
    result = run.result()
    assert (result["external"], result["contacts"] > 0) == (["pursuer_0"], touches)
