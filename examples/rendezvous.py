"""A game of one's own: robots that start apart must meet.

From this folder:

    pe eval rendezvous:Rendezvous --policy centre
    pe train rendezvous:Rendezvous --steps 60000 --out runs/rendezvous
    pe run rendezvous:Rendezvous --sim builtin --policy runs/rendezvous

The batched simulator compiles `start`, `observe`, `script`, `move` and `judge` with Numba, and the ROS
nodes call them as they are. So they use only numbers, tuples and loops, and allocate nothing.
"""

from typing import ClassVar

from pydantic import Field

from pe_core.dice import uniform
from pe_core.game import Game, Layout
from pe_core.geometry import hold_in_walls, length, unit
from pe_core.state import RUNNING, SUCCESS, Array, Bodies, Body, Drives, Episode, Mind, Pair


class Rendezvous(Game):
    """Robots that start apart must meet."""

    rules: ClassVar[str] = "rendezvous"
    scripts: ClassVar[dict[str, tuple[str, ...]]] = {"robot": ("centre",)}
    reward_terms: ClassVar[tuple[str, ...]] = ("spread",)

    count: int = Field(3, ge=2, le=16, description="How many robots play.")
    speed: float = Field(0.5, gt=0, description="Their top speed on each axis (m/s).")
    near: float = Field(0.2, gt=0, description="They have met when all are this near their centre (m).")

    def team_sizes(self) -> dict[str, int]:
        """One team, so there is no opponent."""
        return {"robot": self.count}

    def bodies(self) -> list[Body]:
        """Robots alone. Obstacles would follow them."""
        return [Body(radius=0.05, top_speed=self.speed) for _ in range(self.count)]

    def layout(self, team: str) -> Layout:  # noqa: ARG002
        """What `observe` writes."""
        return Layout(vectors=("centre",))

    def action_meaning(self, team: str) -> list[str]:  # noqa: ARG002
        """A policy fits only a game in which its actions mean the same."""
        return [f"{axis} velocity up to {self.speed:g} m/s" for axis in "xy"]

    def to_centre(self, view: Bodies, me: int) -> Pair:
        """From one robot to the mean of all."""
        x = y = 0.0
        for other in range(self.count):
            x, y = x + view[other].x - view[me].x, y + view[other].y - view[me].y
        return x / self.count, y / self.count

    def start(self, episode: Episode, bodies: Bodies, drives: Drives) -> None:  # noqa: ARG002
        """Draws come from the episode's dice, so a seed gives the same starts in every world."""
        for me in range(self.count):
            bodies[me].x = self.width * uniform(episode.dice, -0.45, 0.45)
            bodies[me].y = self.height * uniform(episode.dice, -0.45, 0.45)

    def observe(self, view: Bodies, me: int, out: Array) -> None:
        """See `layout`."""
        out[0], out[1] = self.to_centre(view, me)

    def script(self, player: int, view: Bodies, me: int, mind: Mind) -> Pair:  # noqa: ARG002
        """The baseline heads for the centre."""
        x, y = self.to_centre(view, me)
        return unit(x, y)

    def move(self, bodies: Bodies, drives: Drives) -> None:
        """The built-in physics. A command is the action, unless `command` is overridden."""
        for me in range(self.count):
            body = bodies[me]
            body.vx, body.vy = self.speed * drives[me].command_0, self.speed * drives[me].command_1
            body.x += body.vx * self.tick_s
            body.y += body.vy * self.tick_s
            hold_in_walls(body, self.width, self.height)

    def judge(self, episode: Episode, bodies: Bodies, drives: Drives, terms: Array) -> int:  # noqa: ARG002
        """Each tick costs a robot its distance from the centre."""
        farthest = 0.0
        for me in range(self.count):
            x, y = self.to_centre(bodies, me)
            terms[me, 0] -= length(x, y)
            farthest = max(farthest, length(x, y))
        return SUCCESS if farthest <= self.near else RUNNING
