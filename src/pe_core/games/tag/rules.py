"""Point-mass tag, after Xue, Ye and Li (2023)."""

import math
from typing import ClassVar

from pydantic import Field

from pe_core.game import Layout
from pe_core.games.hunt.rules import Hunt, redefault
from pe_core.games.hunt.scripts import HEADINGS
from pe_core.geometry import FAR, clip, comes_within, limit_length
from pe_core.kernel import kernel
from pe_core.robots.point_mass import accelerate
from pe_core.spaces import Disc, Space
from pe_core.state import RUNNING, SUCCESS, Array, Bodies, Body, Drives, Episode, Mind, Pair

LOOKAHEAD_STEPS = 6


class Tag(Hunt):
    """Three slow point masses chase a fast one in a walled square."""

    rules: ClassVar[str] = "tag"
    action_space: ClassVar[Space] = Disc()
    compiled_in: ClassVar[tuple[str, ...]] = (
        "pursuers",
        "robots",
        "all_obstacles",
        "decision_ticks",
        "sees_all",
        "brakes",
        "choices",
        "term_count",
        "most_features",
    )

    width: float = redefault("width", 1.0)
    height: float = redefault("height", 1.0)
    time_limit_s: float = redefault("time_limit_s", 3.0)
    pursuer_speed: float = redefault("pursuer_speed", 1.0)
    evader_speed: float = redefault("evader_speed", 1.3)
    capture_distance: float = redefault("capture_distance", 0.125)
    obstacles: int = redefault("obstacles", 2)
    obstacle_radius: float = redefault("obstacle_radius", 0.05)
    wander_s: float = redefault("wander_s", 0.2)
    distance_reward: float = redefault("distance_reward", 0.5)
    overlap_reward: float = redefault("overlap_reward", 25.0)
    pursuer_radius: float = Field(0.075, gt=0, description="A pursuer's radius (m).")
    evader_radius: float = Field(0.05, gt=0, description="An evader's radius (m).")
    pursuer_accel: float = Field(3.0, gt=0, description="A pursuer's top acceleration (m/s^2).")
    evader_accel: float = Field(4.0, gt=0, description="An evader's top acceleration (m/s^2).")
    damping: float = Field(
        0.75, ge=0, lt=1, description="The share of its velocity that a body keeps a tick."
    )

    def bodies(self) -> list[Body]:
        """Robots, then obstacles."""
        return self.hunt_bodies(self.pursuer_radius, self.evader_radius)

    def layout(self, team: str) -> Layout:
        """Its own state, then all others relative to it, nearest first, in the arena's axes."""
        own = len(self.teams[team])
        others = [f"opponent_{k}" for k in range(self.robots - own)] + [
            f"teammate_{k}" for k in range(own - 1)
        ]
        moving = [f"{other}.{part}" for other in others for part in ("position", "velocity")]
        still = [f"obstacle_{k}.position" for k in range(self.all_obstacles)]
        return Layout(("position", "velocity", *moving, *still))

    def action_meaning(self, team: str) -> list[str]:
        """An acceleration in the unit disc."""
        top = self.pursuer_accel if team == "pursuer" else self.evader_accel
        return [f"{axis} acceleration up to {top:g} m/s^2" for axis in "xy"]

    def start(self, episode: Episode, bodies: Bodies, drives: Drives) -> None:  # noqa: ARG002
        """Uniform places with no overlap."""
        self.place(bodies, episode.dice)

    def observe(self, view: Bodies, me: int, out: Array) -> None:
        """See `layout`."""
        own = view[me]
        out[0], out[1], out[2], out[3] = own.x, own.y, own.vx, own.vy
        opponents = self.other_side(me)
        _list_by_distance(view, me, opponents, out, 4, True)
        _list_by_distance(view, me, self.own_side(me), out, 4 + 4 * (opponents[1] - opponents[0]), True)
        _list_by_distance(
            view, me, (self.robots, self.robots + self.all_obstacles), out, 4 * self.robots, False
        )

    def script(self, player: int, view: Bodies, me: int, mind: Mind) -> Pair:
        """Full acceleration along the script's aim."""
        return self.aim(player, view, me, mind)

    def outlook(self, view: Bodies, me: int, heading: int) -> float:
        """Roll forward at full acceleration, against all that each pursuer could reach."""
        own, dt = view[me], self.tick_s
        ax, ay = self.evader_accel * HEADINGS[heading][0], self.evader_accel * HEADINGS[heading][1]
        x, y, vx, vy = own.x, own.y, own.vx, own.vy
        cruise = self.pursuer_accel * dt / (1.0 - self.damping)
        least, total, kept = FAR, 0.0, 1.0
        for step in range(1, LOOKAHEAD_STEPS + 1):
            vx, vy = accelerate(vx, vy, ax, ay, self.damping, own.top_speed, dt)
            x = clip(x + vx * dt, 0.5 * self.width - own.radius)
            y = clip(y + vy * dt, 0.5 * self.height - own.radius)
            kept *= self.damping
            drift_s = dt * self.damping * (1.0 - kept) / (1.0 - self.damping)
            nearest = FAR
            for index in range(self.pursuers):
                other = view[index]
                dx, dy = other.x + drift_s * other.vx - x, other.y + drift_s * other.vy - y
                nearest = min(nearest, dx * dx + dy * dy)
            margin = math.sqrt(nearest) - cruise * (step * dt - drift_s)
            least, total = min(least, margin), total + margin
        return least + 0.05 * total - 0.15 * 2.0 * max(abs(x) / self.width, abs(y) / self.height)

    def move(self, bodies: Bodies, drives: Drives) -> None:
        """Accelerate and move, then undo overlaps with teammates, obstacles and walls."""
        dt = self.tick_s
        for me in range(self.robots):
            body = bodies[me]
            top = self.pursuer_accel if me < self.pursuers else self.evader_accel
            ax, ay = limit_length(drives[me].command_0, drives[me].command_1, 1.0)
            body.vx, body.vy = accelerate(
                body.vx, body.vy, top * ax, top * ay, self.damping, body.top_speed, dt
            )
            body.x += body.vx * dt
            body.y += body.vy * dt
        self.collide(bodies, drives, False)

    def judge(self, episode: Episode, bodies: Bodies, drives: Drives, terms: Array) -> int:  # noqa: ARG002
        """A capture is judged by the closest approach during the tick."""
        for evader in range(self.pursuers, self.robots):
            for me in range(self.pursuers):
                x0, y0 = drives[me].from_x - drives[evader].from_x, drives[me].from_y - drives[evader].from_y
                x1, y1 = bodies[me].x - bodies[evader].x, bodies[me].y - bodies[evader].y
                if comes_within(x0, y0, x1, y1, self.capture_distance):
                    self.pay_capture(bodies, evader, terms)
                    return SUCCESS
        self.pay_tick(bodies, drives, terms)
        return RUNNING


@kernel
def _list_by_distance(
    view: Bodies, me: int, group: tuple[int, int], out: Array, at: int, moving: bool
) -> None:
    """Write a range of bodies from `at` on, nearest first.

    Each one's place is counted, where a search would take branches that the processor cannot foresee.
    """
    own = view[me]
    x, y, vx, vy = own.x, own.y, own.vx, own.vy
    for index in range(group[0], group[1]):
        if index != me:
            body = view[index]
            dx, dy = body.x - x, body.y - y
            span, nearer = dx * dx + dy * dy, 0
            for other in range(group[0], group[1]):
                if other != index and other != me:
                    ex, ey = view[other].x - x, view[other].y - y
                    nearer += ex * ex + ey * ey <= span if other < index else ex * ex + ey * ey < span
            place = at + (4 if moving else 2) * nearer
            out[place], out[place + 1] = dx, dy
            if moving:
                out[place + 2], out[place + 3] = body.vx - vx, body.vy - vy
