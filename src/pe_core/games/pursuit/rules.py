"""Tag on differential-drive robots, at the size and limits of a TurtleBot3 Burger."""

import math
from functools import cached_property
from typing import ClassVar

from pydantic import Field, model_validator

from pe_core.dice import uniform
from pe_core.errors import PeError
from pe_core.game import Layout
from pe_core.games.hunt.rules import Hunt, redefault
from pe_core.games.hunt.scripts import HEADINGS
from pe_core.games.pursuit import observations
from pe_core.geometry import FAR, clip, distance, length, wall_gap, wrap
from pe_core.robots import unicycle
from pe_core.robots.models import DIFF_DRIVE, RobotModel
from pe_core.robots.names import RobotName
from pe_core.robots.safety import FORESEEN_M, FORESEEN_S, safe_command
from pe_core.state import (
    QUEUE_TICKS,
    RUNNING,
    SUCCESS,
    UNSEEN,
    Array,
    Bodies,
    Body,
    Drive,
    Drives,
    Episode,
    Mind,
    Pair,
)

CONTACT_GAP = 0.002
STEER_S = 0.5
LOOKAHEAD_STEPS = 8
LOOKAHEAD_STEP_S = 1.5
LOOKAHEAD_CLEARANCE = 0.03
LOOKAHEAD_THREAT_SPEED = 0.08
WHEEL_SKEW_SHARE = 0.2
FLAWED_SHARE = 0.5
"""Under `vary` the other robots are flawless, since a flawless opponent is the harder one."""


