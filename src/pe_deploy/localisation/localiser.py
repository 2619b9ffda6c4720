"""Where one robot is in the arena: its odometry, corrected by its pose source or anchored at its mark."""

import cmath
import math
from typing import Any

from pe_core.errors import PeError
from pe_core.geometry import wrap
from pe_core.planar import Planar
from pe_core.play import wire
from pe_core.sensing.locator import slack_of
from pe_core.state import Body
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.frames import Frames, HiddenError
from pe_deploy.localisation.motion import Motion
from pe_deploy.localisation.odometry import LINK_TIMEOUT_S, Odometry
from pe_deploy.localisation.tf_buffer import no_way_up
from pe_deploy.pulse import Pulse
from pe_deploy.spec import AMCL_SPREAD_SHARE, AMCL_USUAL_SPREAD, Robot

JUMP_M = 0.15
JUMP_RAD = 0.5
"""A pose this far from where odometry expects it, beyond the slack, has jumped."""

MOCAP_GAIN = 0.5
MOCAP_TIMEOUT_S = 0.5
LIDAR_TIMEOUT_S = 0.6
AMCL_SILENT_M = 1.0
AMCL_LOST_SPREAD = 1.0
"""Twice the spread of a pose that was set by hand in RViz."""

REST_SPEED = 0.015
OFF_MARK_M, OFF_MARK_RAD = 0.01, math.radians(2)


