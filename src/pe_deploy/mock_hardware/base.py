"""One base, as its profile says that the real one behaves."""

import cmath
import math
import random
from collections import deque
from dataclasses import dataclass

from pe_core.geometry import clip
from pe_core.planar import Planar
from pe_core.robots.unicycle import within_wheels
from pe_core.state import Body, Pair
from pe_deploy.localisation.odometry import Odometry
from pe_deploy.mock_hardware.wheels import WheelOdometry
from pe_deploy.signals import BEAT_S
from pe_deploy.spec import BY_HAND, Robot


@dataclass(frozen=True)
class Flaws:
    """What a rehearsal adds to each real robot's profile."""

    noise: float = 0.0
    wheel_delay_s: float = 0.0
    wheel_gain: float = 1.0
    place_error: float | None = None
    place_error_deg: float | None = None
    """Exactly how far off its mark it is put down. If None, by any amount that a hand may err."""


class MockBase:
    """Follows commands, and reports `body` as odometry that starts at its own zero and drifts."""

    def __init__(self, robot: Robot, body: Body, flaws: Flaws, seed: int) -> None:
        self.body = body
        self._robot = robot
        self._flaws = Flaws(place_error=0.0, place_error_deg=0.0) if robot.virtual else flaws
        self._dice = random.Random(f"{seed}/{robot.name}")
        self._hand = random.Random(f"{seed}/{robot.name}/hand")  # whatever else has been drawn
        self._orders = deque([(0.0, 0.0, (0.0, 0.0))])  # each one's arrival, expiry and command
        self.wheels = WheelOdometry(body, 0.0 if robot.virtual else robot.drift, self._dice)
        self._reported_s, self._reported_yaw = 0.0, 0.0

    @property
    def pose(self) -> Planar:
        """Where it truly is."""
        return Planar.of(self.body)

    def hear(self, command: Pair, stamp_s: float | None, now_s: float) -> None:
        """Take a `cmd_vel`, with its stamp if it has one."""
        base = self._robot.base
        wish = base.in_steps(command[0]), clip(base.in_steps(command[1]), base.top_turn)
        sent_s = stamp_s if base.times_by_stamp and stamp_s is not None else now_s
        followed = within_wheels(*wish, base.top_speed, base.wheel_separation / 2)
        self._orders.append((now_s, sent_s + (base.stops_after_s or math.inf), followed))

    def command(self, tick_end_s: float) -> Pair:
        """The mean of what the wheels follow over a tick."""
        end_s = tick_end_s - self._flaws.wheel_delay_s
        start_s, speed, turn = end_s - BEAT_S, 0.0, 0.0
        while len(self._orders) > 1 and self._orders[1][0] <= start_s:
            self._orders.popleft()
        for from_s, until_s, command in reversed(self._orders):
            share = self._flaws.wheel_gain * max(0.0, min(until_s, end_s) - max(from_s, start_s)) / BEAT_S
            speed, turn, end_s = speed + share * command[0], turn + share * command[1], min(end_s, from_s)
        return speed, turn

    def carry_to_mark(self) -> None:
        """As a person would: not exactly, and unseen by the odometry."""
        hand, metres, degrees = self._hand, self._flaws.place_error, self._flaws.place_error_deg
        metres = hand.uniform(0, BY_HAND.pose_error) if metres is None else metres
        radians = hand.uniform(0, BY_HAND.heading_error) if degrees is None else math.radians(degrees)
        (x, y, yaw), off, body = (
            self._robot.start.pose,
            cmath.rect(metres, hand.uniform(0, math.tau)),
            self.body,
        )
        body.x, body.y, body.yaw = x + off.real, y + off.imag, yaw + hand.choice((-radians, radians))
        body.vx = body.vy = body.turn = 0.0
        self.wheels.miss(body)

    def odometry(self, stamp_s: float) -> Odometry | None:
        """Call it whenever the body has moved. Returns a message if one is due."""
        self.wheels.follow(self.body)
        body, base, (at, yaw), speed = self.body, self._robot.base, self.wheels.pose, self.wheels.speed
        if (seconds := stamp_s - self._reported_s) < 1 / base.odom_hz - BEAT_S / 2:
            return None
        spike = base.turn_spikes and abs(yaw - self._reported_yaw) > math.pi
        turn = (yaw - self._reported_yaw) / seconds if spike else float(body.turn)
        self._reported_s, self._reported_yaw = stamp_s, yaw
        return Odometry(stamp_s, Planar(at + scatter(self._dice, self._flaws.noise), yaw), speed, turn)


def scatter(dice: random.Random, deviation: float) -> complex:
    """Normal noise along x and y."""
    return complex(dice.gauss(0, deviation), dice.gauss(0, deviation))
