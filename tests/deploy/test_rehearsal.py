"""`pe deploy --rehearse` and `pe doctor`, as a user types them."""

import json
import os
import re
import signal
import sys
from pathlib import Path

import pytest
from terminal import spare_domain

from pe_ros import mailbox, middleware

ROOT = Path(__file__).parents[2]
MIXED = """
arena:
  width: 4.0
  height: 3.0
  frames: {map: {x: 2.0, y: 1.0, yaw_deg: 90}, world: {x: -1.0, roll_deg: -90}}
timeout_s: 1.0  # so that a busy machine stops nothing
rules: {capture_distance: 1.0}  # and robots may keep the distance that this timeout needs
robots:
  - {name: tom, team: pursuer, profile: turtlebot3_burger, start: {x: -1.3, y: 0}, pose_source: mocap,
     policy: lead}
  - {name: butch, team: pursuer, profile: create3, start: {x: 1.3, y: 0, yaw_deg: 180}, pose_source: amcl,
     policy: lead}
  - {name: jerry, team: evader, profile: virtual, start: {x: 0, y: 0}, policy: manual}
"""
STOCK = """
arena: {width: 20.0, height: 20.0}
timeout_s: 1.0
rules: {time_limit_s: 600, capture_distance: 1.5}
robots:  # with its joystick node, and as on Humble
  - {name: tom, team: pursuer, profile: turtlebot4, start: {x: -8, y: 0}, policy: pure, pose_source: mocap}
  - {name: jerry, team: evader, profile: diff_drive_controller, cmd_vel_type: Twist, start: {x: 8, y: 0},
     radius: 0.2, wheel_separation: 0.3, top_speed: 0.5, top_turn: 2, policy: manual}
"""


@pytest.fixture
def fleet(domain, tmp_path):
    """Written as `lab.yaml`, with a ROS domain that nothing holds."""
    (tmp_path / "lab.yaml").write_text(MIXED)
    with spare_domain():
        yield tmp_path / "lab.yaml"


@pytest.mark.gazebo
def test_a_mixed_fleet_waits_for_pe_start_and_plays_to_a_capture(fleet, start_pe, fetch_types):
    flaws = "--delay", 0.1, "--loss", 0.1, "--noise", 0.01
    rehearsal = start_pe("deploy", fleet, "--rehearse", "--episodes", 1, *flaws, "--json")
    rehearsal.wait_for("Ready.")
    assert not fetch_types(rehearsal.descendants())
    (own,) = re.findall(r"in ROS domain (\d+)", rehearsal.output)
    findings = start_pe("doctor", fleet, "--robot", "butch", "--json", ROS_DOMAIN_ID=own)
    report = findings.result()
    assert report["failures"] == 0
    passed = "\n".join(each["text"] for each in report["findings"] if each["verdict"] == "ok")
    assert "/butch/cmd_vel takes Twist," in passed
    assert re.search(
        r"in the frame map, puts it at x = 1\.[1-4]\d m, y = -?0\.[01]\d m, facing -?1[78]\d", passed
    )
    assert "its watchdog is disarmed" in passed
    assert "Armed" not in rehearsal.output

    assert start_pe("start", "--wait", 60, ROS_DOMAIN_ID=own).finish() == 0
    result = rehearsal.result()
    assert (result["success_rate"], result["contacts"], result["early_stops"]) == (1, 0, 0)
    assert not rehearsal.survivors()


def test_auto_start_waits_for_a_person_after_a_persons_stop(fleet, start_pe):
    fleet.write_text(STOCK)
    rehearsal = start_pe(
        "deploy", fleet, "--rehearse", "--sim=builtin", "--auto-start", "--episodes=2", "--json"
    )
    rehearsal.wait_for("Armed")
    (own,) = re.findall(r"in ROS domain (\d+)", rehearsal.output)
    assert start_pe("stop", ROS_DOMAIN_ID=own).finish() == 0
    rehearsal.wait_for("Ready.")
    assert "episode 2" not in rehearsal.output
    assert start_pe("start", "--wait", 60, ROS_DOMAIN_ID=own).finish() == 0
    mailbox.press(mailbox.REFEREE, b"the space bar", int(own))
    result = rehearsal.result()
    assert [result[key] for key in ("early_stops", "failures", "success_rate", "ci95")] == [2, 0, None, None]