class Localiser:
    """The `hear_` methods raise `PeError` on a jump, which they follow, and on what they cannot use."""

    def __init__(self, fleet: Fleet, robot: Robot, *, never_armed: bool = False) -> None:
        """If `never_armed`, it is on its mark for as long as its odometry says that it has never driven."""
        self.has_fix = False
        """On odometry alone: whether it has been anchored, and not put back on its mark since."""
        self._robot = robot
        self._timeout_s = max(fleet.timeout_s, LINK_TIMEOUT_S)
        self._frames = Frames(fleet.arena.frames, robot.marker)
        self._mark = robot.start.planar
        self._odometry, self._fixes = Pulse(), Pulse()
        self._motion = Motion(robot.base.top_turn)
        self._origin = self._mark  # of the odometry frame, in the arena
        self._last_fix: Planar | None = None
        self._fixed_at, self._driven = 0j, 0.0  # in odometry, and since then
        self._spread = AMCL_USUAL_SPREAD
        self._refusal = ""
        self._on_mark, self._vouched = never_armed, False
        self._stood: Planar | None = None  # in odometry, when on its mark

    @property
    def odom_origin(self) -> Planar:
        """Where its odometry's frame is in the arena."""
        return self._origin

    @property
    def off_mark(self) -> bool:
        """Whether it has only odometry, and nothing knows that it stands on its mark."""
        return self._robot.pose_source == "odometry" and not (self._robot.virtual or self._on_mark)

    def is_at_rest(self, now_s: float) -> bool:
        """Whether fresh odometry says so, in its poses too."""
        if self._odometry.age_s(now_s) > self._timeout_s or self._motion.noise_m == math.inf:
            return False
        last = self._motion.history[-1]
        return abs(last.speed) + 0.5 * self._robot.base.wheel_separation * abs(last.turn) < REST_SPEED

    def vouch(self) -> None:
        """A person says that it stands on its mark now."""
        self._on_mark, self._vouched, self._stood = True, True, None

    def release(self) -> None:
        """On odometry alone: show it on its mark, if it is known to be there."""
        self.has_fix &= self._robot.pose_source != "odometry" or self.off_mark

    def anchor(self) -> None:
        """On odometry alone: measure from its mark, from now on."""
        if self._robot.pose_source == "odometry":
            self._fix(self._mark, self._motion.history[-1].pose)

    def hear_odometry(self, message: Any, now_s: float) -> None:
        new, base = Odometry.read(message), self._robot.base
        if not self._odometry.hear(new.stamp_s, now_s):
            return
        self._watch_mark(new.pose)
        last = self._motion.history[-1] if self._motion.history else new
        seconds = min(abs(new.stamp_s - last.stamp_s), self._timeout_s)
        unseen_m = 0.5 * base.accel * seconds * seconds
        if jump := _jump(last.pose_at(new.stamp_s), new.pose, unseen_m, base.top_turn * seconds):
            self._origin = self._origin.then(last.pose).then(new.pose.inverse())
            self._fixed_at += new.pose.at - last.pose.at
            self._motion.restart(new)
            raise PeError(jump)
        self._driven += abs(self._motion.add(new).speed) * seconds

    def hear_fix(self, message: Any, now_s: float) -> None:
        """A `PoseStamped` from motion capture or TF, or a `PoseWithCovarianceStamped` from AMCL or lidar."""
        try:
            fix = self._read_amcl(message) if self._has_spread else self._read_mocap(message)
        except HiddenError:
            return  # which is silence
        except PeError as error:
            self.has_fix, self._refusal = False, str(error)
            raise
        self._refusal, stamp_s, mocap = "", wire.seconds_of(message), not self._has_spread
        history = self._motion.history
        # Motion capture that has lost a moving body may repeat its last pose under new stamps.
        repeated = mocap and self.has_fix and fix == self._last_fix and not self.is_at_rest(now_s)
        if repeated or not history or not self._fixes.hear(stamp_s, now_s):
            return
        self._last_fix = fix
        if mocap:  # it has a clock of its own, while a localiser shares the odometry's
            stamp_s = self._odometry.sender_s(stamp_s + self._fixes.lag_s)
        odometry = next((old for old in reversed(history) if old.stamp_s <= stamp_s), history[0]).pose_at(
            stamp_s
        )
        expected = self._origin.then(odometry)
        jump = _jump(expected, fix, self._slack, 0.0) if self.has_fix else ""
        if mocap and self.has_fix and not jump:
            at, yaw = expected
            fix = Planar(at + MOCAP_GAIN * (fix.at - at), yaw + MOCAP_GAIN * wrap(fix.yaw - yaw))
        self._fix(fix, odometry)
        if jump:
            raise PeError(jump)

    def problem(self, now_s: float) -> str:
        """Why its pose cannot be trusted now, if it cannot."""
        source, topic = self._robot.pose_source, self._robot.topic("pose")
        if self._odometry.age_s(now_s) > self._timeout_s:
            return f"the referee gets no fresh odometry on {self._robot.topic('odom')}"
        if self._refusal:
            return f"its pose on {topic} is refused: {self._refusal}"
        if source == "mocap" and self._fixes.age_s(now_s) > max(MOCAP_TIMEOUT_S, self._timeout_s):
            return f"motion capture gives no fresh pose on {topic}. Is the body hidden, or upside down?"
        if source == "tf" and self._fixes.age_s(now_s) > max(MOCAP_TIMEOUT_S, self._timeout_s):
            return no_way_up(self._robot)
        if source == "amcl" and (not self.has_fix or self._driven > AMCL_SILENT_M):
            return f"AMCL gives no fresh pose on {topic}. Set its initial pose"
        if source == "lidar" and self._fixes.age_s(now_s) > LIDAR_TIMEOUT_S + self._timeout_s:
            return f"its perception gives no fresh pose on {topic}"
        return ""

    def locate(self, body: Body, now_s: float) -> None:
        """Write its pose, velocity and slack. With no fix, it is shown on its mark."""
        pose, speed, turn, body.slack = self._mark, 0.0, 0.0, 0.0
        if self.has_fix:
            last, age_s = self._motion.history[-1], min(self._odometry.age_s(now_s), self._timeout_s)
            pose, speed, turn = self._origin.then(last.pose_at(last.stamp_s + age_s)), last.speed, last.turn
            body.slack = self._slack + 0.5 * self._robot.base.accel * age_s * age_s
        velocity = cmath.rect(speed, pose.yaw)
        body.x, body.y, body.yaw = pose.at.real, pose.at.imag, pose.yaw
        body.vx, body.vy, body.turn = velocity.real, velocity.imag, turn

    @property
    def _has_spread(self) -> bool:
        return self._robot.pose_source in ("amcl", "lidar")

    @property
    def _slack(self) -> float:
        """The rule that simulations use. It allows for AMCL's usual spread, in whose place goes the last."""
        from_fix = abs(self._motion.history[-1].pose.at - self._fixed_at)
        slack = self._robot.localisation.slack(self._driven, from_fix)
        if self._robot.pose_source == "lidar":
            return slack + slack_of(self._spread)
        return slack + AMCL_SPREAD_SHARE * (self._spread - AMCL_USUAL_SPREAD)

    def _watch_mark(self, pose: Planar) -> None:
        """A driver's odometry starts at zero. Its heading tells nothing yet, as a gyro feels it carried."""
        stood = self._stood = self._stood or Planar(pose.at if self._vouched else 0j, pose.yaw)
        moved, turned = abs(pose.at - stood.at), abs(wrap(pose.yaw - stood.yaw))
        self._on_mark &= moved <= OFF_MARK_M + self._motion.noise_m and turned <= OFF_MARK_RAD

    def _read_mocap(self, message: Any) -> Planar:
        """Exactly at its frame's origin, a pose that the robot cannot have is a hidden body's placeholder."""
        fix, at = self._frames.to_arena(message.header.frame_id, message.pose), message.pose.position
        if not (at.x or at.y or at.z):
            expected = self._origin.then(self._motion.history[-1].pose) if self.has_fix else self._mark
            if _jump(expected, fix, 0.0, 0.0):
                raise HiddenError
        return fix

    def _read_amcl(self, message: Any) -> Planar:
        variances = message.pose.covariance[0], message.pose.covariance[7]
        wire.check_plausible("it", variances)
        if (spread := math.sqrt(max(*variances, 0.0))) > AMCL_LOST_SPREAD:
            raise PeError(f"AMCL is unsure by {spread:.2f} m. Set its initial pose")
        fix, self._spread = self._frames.to_arena(message.header.frame_id, message.pose.pose), spread
        return fix

    def _fix(self, in_arena: Planar, in_odometry: Planar) -> None:
        self._origin, self.has_fix = in_arena.then(in_odometry.inverse()), True
        self._fixed_at, self._driven = in_odometry.at, 0.0


def _jump(expected: Planar, found: Planar, slack_m: float, slack_rad: float) -> str:
    metres, radians = abs(found.at - expected.at), abs(wrap(found.yaw - expected.yaw))
    if metres > JUMP_M + slack_m or radians > JUMP_RAD + slack_rad:
        return f"it jumped by {metres:.2f} m and {math.degrees(radians):.0f} degrees"
    return ""
