"""Tag on differential-drive robots, at the size and limits of a TurtleBot3 Burger."""

import math
from typing import ClassVar

from pe_core.dice import uniform
from pe_core.games.pursuit.observations import PursuitObservations
from pe_core.games.pursuit.settings import CONTACT_GAP, WHEEL_SKEW_SHARE
from pe_core.games.wander import HEADINGS
from pe_core.geometry import (
    FAR,
    clip,
    distance,
    length,
    wall_gap,
    wrap,
)
from pe_core.robots import unicycle
from pe_core.robots.localisation import slack
from pe_core.robots.models import DIFF_DRIVE, RobotModel
from pe_core.robots.safety import safe_command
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

STEER_S = 0.5
LOOKAHEAD_STEPS = 8
LOOKAHEAD_STEP_S = 1.5
LOOKAHEAD_CLEARANCE = 0.03
LOOKAHEAD_THREAT_SPEED = 0.08
FLAWED_SHARE = 0.5
"""Under `vary` the other robots are flawless, since a flawless opponent is the harder one."""


class Pursuit(PursuitObservations):
    """Three differential-drive robots chase a faster one among obstacles."""

    rules: ClassVar[str] = "pursuit"
    robot: ClassVar[RobotModel] = DIFF_DRIVE
    measures: ClassVar[tuple[str, ...]] = ("capture_distance",)

    def action_meaning(self, team: str) -> list[str]:
        """Forward speed and turn rate."""
        top = self.pursuer_speed if team == "pursuer" else self.evader_speed
        return [f"forward speed from 0 to {top:g} m/s", f"turn rate up to {self.top_turn:g} rad/s"]

    def for_training(self) -> "Pursuit":
        """With the robots' flaws varied."""
        return self.replace(vary=True)

    def start(self, episode: Episode, bodies: Bodies, drives: Drives) -> None:
        """Uniform places and headings, or the marks, and each robot's flaws."""
        self.place(bodies, episode.dice)
        episode.notes[0] = self.capture_distance
        for me in range(self.robots):
            body, drive = bodies[me], drives[me]
            body.yaw = uniform(episode.dice, -math.pi, math.pi)
            if self.on_marks:
                body.x, body.y, body.yaw = self.start_poses[me]
            drive.fix_x, drive.fix_y, drive.driven = body.x, body.y, 0.0
            body.slack = self.pose_sources[me][0] if self.is_fleet else 0.0
            self.draw_flaws(drive)

    def localise(self, bodies: Bodies, drives: Drives) -> None:
        """A fleet's robots are widened as its referee would widen them."""
        for me in range(self.robots * self.is_fleet):
            body, drive = bodies[me], drives[me]
            pose_error, heading_error, drift, fix_every = self.pose_sources[me]
            drive.driven += length(body.x - drive.from_x, body.y - drive.from_y)
            if drive.driven > fix_every:
                drive.fix_x, drive.fix_y, drive.driven = body.x, body.y, 0.0
            from_fix = length(body.x - drive.fix_x, body.y - drive.fix_y)
            body.slack = slack(pose_error, heading_error, drift, drive.driven, from_fix)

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
        keep = self.extent(own) + LOOKAHEAD_CLEARANCE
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
        speed, turn = 0.5 * (mind.action[0] + 1.0) * top, mind.action[1] * self.top_turn
        speed, turn = unicycle.within_wheels(speed, turn, top, self.half_track)
        return (
            safe_command(self.limits, self.sensor, view, me, mind, (speed, turn))
            if self.safety_filter
            else (speed, turn)
        )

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

    def judge(self, episode: Episode, bodies: Bodies, drives: Drives, terms: Array) -> int:
        """A capture is a near approach. The capture distance of the pair nearest to one is noted."""
        least, target = FAR, 0
        for evader in range(self.pursuers, self.robots):
            for me in range(self.pursuers):
                reach = self.capture_reach(bodies[me], bodies[evader])
                short = distance(bodies[me], bodies[evader]) - reach
                if least >= 0.0 and short < least:
                    least, target, episode.notes[0] = short, evader, reach
        if least < 0.0:
            self.pay_capture(bodies, target, terms)
            return SUCCESS
        self.pay_tick(bodies, drives, terms)
        return RUNNING
