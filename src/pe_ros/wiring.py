"""A real robot's topics, and what the ROS graph says is wrong with them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from sensor_msgs.msg import BatteryState, LaserScan

from pe_deploy.fleet import Fleet
from pe_deploy.hosts import check_last_zero
from pe_deploy.spec import Robot
from pe_ros import topics
from pe_ros.topics import Topic

WATCHDOG, GUARD = "watchdog", "guard"
"""The only nodes that publish a robot's `cmd_vel`."""
PERCEPTION = "perception"


def cmd_vel(robot: Robot) -> Topic:
    return Topic(robot.topic("cmd_vel"), Twist if robot.command_type == "Twist" else TwistStamped, depth=1)


def cmd_vel_raw(robot: Robot) -> Topic:
    """A person sends what the base would take, so that the robot's usual teleoperation works."""
    topic = topics.cmd_vel_raw(robot.name)
    return replace(topic, type=cmd_vel(robot).type) if robot.manual else topic


def odom(robot: Robot) -> Topic:
    return Topic(robot.topic("odom"), Odometry).latest


def scan(robot: Robot) -> Topic:
    return Topic(robot.topic("scan"), LaserScan).latest


def battery(robot: Robot) -> Topic:
    return Topic(robot.topic("battery"), BatteryState).latest


def pose(robot: Robot) -> Topic:
    """AMCL's poses are too few to lose one, and TF has those of other frames in between."""
    if robot.pose_source == "tf":
        return replace(topics.tf(robot.topic("pose")), reliable=False)
    if robot.pose_source in ("amcl", "lidar"):
        return Topic(robot.topic("pose"), PoseWithCovarianceStamped, reliable=robot.pose_source == "amcl")
    return Topic(robot.topic("pose"), PoseStamped).latest


def amcl_update_service(robot: Robot) -> str:
    """Makes Nav2's AMCL publish a pose though the robot has not moved."""
    return f"{robot.topic('pose').rpartition('/')[0]}/request_nomotion_update"


def check_wiring(node: Node, fleet: Fleet, robot: Robot) -> list[str]:
    """Each problem with a robot's topics, with its remedy."""
    problems = [*_check_base(node, fleet, robot), *_check_source(node, fleet, robot, "odom", odom(robot))]
    if robot.pose_source in ("mocap", "amcl"):  # TF may have any number of publishers
        problems += _check_source(node, fleet, robot, "pose", pose(robot))
    if robot.perceives and node.count_publishers(robot.topic("scan")):
        problems += _check_source(node, fleet, robot, "scan", scan(robot))
    problems += [*_check_commanders(node, fleet, robot), *_check_drivers(node, fleet, robot)]
    return [*problems, *_check_referee(node, robot)]


def publisher_counter(node: Node, robot: Robot) -> Callable[[], list[int]]:
    """For each topic that can move or mislead a robot. Unlike `check_wiring`, a count fits within a beat."""
    own = [*map(robot.topic, ("cmd_vel", "odom", "pose", "scan")), topics.cmd_vel_raw(robot.name).name]
    names = sorted({*own, *_from_referee(robot)})
    return lambda: [*map(node.handle.get_count_publishers, names)]  # the node would check each name again


def _check_base(node: Node, fleet: Fleet, robot: Robot) -> Iterator[str]:
    topic = cmd_vel(robot)
    listeners = [
        end
        for end in node.get_subscriptions_info_by_topic(topic.name)
        if end.node_namespace != "/pe" and not _is_own(end, robot, WATCHDOG)
    ]
    if not listeners and robot.base.unstamped_suffix and node.count_subscribers(f"{topic.name}_unstamped"):
        yield (
            f"its base listens on {topic.name}_unstamped, as on Humble. Give it `cmd_vel_type: Twist`"
            f" ({fleet.place(robot, 'cmd_vel_type')})"
        )
    elif not listeners:
        yield (
            f"nothing listens on {topic.name}. Start the base's driver in this ROS domain and namespace, or"
            f" set topics.cmd_vel ({fleet.place(robot, 'topics', 'cmd_vel')})"
        )
    for end in listeners:
        if (found := _type_of(end)) != robot.command_type:
            yield (
                f"{end.node_name} listens on {topic.name} for {found}, not {robot.command_type}. Set"
                f" cmd_vel_type to what the base takes ({fleet.place(robot, 'cmd_vel_type')})"
            )
        elif end.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL:
            yield f"{end.node_name} asks for transient-local QoS on {topic.name}. Make it volatile"