class Pursuit(Hunt):
    """Three differential-drive robots chase a faster one among obstacles."""

    rules: ClassVar[str] = "pursuit"
    robot: ClassVar[RobotModel] = DIFF_DRIVE
    sees_all: ClassVar[bool] = False

    decision_ticks: int = redefault("decision_ticks", 5)
    pursuer_speed: float = redefault("pursuer_speed", 0.16)
    evader_speed: float = redefault("evader_speed", 0.21)
    capture_distance: float = redefault("capture_distance", 0.4)
    obstacles: int = redefault("obstacles", 3)
    obstacle_radius: float = redefault("obstacle_radius", 0.2)
    start_gap: float = redefault("start_gap", 0.05)
    wander_s: float = redefault("wander_s", 2.0)
    distance_reward: float = redefault("distance_reward", 0.02)
    overlap_reward: float = redefault("overlap_reward", 100.0)
    names: tuple[RobotName, ...] = Field((), description="The robots' names, pursuers first; or none.")
    body_radius: float = Field(0.125, gt=0, description="The radius that a robot sweeps (m).")
    half_track: float = Field(0.08, gt=0, description="Half the distance between the wheels (m).")
    top_turn: float = Field(2.0, gt=0, le=20, description="The top turn rate (rad/s).")
    accel: float = Field(1.0, gt=0, description="The base's limit on acceleration and braking (m/s^2).")
    turn_accel: float = Field(8.0, gt=0, description="The base's limit on turning acceleration (rad/s^2).")
    sensing_range: float | None = Field(
        None, gt=0, description="How far tracks reach (m); null for no limit."
    )
    delay_s: float = Field(0.0, ge=0, description="From a command to the wheels (s).")
    pose_noise: float = Field(0.0, ge=0, description="The standard deviation of a track's position (m).")
    track_loss: float = Field(0.0, ge=0, le=0.9, description="The chance that a track is dropped in a tick.")
    wheel_gain: float = Field(1.0, gt=0, le=2, description="True wheel speed over commanded.")
    vary: bool = Field(
        False, description="Draw the `vary_` flaws for each robot and episode, as training does."
    )
    vary_delay_s: float = Field(0.2, ge=0, description="Up to this much more delay (s).")
    vary_pose_noise: float = Field(0.01, ge=0, description="Up to this much more pose noise (m).")
    vary_track_loss: float = Field(0.1, ge=0, le=0.9, description="Up to this much more track loss.")
    vary_wheel_gain: float = Field(0.1, ge=0, le=0.5, description="Up to this share more or less wheel gain.")
    vary_accel: float = Field(0.5, ge=0, le=0.9, description="Up to this share less acceleration.")
    safety_filter: bool = Field(True, description="Filter every command. Turn it off only to study the game.")
    clearance: float = Field(
        0.015, ge=0.005, description="The gap that the filter keeps beyond pose error (m)."
    )

    @model_validator(mode="after")
    def _is_playable(self) -> "Pursuit":
        if self.names and not len(self.names) == len(set(self.names)) == self.robots:
            raise PeError(f"names must hold {self.robots} different names, one for each robot.")
        if self.worst_delay_s > (longest := (QUEUE_TICKS - 2) * self.tick_s):
            raise PeError(f"delay_s and vary_delay_s add up to more than the limit of {longest:g} s.")
        wider = self.safety_filter * self.pursuer_speed * self.unforeseen_s
        if self.capture_distance <= (least := 2 * self.body_radius + self.margin + wider):
            raise PeError(
                f"capture_distance must exceed {least:.3f} m, the nearest that robots may safely come."
            )
        stopping = 2 * self.fastest * (self.worst_delay_s + self.horizon_s)
        if self.reach < (least := self.body_radius + self.margin + stopping):
            raise PeError(f"sensing_range must be {least:.2f} m or more, for robots to stop in time.")
        return self

    def bodies(self) -> list[Body]:
        """Robots, then obstacles."""
        return self.hunt_bodies(self.body_radius, self.body_radius)

    def layout(self, team: str) -> Layout:
        """The nearest few of each kind, in the robot's own frame."""
        return observations.layout(team == "pursuer")

    def action_meaning(self, team: str) -> list[str]:
        """Forward speed and turn rate."""
        top = self.pursuer_speed if team == "pursuer" else self.evader_speed
        return [f"forward speed from 0 to {top:g} m/s", f"turn rate up to {self.top_turn:g} rad/s"]

    def for_training(self) -> "Pursuit":
        """With the robots' flaws varied."""
        return self.replace(vary=True)

    @cached_property
    def robot_names(self) -> list[str]:
        """As given, or else numbered within each team."""
        return list(self.names) or super().robot_names

    @cached_property
    def reach(self) -> float:
        """How far a robot senses."""
        return self.sensing_range or UNSEEN

    # The filter allows for all that training varies, whether or not `vary` is on.

    @cached_property
    def worst_delay_s(self) -> float:
        """The longest that a command may take to reach the wheels."""
        return self.delay_s + self.vary_delay_s

    @cached_property
    def worst_gain(self) -> float:
        """The most that the wheels may outrun a command."""
        return max(1.0, self.wheel_gain * (1.0 + self.vary_wheel_gain))

    @cached_property
    def fastest(self) -> float:
        """The highest speed that any robot may reach."""
        return self.worst_gain * max(self.pursuer_speed, self.evader_speed)

    @cached_property
    def unforeseen_s(self) -> float:
        """For how long commands already on their way may turn and carry a robot in any direction."""
        return max(self.worst_delay_s - min(FORESEEN_S, FORESEEN_M / self.fastest), 0.0)

    @cached_property
    def horizon_s(self) -> float:
        """A tick, and the stopping distance over the speed under the weakest brakes."""
        return 2 * self.tick_s + 0.5 * self.fastest / (self.accel * (1.0 - self.vary_accel))

    @cached_property
    def margin(self) -> float:
        """The gap that the filter keeps, as the tracks show it."""
        return self.clearance + 3.0 * max(self.pose_noise, self.vary_pose_noise + self.vary * self.pose_noise)

    def start(self, episode: Episode, bodies: Bodies, drives: Drives) -> None:
        """Uniform places and headings, and each robot's flaws."""
        self.place(bodies, episode.dice)
        for me in range(self.robots):
            bodies[me].yaw = uniform(episode.dice, -math.pi, math.pi)
            self.draw_flaws(drives[me])

    def draw_flaws(self, drive: Drive) -> None:
        """Empty the command queue, and set this episode's delay, noise, loss, gains and acceleration."""
        for slot in range(2 * QUEUE_TICKS):
            drive.queue[slot] = 0.0
        dice = drive.dice
        on = 1.0 if self.vary and uniform(dice, 0.0, 1.0) < FLAWED_SHARE else 0.0
        drive.delay_s = self.delay_s + self.vary_delay_s * uniform(dice, 0.0, on)
        drive.pose_noise = self.pose_noise + self.vary_pose_noise * uniform(dice, 0.0, on)
        drive.track_loss = self.track_loss + self.vary_track_loss * uniform(dice, 0.0, on)
        drive.accel_share = 1.0 - self.vary_accel * uniform(dice, 0.0, on)
        common = (1.0 - WHEEL_SKEW_SHARE) * uniform(dice, -on, on)
        skew = WHEEL_SKEW_SHARE * uniform(dice, -on, on)
        drive.left_gain = self.wheel_gain * (1.0 + self.vary_wheel_gain * (common - skew))
        drive.right_gain = self.wheel_gain * (1.0 + self.vary_wheel_gain * (common + skew))

    def observe(self, view: Bodies, me: int, out: Array) -> None:
        """See `layout`."""
        observations.observe(self, view, me, out)

    def script(self, player: int, view: Bodies, me: int, mind: Mind) -> Pair:
        """Steer to the script's aim."""
        own = view[me]
        x, y = self.aim(player, view, me, mind)
        error = wrap(math.atan2(y, x) - own.yaw)
        speed, turn = unicycle.steer(error, STEER_S, own.top_speed, self.top_turn, self.half_track)
        return 2.0 * speed / own.top_speed - 1.0, turn / self.top_turn

    def outlook(self, view: Bodies, me: int, heading: int) -> float:
        """Steer to the heading and drive on, against pursuers who spread out from where they are."""
        own = view[me]
        x, y, goal = own.x, own.y, math.tau * heading / len(HEADINGS)
        error = wrap(goal - own.yaw)
        keep = own.radius + LOOKAHEAD_CLEARANCE
        limit_x, limit_y = 0.5 * self.width - keep, 0.5 * self.height - keep
        least, total = FAR, 0.0
        for step in range(1, LOOKAHEAD_STEPS + 1):
            speed, (cos, sin) = own.top_speed, HEADINGS[heading]
            if abs(error) > 1e-9:
                speed, turn = unicycle.steer(error, LOOKAHEAD_STEP_S, speed, self.top_turn, self.half_track)
                error -= turn * LOOKAHEAD_STEP_S
                cos, sin = math.cos(goal - error), math.sin(goal - error)
            x, y = x + speed * LOOKAHEAD_STEP_S * cos, y + speed * LOOKAHEAD_STEP_S * sin
            for index in range(self.robots, len(view)):
                other = view[index]
                dx, dy, clear = x - other.x, y - other.y, other.radius + keep
                if 0.0 < dx * dx + dy * dy < clear * clear and other.age_s < UNSEEN:
                    scale = clear / length(dx, dy)
                    x, y = other.x + dx * scale, other.y + dy * scale
            x, y = clip(x, limit_x), clip(y, limit_y)
            nearest = FAR
            for index in range(self.pursuers):
                other = view[index]
                dx, dy = other.x - x, other.y - y
                if dx * dx + dy * dy < nearest and other.age_s < UNSEEN:
                    nearest = dx * dx + dy * dy
            margin = math.sqrt(nearest) - LOOKAHEAD_THREAT_SPEED * LOOKAHEAD_STEP_S * step
            least, total = min(least, margin), total + margin
        edge = 2.0 * max(abs(x) / self.width, abs(y) / self.height)
        return least + 0.1 * total / LOOKAHEAD_STEPS - 0.3 * edge

    def command(self, view: Bodies, me: int, mind: Mind) -> Pair:
        """Scale the action to the wheels, and filter it."""
        top = view[me].top_speed
        speed, turn = 0.5 * (mind.action_0 + 1.0) * top, mind.action_1 * self.top_turn
        speed, turn = unicycle.within_wheels(speed, turn, top, self.half_track)
        return safe_command(self, view, me, mind, speed, turn) if self.safety_filter else (speed, turn)

    def limit(self, body: Body, first: float, second: float) -> Pair:
        """No wheel exceeds the top speed."""
        return unicycle.within_wheels(first, second, body.top_speed, self.half_track)

    def actuate(self, drive: Drive, first: float, second: float) -> None:
        """Apply the robot's flaws. Every world then applies the base's own acceleration limits."""
        speed, turn = unicycle.delayed(drive, first, second, self.tick_s)
        speed, turn = unicycle.with_gains(drive, speed, turn, self.half_track)
        if drive.accel_share < 1.0:
            share_s = drive.accel_share * self.tick_s
            speed = drive.command_0 + clip(speed - drive.command_0, self.accel * share_s)
            turn = drive.command_1 + clip(turn - drive.command_1, self.turn_accel * share_s)
        drive.command_0, drive.command_1 = speed, turn

    def move(self, bodies: Bodies, drives: Drives) -> None:
        """Roll, then undo any overlap."""
        for me in range(self.robots):
            speed, turn = drives[me].command_0, drives[me].command_1
            unicycle.roll(bodies[me], speed, turn, self.accel, self.turn_accel, self.tick_s)
        self.collide(bodies, drives, True)

    def touches(self, bodies: Bodies, drives: Drives, me: int) -> bool:  # noqa: ARG002
        """Judged on the true poses alone, so alike in every world."""
        own = bodies[me]
        gap = wall_gap(own, self.width, self.height)
        for index in range(len(bodies)):
            if index != me:
                gap = min(gap, distance(own, bodies[index]) - own.radius - bodies[index].radius)
        return gap < CONTACT_GAP

    def judge(self, episode: Episode, bodies: Bodies, drives: Drives, terms: Array) -> int:  # noqa: ARG002
        """A capture is a near approach."""
        for evader in range(self.pursuers, self.robots):
            for me in range(self.pursuers):
                if distance(bodies[me], bodies[evader]) < self.capture_distance:
                    self.pay_capture(bodies, evader, terms)
                    return SUCCESS
        self.pay_tick(bodies, drives, terms)
        return RUNNING
