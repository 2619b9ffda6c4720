"""The true state, for people and tools: the clock, odometry and markers. Each is built only if subscribed."""

import math
import time
from collections.abc import Iterable

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from visualization_msgs.msg import Marker, MarkerArray

from pe_core.game import Game
from pe_core.games.palette import SOLID, body_colours
from pe_core.maps.floor import Floor
from pe_core.maps.outline import outlines
from pe_core.planar import Planar
from pe_core.sensing.sight import sight_outline
from pe_core.state import Array, Bodies, Body
from pe_ros import convert, topics
from pe_ros.markers import marker, points

_BODY_HEIGHT = 0.1
_ROBOT_HEIGHT = 0.01  # so that its description shows above it
_LINE_WIDTH = 0.02
_TRAIL_POINTS = 80
_WALLS_PERIOD_S = 1.0
_CORNERS = ((-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1))


class Views:
    """Publishes the state at one stamp."""

    def __init__(self, node: Node, game: Game, *, simulated: bool = True, drifting: bool = False) -> None:
        """Real robots have their own clock and odometry. Beside `drifting` odometry goes the ground truth."""
        names, truth = game.robot_names if simulated else [], topics.ground_truth if drifting else topics.odom
        self._clock = topics.CLOCK.publisher(node) if simulated else None
        self._odometry = [
            (truth(name).publisher(node), convert.odometry(topics.FRAME, f"{name}/base_link"))
            for name in names
        ]
        self._markers = topics.MARKERS.publisher(node)
        self._by_body = _body_markers(game)
        self._sights = [
            (robot, reach, marker(f"{name}/sight", Marker.LINE_STRIP, colour, (_LINE_WIDTH, 0.0, 0.0), 0.4))
            for robot, (name, colour) in enumerate(zip(game.robot_names, body_colours(game), strict=False))
            if (reach := game.sight_range(robot))
        ]
        self._trails = [
            marker(name, Marker.LINE_STRIP, colour, (_LINE_WIDTH / 2, 0.0, 0.0))
            for name, colour in zip(game.robot_names, body_colours(game), strict=False)
        ]
        self._scene = [*(each for own in self._by_body for each in own), *(rim for *_, rim in self._sights)]
        self._floor, self._walls_due_s = game.floor(0), 0.0
        self._walls: Marker | None = None
        if not self._floor:
            self._scene.append(_walls([np.array(_CORNERS) * (game.width / 2, game.height / 2)]))

    def draw(self, floor: Floor) -> None:
        """Show this map from now on."""
        self._floor, self._walls, self._walls_due_s = floor, None, 0.0

    def forget_trails(self) -> None:
        for trail in self._trails:
            trail.points = []

    def publish(self, stamp_ns: int, bodies: Bodies) -> None:
        stamp = convert.to_time(stamp_ns)
        if self._clock and self._clock.get_subscription_count():
            self._clock.publish(Clock(clock=stamp))
        for (publisher, message), body in zip(self._odometry, bodies, strict=False):
            if publisher.get_subscription_count():
                _fill_odometry(message, stamp, body)
                publisher.publish(message)
        if self._markers.get_subscription_count():
            for own, body in zip(self._by_body, bodies, strict=True):
                for each in own:
                    each.header.stamp = stamp
                    convert.fill_pose(each.pose, Planar.of(body))
            for trail, body in zip(self._trails, bodies, strict=False):
                _extend(trail, body)
            self._markers.publish(MarkerArray(markers=self._scene + self._trails + self._on_floor(bodies)))

    def _on_floor(self, bodies: Bodies) -> list[Marker]:
        """Fill in what each robot sees. Returns the map's walls now and then, as they have many points."""
        if not self._floor:
            return []
        for robot, reach, rim in self._sights:
            ends = points(sight_outline(self._floor, bodies[robot].x, bodies[robot].y, reach))
            rim.points = [*ends, ends[0]]
        if time.monotonic() < self._walls_due_s:
            return []
        self._walls = self._walls or _walls(outlines(self._floor))
        self._walls_due_s = time.monotonic() + _WALLS_PERIOD_S
        return [self._walls]


def _fill_odometry(message: Odometry, stamp: Time, body: Body) -> None:
    """Odometry's twist is in the robot's own frame."""
    message.header.stamp = stamp
    convert.fill_pose(message.pose.pose, Planar.of(body))
    cos, sin, twist = math.cos(body.yaw), math.sin(body.yaw), message.twist.twist
    twist.linear.x, twist.linear.y = cos * body.vx + sin * body.vy, cos * body.vy - sin * body.vx
    twist.angular.z = float(body.turn)


def _body_markers(game: Game) -> list[list[Marker]]:
    """A disc for each body, and an arrow on each robot."""
    drawn = []
    for index, (name, body, colour) in enumerate(
        zip(game.body_names, game.bodies(), body_colours(game), strict=True)
    ):
        height = _ROBOT_HEIGHT if index < game.robots else _BODY_HEIGHT
        own = [marker(name, Marker.CYLINDER, colour, (2 * body.radius, 2 * body.radius, height))]
        own[0].pose.position.z = height / 2
        if index < game.robots:
            own.append(marker(name, Marker.ARROW, (1.0, 1.0, 1.0), (body.radius, _LINE_WIDTH, _LINE_WIDTH)))
            own[1].pose.position.z = height
        drawn.append(own)
    return drawn


def _walls(loops: Iterable[Array]) -> Marker:
    walls = marker("walls", Marker.LINE_LIST, SOLID, (_LINE_WIDTH, 0.0, 0.0))
    walls.points = points(np.concatenate([loop.repeat(2, axis=0)[1:-1] for loop in loops]))
    return walls


def _extend(trail: Marker, body: Body) -> None:
    here = Point(x=float(body.x), y=float(body.y))
    if (
        not trail.points
        or math.hypot(trail.points[-1].x - here.x, trail.points[-1].y - here.y) > body.radius / 2
    ):
        trail.points = [*(trail.points or [here])[-_TRAIL_POINTS:], here]
