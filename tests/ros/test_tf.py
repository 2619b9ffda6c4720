"""TF and the robots' descriptions, against the real `tf2_msgs`."""

import math
import os
import re
import sys
from types import SimpleNamespace
from xml.etree.ElementTree import fromstring

import interfaces
import pytest

from pe_core import PeError, load_game
from pe_deploy.localisation.tf_buffer import LINK_TIMEOUT_S, TfBuffer
from pe_env_node.gazebo.urdf import urdf_of
from pe_ros import convert, topics
from pe_ros.node import open_node, spin_until

FLEET = """
arena: {width: 4.0, height: 3.0, frames: {map: {x: 2.0, y: 1.0, yaw_deg: 90}}}
timeout_s: 1.0  # so that a busy machine stops nothing
rules: {capture_distance: 1.0}
robots:
  - {name: tom, team: pursuer, profile: turtlebot3_burger, start: {x: -1.5, y: 0}, pose_source: tf,
     policy: pure}
  - {name: jerry, team: evader, profile: turtlebot3_burger, start: {x: 0.2, y: 0.5}, policy: manual}
"""


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("interfaces")
    if not topics.has_tf():
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("AMENT_PREFIX_PATH", sys.prefix)
            definition = "geometry_msgs/TransformStamped[] transforms\n"
            interfaces.build(folder, "tf2_msgs", {"TFMessage": definition}, ["geometry_msgs"])
    return folder


@pytest.fixture
def watch(built, monkeypatch):
    """Gives this process and its programs `tf2_msgs`. `watch(node)` keeps the latest link to each frame."""
    monkeypatch.syspath_prepend(built)
    monkeypatch.setenv("PYTHONPATH", str(built), os.pathsep)

    def watch(node):
        links = {}
        for topic in (topics.tf_static(), topics.tf()):
            topic.subscribe(
                node, lambda m: links.update({link.child_frame_id: link for link in m.transforms})
            )
        return links

    return watch


def place(links, frame, root="map"):
    """Where a frame is in the root, as x + iy. It raises if the two are not connected."""
    at = 0j
    while frame != root:
        shift, yaw = links[frame].transform.translation, convert.yaw_of(links[frame].transform.rotation)
        at = complex(shift.x, shift.y) + at * complex(math.cos(yaw), math.sin(yaw))
        frame = links[frame].header.frame_id
    return at


def test_a_simulations_tree_is_whole_and_holds_each_descriptions_links(
    watch, node, start_module, spin, listen
):
    odometry, described = listen(topics.odom("evader_0")), listen(topics.robot_description("evader_0"))
    links, base = watch(node), "evader_0/base_link"
    start_module("pe_env_node", "pursuit", "--sim=builtin", "--episodes=99", "--rate=1")
    for robot in load_game("pursuit").robot_names:
        start_module("pe_policy_node", "pursuit", robot)
    spin(lambda: described and {"arena", base} < links.keys() and len(odometry) > 3)
    spin(lambda: links[base].header.stamp == odometry[-1].header.stamp)
    true = odometry[-1].pose.pose.position
    assert len({place(links, frame) for frame in links}) == 1 + 4 * 4
    assert place(links, base) == pytest.approx(complex(true.x, true.y))
    assert links[base].header.frame_id == "evader_0/odom"
    assert {link.get("name") for link in fromstring(described[0].data).iter("link")} < links.keys()
    left, right = (place(links, f"evader_0/{side}_wheel") for side in ("left", "right"))
    assert abs(left - right) == pytest.approx(0.16)


def test_a_rehearsal_plays_on_tf_and_leaves_a_robots_own_tree_alone(watch, start_pe, monkeypatch, tmp_path):
    (tmp_path / "lab.yaml").write_text(FLEET)
    rehearsal = start_pe("deploy", "lab.yaml", "--rehearse", "--sim=builtin", "--episodes=1", "--json")
    rehearsal.wait_for("Ready.")
    monkeypatch.setenv("ROS_DOMAIN_ID", re.search(r"in ROS domain (\d+),", rehearsal.output)[1])
    with open_node("client", "/") as node:
        links = watch(node)
        wanted = {
            "arena",
            "tom/odom",
            "tom/footprint",
            "tom/base_link",
            "pe/tom/base_link",
            "jerry/base_link",
        }
        assert spin_until(node, lambda: wanted < links.keys(), 100)
    assert len({place(links, frame) for frame in links}) > 6
    assert links["tom/odom"].header.frame_id == "map"
    for frame in ("tom/base_link", "pe/tom/base_link"):
        assert place(links, frame) == pytest.approx(2 - 0.5j, abs=0.2)
    start_pe("doctor", "lab.yaml", "--robot=tom").wait_for("/tf, in the frame map, puts it at x = -1.")
    assert start_pe("start").finish() == 0
    result = rehearsal.result()
    assert (result["success_rate"], result["contacts"], result["early_stops"]) == (1.0, 0, 0)


def link(parent, child, stamp_s, x=0.0, yaw=0.0):
    made = convert.transform(parent, child, (x, 0, 0), (math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)))
    made.header.stamp.sec = stamp_s
    return SimpleNamespace(transforms=[made])


def test_a_pose_needs_every_link_fresh_up_to_a_known_frame():
    buffer = TfBuffer(["/map"])

    def pose(message, now_s=0.0):
        return buffer.pose("base_link", buffer.hear(message, now_s), now_s)

    buffer.hear_static(link("foot", "base_link", 0, x=0.1))
    assert pose(link("odom", "foot", 1, x=1.0)) is None
    assert pose(link("map", "/odom", 50, x=3.0, yaw=math.pi / 2)) is None
    found = pose(link("odom", "foot", 2, x=2.0))
    assert (found.pose.position.x, found.pose.position.y) == pytest.approx((3.0, 2.1))
    assert (found.header.frame_id, found.header.stamp.sec) == ("map", 2)
    assert pose(link("odom", "foot", 2, x=2.0)) is None
    pose(link("map", "odom", 50), LINK_TIMEOUT_S)  # a localiser that repeats its stamp has stopped
    assert pose(link("odom", "foot", 3), LINK_TIMEOUT_S + 0.1) is None
    pose(link("map", "odom", 51, x=math.nan))
    with pytest.raises(PeError):
        pose(link("odom", "foot", 4))
    pose(link("foot", "odom", 52))
    assert pose(link("odom", "foot", 5)) is None


@pytest.mark.parametrize(("name", "links"), [("tag", 1), ("chase", 7), ("shadow", 5), ("formation", 3)])
def test_every_kind_of_robot_has_a_description_that_is_one_tree(name, links):
    urdf = urdf_of(load_game(name), 0, "r")
    names = {each.get("name") for each in urdf.iter("link")}
    assert len(names) == links
    assert names - {each.get("link") for each in urdf.iter("child")} == {"r/base_link"}
    assert urdf.find("link/visual/geometry/*") is not None
