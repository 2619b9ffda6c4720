"""The referee's rules for arming and stopping a fleet. Every method takes the time, so none reads a clock."""

import math
import uuid
from collections.abc import Iterator

from pe_core.errors import PeError
from pe_core.geometry import distance
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.localiser import Localiser
from pe_deploy.pulse import Pulse
from pe_deploy.signals import CANCELLED, Heartbeat, Status

ROUND_TRIP_SPARE_S = 0.1
"""The safety filter's horizon holds a spare tick, so a round trip may exceed its delay by this much."""

ON_MARK = 0.1


class Arming:
    """Knows where every robot is and what its watchdog says. Any problem stops them all."""

    def __init__(self, fleet: Fleet, *, never_armed: bool = False) -> None:
        """Unless `never_armed`, a robot with only odometry waits for `placed`."""
        self.armed = False
        self.reason = ""
        self.held = False
        """Whether a person has stopped it since it last armed."""
        self.name = uuid.uuid4().hex[:8]
        self.bodies = fleet.marks()
        self.localisers = [Localiser(fleet, robot, never_armed=never_armed) for robot in fleet.robots]
        self._fleet, self._game, self._digest = fleet, fleet.game, fleet.digest()
        self._pulses = [Pulse() for _ in fleet.robots]
        self._statuses: dict[int, Status] = {}
        self._changed_s = -math.inf  # when it last armed or stopped
        self._last_stop = -math.inf, ""

    def hear_status(self, robot: int, status: Status, now_s: float) -> None:
        if not self._pulses[robot].hear(status.stamp_s, now_s):
            return
        last, self._statuses[robot] = self._statuses.get(robot), status
        if status.pressed_s > (last.pressed_s if last else 0.0):
            pressed_s = min(status.pressed_s + self._pulses[robot].lag_s, now_s)
            self.press(f"{self._game.robot_names[robot]}: {status.reason}", now_s, pressed_s)
        if self.armed and not status.armed and status.heard_s >= self._changed_s:
            reason = status.reason or "its watchdog missed the start"
            self.stop(f"{self._game.robot_names[robot]}: {reason}", now_s)

    def check_current(self, asked_s: float, referee: str) -> None:
        """Refuse a start that was asked for at or before the last stop, or of another referee."""
        if referee != self.name:
            raise PeError(f"{CANCELLED}, as the referee that it was meant for has ended.")
        if not asked_s > self._last_stop[0]:
            raise PeError(f"{CANCELLED} by a later stop: {self._last_stop[1]}.")

    def arm(self, now_s: float) -> None:
        """Anchor the robots that have only odometry, and arm. Raises `PeError` with what is in the way."""
        if hindrances := self.hindrances(now_s):
            raise PeError("\n".join(hindrances))
        for localiser in self.localisers:
            localiser.anchor()
        self.armed, self.held, self.reason, self._changed_s = True, False, "", now_s

    def stop(self, reason: str, now_s: float) -> None:
        """The first reason is the one that is kept."""
        if self.armed:
            self.armed, self.reason, self._changed_s = False, reason, now_s
            self._last_stop = now_s, reason

    def press(self, reason: str, now_s: float, pressed_s: float | None = None) -> None:
        """A person's stop, made now or at `pressed_s`. Unlike a fault, it counts while disarmed too."""
        self.stop(reason, now_s)
        self.held, self._last_stop = True, max(self._last_stop, (pressed_s or now_s, reason))

    def placed(self) -> None:
        """Someone vouches that the robots with only odometry stand on their marks."""
        if self.armed:
            raise PeError("An episode is running.")
        for localiser in self.localisers:
            localiser.vouch()

    def update(self, now_s: float) -> None:
        """Bring `bodies` up to date, and stop on any problem."""
        for localiser, body in zip(self.localisers, self.bodies, strict=False):
            if not self.armed:
                localiser.release()
            localiser.locate(body, now_s)
        if self.armed and (problem := next(self._problems(now_s), None) or next(self._trespasses(), None)):
            self.stop(problem, now_s)

    def beat(self, now_s: float) -> Heartbeat:
        return Heartbeat(
            fleet=self._digest, stamp_s=now_s, armed=self.armed, reason=self.reason, referee=self.name
        )

    def hindrances(self, now_s: float) -> list[str]:
        """All that must change before it can arm."""
        if self.armed:
            return ["An episode is running."]
        self.update(now_s)
        unsettled = [f"{name} is not at rest yet" for name in self.unconfirmed(now_s)]
        return list(self._problems(now_s)) or unsettled or self._moves()

    def unconfirmed(self, now_s: float) -> list[str]:
        """The robots that are not known to have heard the last stop, and to be at rest."""
        return [
            name
            for me, name in enumerate(self._game.robot_names)
            if self._pulses[me].age_s(now_s) > self._fleet.timeout_s
            or self._statuses[me].armed
            or self._statuses[me].heard_s < self._changed_s
            or not self.localisers[me].is_at_rest(now_s)
        ]

    def _problems(self, now_s: float) -> Iterator[str]:
        longest_s = self._game.worst_delay_s + ROUND_TRIP_SPARE_S
        for me, robot in enumerate(self._fleet.robots):
            name, pulse = robot.name, self._pulses[me]
            if pulse.age_s(now_s) > self._fleet.timeout_s:
                ask = robot.runs_onboard and me not in self._statuses
                hint = f". On the robot, run: pe deploy {self._fleet.path.name} --robot {name}" if ask else ""
                yield f"{name}: its watchdog is silent{hint}"
            elif self._statuses[me].format < 2:
                yield f"{name}: its watchdog is of an older release of pe. Install this one there"
            elif problems := self._statuses[me].problems:
                yield from (f"{name}: {problem}" for problem in problems)
            elif pulse.lag_s + self._statuses[me].lag_s > longest_s:  # the clocks' offset cancels
                yield f"{name}: a round trip takes over {longest_s:g} s. Fix the link or raise rules.delay_s"
            elif problem := self.localisers[me].problem(now_s):
                yield f"{name}: {problem}"

    def _trespasses(self) -> Iterator[str]:
        """Only what goes deeper than the margin, which pose noise cannot explain."""
        game = self._game
        for me, own in enumerate(self.bodies[: game.robots]):
            if why := self._fleet.room.outside(own, -game.margin):
                yield f"{game.body_names[me]}: it {why if self._fleet.arena.map else 'has left the arena'}"
            for name, other in list(zip(game.body_names, self.bodies, strict=True))[me + 1 :]:
                if distance(own, other) < own.radius + other.radius - game.margin:
                    yield f"{game.body_names[me]}: it overlaps {name}"

    def _moves(self) -> list[str]:
        """Who must be moved where. A robot that is located may start from any free place."""
        bodies, marks = list(self.bodies), self._fleet.marks()
        causes = {}
        for me, localiser in enumerate(self.localisers):
            if localiser.off_mark:
                causes[me], bodies[me] = (
                    "has only odometry and may be off its mark, so give `pe start --placed` after that",
                    marks[me],
                )
        for me, other, why in self._fleet.room.crowding(bodies, 0.0):
            on_mark = distance(bodies[me], marks[me]) < ON_MARK
            if other is not None and on_mark:
                causes.setdefault(other, f"is too near {self._game.robot_names[me]}")
            else:
                causes.setdefault(me, why)
        robots = self._fleet.robots
        for me, body in enumerate(bodies[: len(robots)]):
            if why := self._fleet.room.is_cut_off(body):
                causes.setdefault(me, why)
        return [f"Move {robots[me].name} to {robots[me].start}. It {causes[me]}" for me in sorted(causes)]