def _check_source(node: Node, fleet: Fleet, robot: Robot, kind: str, topic: Topic) -> Iterator[str]:
    ends, place = node.get_publishers_info_by_topic(topic.name), fleet.place(robot, "topics", kind)
    if not ends:
        yield f"nothing publishes {topic.name}. Start it in this ROS domain, or set topics.{kind} ({place})"
    elif len(ends) > 1:
        yield f"{len(ends)} nodes publish {topic.name}. End any bag, and give each robot its own namespace"
    elif (found := _type_of(ends[0])) != topic.type.__name__:
        keys = "topics.pose or pose_source" if kind == "pose" else f"topics.{kind}"
        yield f"{topic.name} carries {found}, not {topic.type.__name__}. Correct {keys} ({place})"
    elif topic.reliable and ends[0].qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT:
        yield f"{topic.name} has best-effort QoS. Make its publisher reliable"


def _check_commanders(node: Node, fleet: Fleet, robot: Robot) -> Iterator[str]:
    topic, own = robot.topic("cmd_vel"), {}
    for end in node.get_publishers_info_by_topic(topic):
        if _is_own(end, robot, WATCHDOG, GUARD):
            own[bytes(end.endpoint_gid)] = end.node_name
        elif end.node_name not in (*robot.allowed_publishers, *robot.base.own_publishers):
            yield (
                f"the node {end.node_name} also publishes {topic}, and could override a stop. End it, or"
                f" if it is silent unless used, add it to allowed_publishers ({fleet.place(robot)})"
            )
    drivers = [bytes(end.endpoint_gid) for end in node.get_publishers_info_by_topic(robot.topic("odom"))]
    yield from check_last_zero(fleet, robot, drivers, own)


def _check_referee(node: Node, robot: Robot) -> Iterator[str]:
    for topic in _from_referee(robot):
        for end in node.get_publishers_info_by_topic(topic):
            if (end.node_namespace, end.node_name) != ("/pe", "referee") and not _is_own(
                end, robot, PERCEPTION
            ):
                yield f"the node {end.node_name} publishes {topic}, which is pe's own. Is a bag playing?"


def _from_referee(robot: Robot) -> list[str]:
    own = [topic(robot.name) for topic in (topics.tracks, topics.referee_tracks, topics.goal)]
    own += [pose(robot)] * (robot.pose_source == "lidar")
    return [topic.name for topic in (topics.HEARTBEAT, topics.GAME, topics.POSES, *own)]


def _check_drivers(node: Node, fleet: Fleet, robot: Robot) -> Iterator[str]:
    topic = cmd_vel_raw(robot)
    for end in node.get_publishers_info_by_topic(topic.name):
        if robot.manual and (found := _type_of(end)) != robot.command_type:
            yield f"{end.node_name} publishes {found} on {topic.name}. Make it send {robot.command_type}"
        elif not robot.manual and not _is_own(end, robot, "policy"):
            yield (
                f"the node {end.node_name} publishes {topic.name}, which is its policy's. End it, or give the"
                f" robot `policy: manual` ({fleet.place(robot, 'policy')})"
            )


def _is_own(end: Any, robot: Robot, *names: str) -> bool:
    return end.node_namespace == f"/{robot.name}" and end.node_name in names


def _type_of(end: Any) -> str:
    return end.topic_type.rpartition("/")[2]
