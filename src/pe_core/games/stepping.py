"""Games in which a robot makes one short step a tick. A command is the step's mean velocity."""

from typing import ClassVar

from pe_core.game import Arena, Game
from pe_core.geometry import closest_approach, limit_length
from pe_core.state import Bodies, Body, Drives, Pair


class Stepping(Game):
    """The built-in world makes each step exactly. In Gazebo the robot travels to its end as a waypoint."""

    arena: ClassVar[Arena] = Arena(walled=False)

    def limit(self, body: Body, first: float, second: float) -> Pair:
        """No step is longer than the game's."""
        return limit_length(first, second, body.top_speed)

    def passing(self, bodies: Bodies, drives: Drives, me: int, other: int) -> float:
        """The least distance between two robots' centres during the last step."""
        x0, y0 = drives[me].from_x - drives[other].from_x, drives[me].from_y - drives[other].from_y
        return closest_approach(x0, y0, bodies[me].x - bodies[other].x, bodies[me].y - bodies[other].y)

    def move(self, bodies: Bodies, drives: Drives) -> None:
        """Make every robot's step."""
        for me in range(self.robots):
            body = bodies[me]
            body.vx, body.vy = drives[me].command_0, drives[me].command_1
            body.x += body.vx * self.tick_s
            body.y += body.vy * self.tick_s
