"""Where one robot is in the arena: its odometry, corrected by its pose source or anchored at its mark."""

import cmath
import math
from collections import deque
from typing import Any

from pe_core.errors import PeError
from pe_core.geometry import wrap
from pe_core.play import wire
from pe_core.state import Body
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.frames import Frames
from pe_deploy.localisation.odometry import LINK_TIMEOUT_S, Odometry, Planar
from pe_deploy.pulse import Pulse
from pe_deploy.spec import Robot

JUMP_M = 0.15
JUMP_RAD = 0.5
"""A pose this far from where odometry expects it, beyond the slack, has jumped."""

MOCAP_GAIN = 0.5
MOCAP_TIMEOUT_S = 0.5
AMCL_ERROR = 0.03
AMCL_SILENT_M = 1.0
AMCL_WIDEST_SPREAD = 0.3
REST_SPEED = 0.015
OFF_MARK_TRAVEL = 0.01
_HISTORY = 200


class Localiser:
    """The `hear_` methods raise `PeError` on a jump, which they follow, and on what they cannot use."""

    def __init__(self, fleet: Fleet, robot: Robot) -> None:
        self.has_fix = False
        """On odometry alone: whether it has been anchored, and not put back on its mark since."""
        self._robot = robot
        self._timeout_s = max(fleet.timeout_s, LINK_TIMEOUT_S)
        self._frames = Frames(fleet.arena.frames, robot.marker)
        x, y, yaw = robot.start.pose
        self._mark = Planar(complex(x, y), yaw)
        self._odometry, self._fixes = Pulse(), Pulse()
        self._history: deque[Odometry] = deque(maxlen=_HISTORY)
        self._origin = self._mark  # of the odometry frame, in the arena
        self._last_fix: Planar | None = None
        self._driven = self._turned = 0.0  # since the last fix
        self._refusal = ""

    @property
    def off_mark(self) -> bool:
        """Whether it has only odometry, and has driven since it was anchored."""
        alone = self._robot.pose_source == "odometry" and not self._robot.virtual
        return alone and self.has_fix and self._wheel_travel(self._driven, self._turned) > OFF_MARK_TRAVEL

    def is_at_rest(self, now_s: float) -> bool:
        """Whether fresh odometry says so."""
        if self._odometry.age_s(now_s) > self._timeout_s:
            return False
        return self._wheel_travel(self._history[-1].speed, self._history[-1].turn) < REST_SPEED

    def release(self) -> None:
        """On odometry alone: take it to be on its mark."""
        self.has_fix &= self._robot.pose_source != "odometry"

    def anchor(self) -> None:
        """On odometry alone: measure from its mark, from now on."""
        if self._robot.pose_source == "odometry":
            self._fix(self._mark, self._history[-1].pose)

    def hear_odometry(self, message: Any, now_s: float) -> None:
        new = Odometry.read(message)
        if not self._odometry.hear(new.stamp_s, now_s):
            return
        last = self._history[-1] if self._history else new
        self._history.append(new)
        seconds, base = min(abs(new.stamp_s - last.stamp_s), self._timeout_s), self._robot.base
        self._driven += abs(new.speed) * seconds
        self._turned += abs(new.turn) * seconds
        unseen_s = 0.5 * seconds * seconds
        expected = last.pose_at(new.stamp_s)
        if jump := _jump(expected, new.pose, base.accel * unseen_s, base.top_turn * seconds):
            self._origin = self._origin.then(last.pose).then(new.pose.inverse())
            self._history = deque([new], _HISTORY)
            raise PeError(jump)

    def hear_fix(self, message: Any, now_s: float) -> None:
        """A `PoseStamped` from motion capture, or a `PoseWithCovarianceStamped` from AMCL."""
        try:
            fix = self._read_fix(message)
        except PeError as error:
            self.has_fix, self._refusal = False, str(error)
            raise
        self._refusal, stamp_s, mocap = "", wire.seconds_of(message), not self._is_amcl
        # Motion capture that has lost a moving body may repeat its last pose under new stamps.
        repeated = mocap and fix == self._last_fix and not self.is_at_rest(now_s)
        if repeated or not self._history or not self._fixes.hear(stamp_s, now_s):
            return
        self._last_fix = fix
        if mocap:  # it has a clock of its own, while AMCL shares the odometry's
            stamp_s = self._odometry.sender_s(stamp_s + self._fixes.lag_s)
        then = next((old for old in reversed(self._history) if old.stamp_s <= stamp_s), self._history[0])
        odometry = then.pose_at(stamp_s)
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
            return f"motion capture gives no fresh pose on {topic}"
        if source == "amcl" and (not self.has_fix or self._driven > AMCL_SILENT_M):
            return f"AMCL gives no fresh pose on {topic}. Set its initial pose"
        return ""

    def locate(self, body: Body, now_s: float) -> None:
        """Write its pose, velocity and slack. With no fix, it is shown on its mark."""
        pose, speed, turn, body.slack = self._mark, 0.0, 0.0, 0.0
        if self.has_fix:
            last, age_s = self._history[-1], min(self._odometry.age_s(now_s), self._timeout_s)
            pose, speed, turn = self._origin.then(last.pose_at(last.stamp_s + age_s)), last.speed, last.turn
            body.slack = self._slack + 0.5 * self._robot.base.accel * age_s * age_s
        velocity = cmath.rect(speed, pose.yaw)
        body.x, body.y, body.yaw = pose.at.real, pose.at.imag, pose.yaw
        body.vx, body.vy, body.turn = velocity.real, velocity.imag, turn

    @property
    def _is_amcl(self) -> bool:
        return self._robot.pose_source == "amcl"

    @property
    def _slack(self) -> float:
        robot = self._robot
        fresh = AMCL_ERROR * self._is_amcl if robot.pose_error is None else robot.pose_error
        return 0.0 if robot.virtual else fresh + robot.drift * self._driven

    def _read_fix(self, message: Any) -> Planar:
        if not self._is_amcl:
            return self._frames.to_arena(message.header.frame_id, message.pose)
        variances = message.pose.covariance[0], message.pose.covariance[7]
        wire.check_plausible("it", variances)
        if max(variances) > AMCL_WIDEST_SPREAD**2:
            raise PeError(f"AMCL is unsure by {math.sqrt(max(variances)):.2f} m. Let it converge")
        return self._frames.to_arena(message.header.frame_id, message.pose.pose)

    def _fix(self, in_arena: Planar, in_odometry: Planar) -> None:
        self._origin, self.has_fix = in_arena.then(in_odometry.inverse()), True
        self._driven = self._turned = 0.0

    def _wheel_travel(self, forward: float, turned: float) -> float:
        return abs(forward) + 0.5 * self._robot.base.wheel_separation * abs(turned)


def _jump(expected: Planar, found: Planar, slack_m: float, slack_rad: float) -> str:
    metres, radians = abs(found.at - expected.at), abs(wrap(found.yaw - expected.yaw))
    if metres > JUMP_M + slack_m or radians > JUMP_RAD + slack_rad:
        return f"it jumped by {metres:.2f} m and {math.degrees(radians):.0f} degrees"
    return ""
