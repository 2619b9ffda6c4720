"""Feeds one robot's odometry and poses to its localiser."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Empty

from pe_core.errors import PeError
from pe_deploy.localisation.localiser import Localiser
from pe_deploy.spec import Robot
from pe_env_node.hardware.link import Link
from pe_ros import wiring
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
    if robot.pose_source != "odometry":
        listen(node, wiring.pose(robot), link, localiser.hear_fix, complain)
    if robot.pose_source == "amcl":  # which publishes nothing while the robot stands still
        client = node.create_client(Empty, wiring.amcl_update_service(robot))

        def ask() -> None:
            if not localiser.has_fix and client.service_is_ready():
                client.call_async(Empty.Request())

        node.create_timer(_ASK_AMCL_S, ask)
