"""The referee's side of a series: whether one may begin, the batteries, and each robot's goal."""

from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.publisher import Publisher

from pe_core.errors import PeError
from pe_core.play.wire import FRAME, NS_PER_S
from pe_core.state import Bodies
from pe_deploy import series
from pe_deploy.fleet import Fleet
from pe_deploy.perception.on_clock import no_scan
from pe_deploy.series import Battery, Series
from pe_deploy.signals import Outlook
from pe_env_node.hardware import sources
from pe_env_node.hardware.link import Link
from pe_ros import convert, topics, wiring


class Conductor:
    """`series` is the one that is under way, if any is."""

    def __init__(self, node: Node, fleet: Fleet, link: Link, seed: int, complain: Any) -> None:
        """`complain` takes a robot's name, a problem and the time."""
        self.series: Series | None = None
        self._fleet, self._link, self._seed = fleet, link, seed
        self.refusals = list(series.drifting(fleet))
        self._batteries = {robot.name: Battery(robot) for robot in fleet.robots if not robot.virtual}
        self._outlooks: dict[str, Outlook] = {}
        try:
            self._chart = None if self.refusals else series.chart_for(fleet.game)
        except PeError as error:
            self._chart, self.refusals = None, [f"The arena cannot be charted for a series. {error}"]
        robots = fleet.robots if self._chart else []
        self._goals = [topics.goal(robot.name).publisher(node) for robot in robots]
        for robot in (robot for robot in robots if not robot.virtual):
            blame = partial(complain, robot.name)
            sources.listen(node, wiring.battery(robot), link, partial(self._on_battery, robot.name), blame)
            if robot.perceives:
                sources.listen(
                    node, topics.outlook(robot.name), link, partial(self._on_outlook, robot.name), blame
                )

    def hindrances(self, now_s: float) -> list[str]:
        blind = [
            f"{robot.name}: {no_scan(self._fleet, robot.name)}"
            for robot in self._fleet.robots
            if robot.perceives and not (robot.name in self._outlooks and self._outlooks[robot.name].scans)
        ]
        return blind + self.low_batteries(now_s)

    def low_batteries(self, now_s: float) -> list[str]:
        return [
            f"{name}: its battery is low, at {battery.share:.0%}"
            for name, battery in self._batteries.items()
            if battery.is_low(now_s)
        ]

    def begin(self, episodes: int) -> Series | None:
        self.series = self._chart and Series(self._fleet, self._chart, episodes, self._seed)
        return self.series

    def guide(self, travelling: Series, bodies: Bodies, now_s: float) -> None:
        """Send each robot its next goal. Raises `PeError` once a start has stayed blocked."""
        obstacles = [complex(*point) for outlook in self._outlooks.values() for point in outlook.obstacles]
        for me, aim in travelling.guide(bodies, obstacles, now_s).items():
            goal = PoseStamped()
            goal.header.frame_id, goal.header.stamp = FRAME, convert.to_time(int(now_s * NS_PER_S))
            convert.fill_pose(goal.pose, aim)
            self._link.carry(partial(_send, self._goals[me], goal))

    def _on_battery(self, name: str, message: Any, now_s: float) -> None:
        self._batteries[name].hear(message.percentage, now_s)

    def _on_outlook(self, name: str, message: Any, _: float) -> None:
        self._outlooks[name] = Outlook.read(message.data)


def _send(publisher: Publisher, goal: PoseStamped, _: float) -> None:
    publisher.publish(goal)
