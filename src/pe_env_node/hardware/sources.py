"""Feeds one robot's odometry and poses to its localiser."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Empty

from pe_core.errors import PeError
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.localiser import Localiser
from pe_deploy.localisation.tf_buffer import TfBuffer
from pe_deploy.spec import Robot
from pe_env_node.hardware.link import Link
from pe_ros import topics, wiring
from pe_ros.topics import Topic

_ASK_AMCL_S = 1.0

Take = Callable[[Any, float], None]
Complain = Callable[[str, float], None]


def listen(node: Node, topic: Topic, link: Link, take: Take, complain: Complain) -> None:
    """Give `take` each message with its time of arrival, and `complain` what it refuses."""

    def deliver(message: Any, now_s: float) -> None:
        try:
            take(message, now_s)
        except PeError as error:
            complain(f"bad message on {topic.name}: {error}", now_s)

    topic.subscribe(node, lambda message: link.carry(partial(deliver, message), reliable=topic.reliable))


def follow(node: Node, robot: Robot, localiser: Localiser, link: Link, complain: Complain) -> None:
    listen(node, wiring.odom(robot), link, localiser.hear_odometry, complain)
    if robot.pose_source not in ("odometry", "tf"):
        listen(node, wiring.pose(robot), link, localiser.hear_fix, complain)
    if robot.pose_source == "amcl":  # which publishes nothing while the robot stands still
        client = node.create_client(Empty, wiring.amcl_update_service(robot))

        def ask() -> None:
            if not localiser.has_fix and client.service_is_ready():
                client.call_async(Empty.Request())

        node.create_timer(_ASK_AMCL_S, ask)


def follow_tf(
    node: Node, fleet: Fleet, localisers: Sequence[Localiser], link: Link, complain: Callable[..., None]
) -> None:
    """Robots that share a TF topic share its subscription. `complain` takes a robot's name first."""
    followed = [each for each in zip(fleet.robots, localisers, strict=True) if each[0].pose_source == "tf"]

    def take(name: str, buffer: TfBuffer, message: Any, now_s: float) -> None:
        news = buffer.hear(message, now_s)
        for robot, localiser in followed:
            if robot.topic("pose") != name:
                continue
            try:
                if pose := buffer.pose(robot.tracked_frame, news, now_s):
                    localiser.hear_fix(pose, now_s)
            except PeError as error:
                complain(robot.name, f"bad message on {name}: {error}", now_s)

    for topic in {wiring.pose(robot) for robot, _ in followed}:
        buffer = TfBuffer(fleet.arena.frames)
        topics.tf_static(topic.name).subscribe(node, buffer.hear_static)
        listen(node, topic, link, partial(take, topic.name, buffer), partial(complain, "TF"))
