"""Point-mass tag, after Xue, Ye and Li (2023)."""

import math
from typing import ClassVar

from pydantic import Field

from pe_core.config import positive, redefault
from pe_core.games.hunt.rules import Hunt
from pe_core.games.tag.observations import TagObservations
from pe_core.games.wander import HEADINGS
from pe_core.geometry import FAR, clip, comes_within, limit_length
from pe_core.robots.point_mass import accelerate
from pe_core.spaces import Disc, Space
from pe_core.state import RUNNING, SUCCESS, Array, Bodies, Body, Drives, Episode, Mind, Pair

LOOKAHEAD_STEPS = 6


class Tag(TagObservations):
    """Three slow point masses chase a fast one in a walled square."""

    rules: ClassVar[str] = "tag"
    action_space: ClassVar[Space] = Disc()
    compiled_in: ClassVar[tuple[str, ...]] = (
        *("pursuers", "robots", "all_obstacles", "decision_ticks", "term_count", "most_features"),
        *("team_ends", "feature_counts", "feature_offsets"),
    )

    width: float = redefault(Hunt, "width", 1.0)
    height: float = redefault(Hunt, "height", 1.0)
    time_limit_s: float = redefault(Hunt, "time_limit_s", 3.0)
    pursuer_speed: float = redefault(Hunt, "pursuer_speed", 1.0)
    evader_speed: float = redefault(Hunt, "evader_speed", 1.3)
    capture_distance: float = redefault(Hunt, "capture_distance", 0.125)
    obstacles: int = redefault(Hunt, "obstacles", 2)
    obstacle_radius: float = redefault(Hunt, "obstacle_radius", 0.05)
    wander_s: float = redefault(Hunt, "wander_s", 0.2)
    distance_reward: float = redefault(Hunt, "distance_reward", 0.5)
    overlap_reward: float = redefault(Hunt, "overlap_reward", 25.0)
    pursuer_radius: float = positive(0.075, "A pursuer's radius (m).")
    evader_radius: float = positive(0.05, "An evader's radius (m).")
    pursuer_accel: float = positive(3.0, "A pursuer's top acceleration (m/s^2).")
    evader_accel: float = positive(4.0, "An evader's top acceleration (m/s^2).")
    damping: float = Field(
        0.75, ge=0, lt=1, description="The share of its velocity that a body keeps a tick."
    )

    def bodies(self) -> list[Body]:
        """Robots, then obstacles."""
        return self.hunt_bodies(self.pursuer_radius, self.evader_radius)

    def action_meaning(self, team: str) -> list[str]:
        """An acceleration in the unit disc."""
        top = self.pursuer_accel if team == "pursuer" else self.evader_accel
        return [f"{axis} acceleration up to {top:g} m/s^2" for axis in "xy"]

    def start(self, episode: Episode, bodies: Bodies, drives: Drives) -> None:  # noqa: ARG002
        """Uniform places with no overlap."""
        self.place(bodies, episode.dice)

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