def test_under_a_discovery_server_the_doctor_sees_the_whole_graph(fleet, start, start_module, start_pe):
    fleet.write_text(STOCK)
    port = 11811 + int(os.environ["ROS_DOMAIN_ID"])
    profile = Path(os.environ[variable := next(iter(middleware.profile("network")))]).read_text()
    unicast = f"<locator><udpv4><address>127.0.0.1</address><port>{port}</port></udpv4></locator>"
    server = f"""<builtin><discovery_config><discoveryProtocol>SERVER</discoveryProtocol></discovery_config>
        <metatrafficUnicastLocatorList>{unicast}</metatrafficUnicastLocatorList></builtin>
        <prefix>44.53.00.5f.45.50.52.4f.53.49.4d.41</prefix>"""
    for name, builtin in (("server", server), ("client", "")):
        fleet.with_name(f"{name}.xml").write_text(re.sub(r"(?s)<builtin>.*</builtin>", builtin, profile))
    client = {
        variable: "client.xml",
        "ROS_DISCOVERY_SERVER": f"127.0.0.1:{port}",
        "ROS_SUPER_CLIENT": "False",
    }
    teleop = (
        "import rclpy, time, geometry_msgs.msg as m; rclpy.init(); node = rclpy.create_node('teleop');"
        " node.create_publisher(m.TwistStamped, '/tom/cmd_vel', 1); print('up', flush=True); time.sleep(200)"
    )
    start(sys.executable, "-c", teleop, **{variable: "server.xml"}).wait_for("up")
    start_module("pe_env_node.mock_hardware", fleet, "tom", "jerry", **client)
    doctor = start_pe("doctor", fleet, "--json", **client)
    assert doctor.finish() == 1
    failures = [each["text"] for each in json.loads(doctor.stdout)["findings"] if each["verdict"] == "FAIL"]
    assert [text.partition(",")[0] for text in failures] == ["the node teleop also publishes /tom/cmd_vel"]


def test_the_doctor_names_each_mistake_with_its_remedy(fleet, start_module, start_pe, node):
    from geometry_msgs.msg import Twist

    node.create_publisher(Twist, "/butch/cmd_vel", 1)
    start_module("pe_env_node.mock_hardware", fleet, "tom", "butch")
    wrong = fleet.with_name("wrong.yaml")
    wrong.write_text(MIXED.replace("mocap,", "mocap, cmd_vel_type: Twist,").replace("map:", "chart:"))
    doctor = start_pe("doctor", wrong)
    assert doctor.finish() == 1
    assert re.search(r"FAIL .*/tom/cmd_vel for TwistStamped, not Twist.*wrong.yaml, line 9", doctor.output)
    assert re.search(r"FAIL .*test also publishes /butch/cmd_vel.*allowed_publishers", doctor.output)
    assert re.search(r"FAIL .*/butch/amcl_pose .*the frame 'map'.*arena.frames", doctor.output)
    assert "pe deploy wrong.yaml --robot tom" in doctor.output


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--auto-start"], "only for --rehearse"),
        (["--robot", "tim"], "Did you mean 'tom'"),
        (["--robot", "butch"], "line 11: the nodes of butch run beside the referee"),
    ],
)
def test_a_bad_option_is_refused_before_anything_starts(fleet, start_pe, words, cause):
    refused = start_pe("deploy", fleet, *words)
    assert refused.finish() == 1
    assert cause in refused.output


def test_a_deployment_refuses_a_domain_that_a_simulation_holds(domain, fleet, start_pe):
    refused = start_pe("deploy", fleet, ROS_DOMAIN_ID=str(domain))
    assert refused.finish() == 1
    assert f"holds ROS domain {domain}" in refused.output


@pytest.mark.gazebo
def test_the_guide_leads_from_a_fleet_file_to_a_rehearsal_and_onnx(fleet, start_pe):
    guide = (ROOT / "docs/deployment.md").read_text()
    for text in re.findall(r"```yaml\n(.*?)```", guide, re.DOTALL):
        text = text.replace("maps/lab.yaml", str(ROOT / "examples/room.yaml"))  # noqa: PLW2901
        fleet.with_name(text.split()[1]).write_text(f"{text}rules: {{time_limit_s: 2}}\n")
    lines = re.findall(r"^pe ((?:list|train|eval|export|deploy floor.yaml) [^#\n]*)", guide, re.MULTILINE)
    assert len(lines) == 5
    for line in lines:
        program = start_pe(
            *line.replace("--steps 100000", "--seconds 1").replace("episodes 3", "episodes 1").split()
        )
        assert program.finish() == 0, program.output
    assert fleet.with_name("runs").joinpath("floor.onnx").exists()


def test_a_robots_nodes_need_only_the_light_install(fleet, start):
    heavy = "torch numba gz scipy matplotlib jinja2 mcap rosbags onnx onnxruntime gymnasium pettingzoo tqdm"
    hide = f"import sys\nsys.modules.update(dict.fromkeys({heavy.split()}))\n"
    fleet.with_name("sitecustomize.py").write_text(hide)
    path = os.pathsep.join(filter(None, [str(fleet.parent), os.environ.get("PYTHONPATH")]))
    robot = start(sys.executable, "-m", "pe_bringup", "deploy", fleet, "--robot", "tom", PYTHONPATH=path)
    robot.wait_until(
        lambda: robot.process.poll() or sum(bool(p.net_connections()) for p in robot.survivors()) == 4
    )
    robot.process.terminate()
    assert robot.finish() == 128 + signal.SIGTERM
