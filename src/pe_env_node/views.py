"""The true state, for people and tools: the clock, odometry and markers. Each is built only if subscribed."""

import math

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Vector3
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from pe_core.game import Game
from pe_core.games.palette import SOLID, Colour, body_colours
from pe_core.state import Bodies, Body
from pe_ros import convert, topics

_BODY_HEIGHT = 0.1
_LINE_WIDTH = 0.02


class Views:
    """Publishes the state at one stamp."""

    def __init__(self, node: Node, game: Game, *, simulated: bool = True) -> None:
        """Real robots have a clock and odometry of their own."""
        names = game.robot_names if simulated else []
        self._clock = topics.CLOCK.publisher(node) if simulated else None
        self._odometry = [(topics.odom(name).publisher(node), _odometry(name)) for name in names]
        self._markers = topics.MARKERS.publisher(node)
        self._by_body = _body_markers(game)
        self._scene = MarkerArray(
            markers=[_walls(game), *(marker for own in self._by_body for marker in own)]
        )

    def publish(self, stamp_ns: int, bodies: Bodies) -> None:
        stamp = convert.to_time(stamp_ns)
        if self._clock and self._clock.get_subscription_count():
            self._clock.publish(Clock(clock=stamp))
        for (publisher, message), body in zip(self._odometry, bodies, strict=False):
            if publisher.get_subscription_count():
                _fill_odometry(message, stamp, body)
                publisher.publish(message)
        if self._markers.get_subscription_count():
            for markers, body in zip(self._by_body, bodies, strict=True):
                for marker in markers:
                    marker.header.stamp = stamp
                    _fill_pose(marker.pose, body)
            self._markers.publish(self._scene)


def _odometry(robot: str) -> Odometry:
    message = Odometry(child_frame_id=f"{robot}/base_link")
    message.header.frame_id = topics.FRAME
    return message


def _fill_odometry(message: Odometry, stamp: Time, body: Body) -> None:
    """Odometry's twist is in the robot's own frame."""
    message.header.stamp = stamp
    _fill_pose(message.pose.pose, body)
    cos, sin, twist = math.cos(body.yaw), math.sin(body.yaw), message.twist.twist
    twist.linear.x, twist.linear.y = cos * body.vx + sin * body.vy, cos * body.vy - sin * body.vx
    twist.angular.z = float(body.turn)


def _fill_pose(pose: Pose, body: Body) -> None:
    pose.position.x, pose.position.y = float(body.x), float(body.y)
    convert.set_yaw(pose.orientation, body.yaw)


def _body_markers(game: Game) -> list[list[Marker]]:
    """A disc for each body, and an arrow on each robot."""
    markers = []
    for index, (name, body, colour) in enumerate(
        zip(game.body_names, game.bodies(), body_colours(game), strict=True)
    ):
        own = [_marker(name, Marker.CYLINDER, colour, (2 * body.radius, 2 * body.radius, _BODY_HEIGHT))]
        own[0].pose.position.z = _BODY_HEIGHT / 2
        if index < game.robots:
            own.append(_marker(name, Marker.ARROW, (1.0, 1.0, 1.0), (body.radius, _LINE_WIDTH, _LINE_WIDTH)))
            own[1].pose.position.z = _BODY_HEIGHT
        markers.append(own)
    return markers


def _walls(game: Game) -> Marker:
    marker = _marker("walls", Marker.LINE_STRIP, SOLID, (_LINE_WIDTH, 0.0, 0.0))
    corners = ((-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1))
    marker.points = [Point(x=x * game.width / 2, y=y * game.height / 2) for x, y in corners]
    return marker


def _marker(name: str, shape: int, colour: Colour, size: tuple[float, float, float]) -> Marker:
    (r, g, b), (x, y, z) = colour, size
    marker = Marker(
        ns=name, id=shape, type=shape, color=ColorRGBA(r=r, g=g, b=b, a=1.0), scale=Vector3(x=x, y=y, z=z)
    )
    marker.header.frame_id = topics.FRAME
    return marker
