"""How differential-drive robots start, and what their flaws do to their commands and poses."""

import math
from typing import ClassVar

from pe_core.dice import uniform
from pe_core.games.drive.settings import WHEEL_SKEW_SHARE, DriveSettings
from pe_core.geometry import clip, length
from pe_core.robots import unicycle
from pe_core.robots.localisation import slack
from pe_core.robots.models import DIFF_DRIVE, RobotModel
from pe_core.robots.safety import safe_command
from pe_core.state import QUEUE_TICKS, Bodies, Body, Drive, Drives, Episode, Mind, Pair

STEER_S = 0.5
FLAWED_SHARE = 0.5
"""Under `vary` the other robots are flawless, since a flawless opponent is the harder one."""


class DriveGame(DriveSettings):
    """A subclass gives the arena, and notes the capture distance that it judges by."""

    robot: ClassVar[RobotModel] = DIFF_DRIVE
    measures: ClassVar[tuple[str, ...]] = ("capture_distance",)

    def set_out(self, episode: Episode, bodies: Bodies, drives: Drives) -> None:
        """Give robots that have their places a heading, or else put them on their marks. Draw their flaws."""
        episode.notes[0] = self.capture_distance
        for me in range(self.robots):
            body, drive = bodies[me], drives[me]
            body.yaw = uniform(episode.dice, -math.pi, math.pi)
            if self.on_marks:
                body.x, body.y, body.yaw = self.start_poses[me]
            drive.fix_x, drive.fix_y, drive.driven = body.x, body.y, 0.0
            body.slack = self.pose_sources[me][0] if self.is_fleet else 0.0
            drive.speed_step = self.base_steps[me] if self.is_fleet else 0.0
            self.draw_flaws(drive)

    def for_training(self) -> "DriveGame":
        """With the robots' flaws varied."""
        return self.replace(vary=True)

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

    def filtered(self, view: Bodies, me: int, mind: Mind, command: Pair) -> Pair:
        """The command that the safety filter allows. Call it once a tick."""
        return safe_command(self.limits, self.sensor, view, me, mind, command)

    def limit(self, body: Body, first: float, second: float) -> Pair:
        """No wheel exceeds the top speed."""
        return unicycle.within_wheels(first, second, body.top_speed, self.half_track)

    def actuate(self, drive: Drive, first: float, second: float) -> None:
        """Apply the robot's flaws. Every world then applies the base's own acceleration limits."""
        speed, turn = unicycle.in_steps(first, drive.speed_step), unicycle.in_steps(second, drive.speed_step)
        speed, turn = unicycle.delayed(drive, speed, turn, self.tick_s)
        speed, turn = unicycle.with_gains(drive, speed, turn, self.half_track)
        if drive.accel_share < 1.0:
            share_s = drive.accel_share * self.tick_s
            speed = drive.command_0 + clip(speed - drive.command_0, self.accel * share_s)
            turn = drive.command_1 + clip(turn - drive.command_1, self.turn_accel * share_s)
        drive.command_0, drive.command_1 = speed, turn
