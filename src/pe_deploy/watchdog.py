"""Decides what one base is sent. Every method takes the local monotonic time, so none reads a clock."""

import math
from collections import deque
from collections.abc import Mapping

from pe_core.geometry import clip, wrap
from pe_core.planar import Planar
from pe_core.state import Body, Pair
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.odometry import LINK_TIMEOUT_S, Odometry
from pe_deploy.manual import ManualDrive
from pe_deploy.pulse import Pulse
from pe_deploy.signals import Heartbeat, Outlook, Status

ZERO = (0.0, 0.0)
MANUAL_HOLD_S = 0.5
"""A person's command lasts this long. Silence after it is no fault, as a keyboard sends only on a key."""

STALL_TRAVEL = 0.15
STALL_PROGRESS = 0.02
"""Wheels that are told to travel that far, and for `delay_s` more, must be seen to travel this far."""

_REMEMBERED_COMMANDS = 200
_OUTLOOK_LASTS_S = 1.0


class Watchdog:
    """It arms only by seeing the heartbeat change from disarmed to armed. So every stop latches."""

    def __init__(self, fleet: Fleet, name: str) -> None:
        self.armed = False
        self.reason = ""
        self.limited = 0
        """How many commands it has had to cut down to the speed limits, or to filter."""
        self.wiring = ["its topics are not checked yet"]
        self.guard = Pulse()
        self.odometry = Pulse()
        self._robot, self._game, self._digest = fleet.robot(name), fleet.game, fleet.digest()
        self._me = fleet.game.robot_names.index(name)
        self._timeout_s = fleet.timeout_s
        self._body = fleet.game.bodies()[self._me]
        self._person = self._new_person()
        self._files = f"fleet file or map ({fleet.map_place})" if fleet.arena.map else "fleet file"
        self._beats = Pulse()
        self._beat: Heartbeat | None = None
        self._armed_stamp_s = math.inf
        self._tracks_stamp_s = -math.inf  # of the tracks behind the wish
        self._wish, self._wished_s = ZERO, -math.inf
        self._sent, self._stepped_s = ZERO, -math.inf
        self._last_moved, self._travel_since = Planar(0j, 0.0), 0.0
        self._own_commands: deque[Pair] = deque(maxlen=_REMEMBERED_COMMANDS)
        self._pressed_s = self._overridden_s = self._outlook_s = -math.inf
        self._blindness = ""

    def trip(self, reason: str) -> None:
        """Stop until armed again."""
        if self.armed:
            self.armed, self.reason = False, reason

    def press(self, reason: str, now_s: float) -> None:
        """A person's stop on the robot. The referee learns of it even if it was not armed."""
        self.armed, self.reason, self._pressed_s = False, reason, now_s

    def overhear(self, command: Pair, now_s: float) -> bool:
        """Take whatever its base is sent, and say whether another node is driving that."""
        if foreign := command != ZERO and command not in self._own_commands:
            self._overridden_s = now_s
            self.trip(self.problems(now_s)[0])
        return foreign

    def hear_beat(self, beat: Heartbeat, now_s: float) -> None:
        last, was_fresh = self._beat, self._beats.age_s(now_s) <= self._timeout_s
        same_referee = last is not None and last.referee == beat.referee
        if not same_referee:
            self.trip("it hears a second referee")
            self._beats, self._tracks_stamp_s = Pulse(), -math.inf
        if not self._beats.hear(beat.stamp_s, now_s):
            return
        self._beat = beat
        if not beat.armed:
            self.trip(beat.reason)
        elif last and same_referee and was_fresh and not last.armed:
            self.armed, self.reason, self._armed_stamp_s = True, "", beat.stamp_s
            self._wish, self._travel_since = ZERO, 0.0
            self._person = self._new_person()

    def hear_policy(self, command: Pair, tracks_stamp_s: float, now_s: float) -> None:
        """A policy's command has the stamp of the tracks that it answers."""
        if self._is_news(tracks_stamp_s, now_s):
            self._wish = command if tracks_stamp_s >= self._armed_stamp_s else ZERO

    def hear_person(self, command: Pair, now_s: float) -> None:
        self._wish, self._wished_s = command, now_s

    def hear_tracks(self, tracks: Mapping[str, Body], stamp_s: float, now_s: float) -> None:
        """Needed only to filter a person's commands."""
        if self._person and self._robot.name in tracks and self._is_news(stamp_s, now_s):
            self._person.tracks = tracks

    def hear_outlook(self, outlook: Outlook, now_s: float) -> None:
        """Perception also withholds its tracks, so the robot stops even if this is lost."""
        self._blindness, self._outlook_s = outlook.problem, now_s
        if outlook.problem:
            self.trip(outlook.problem)

    def hear_odometry(self, odometry: Odometry, now_s: float) -> None:
        pose, last = odometry.pose, self._last_moved
        progress = abs(pose.at - last.at) + self._game.half_track * abs(wrap(pose.yaw - last.yaw))
        if self.odometry.hear(odometry.stamp_s, now_s) and progress > STALL_PROGRESS:
            self._last_moved, self._travel_since = pose, 0.0

    def problems(self, now_s: float) -> list[str]:
        """Why it may not move now."""
        timeout_s = self._timeout_s
        odometry_s = timeout_s if self._robot.runs_onboard else max(timeout_s, LINK_TIMEOUT_S)
        found = []
        if now_s - self._overridden_s < timeout_s:
            found.append(f"another node drives it on {self._robot.topic('cmd_vel')}")
        if now_s - self._pressed_s < timeout_s:  # a start that crossed the stop on its way moves nothing
            found.append("it has just been stopped on the robot")
        no_tracks = self._beats.sender_s(now_s) - self._tracks_stamp_s > timeout_s
        # A referee that falls silent may have sent its last tracks a beat before its last heartbeat.
        if self._beats.age_s(now_s) > (timeout_s / 2 if no_tracks else timeout_s):
            found.append("the referee's heartbeat is stale")
        elif self._beat and self._beat.fleet != self._digest:
            found.append(f"its {self._files} differs from the referee's. Copy it again, and restart")
        elif self._blindness and now_s - self._outlook_s < _OUTLOOK_LASTS_S:
            found.append(self._blindness)
        elif no_tracks:
            nodes = ["policy"] * (not self._robot.manual) + ["perception"] * self._robot.perceives
            found.append(", or ".join(["its tracks are stale", *(f"its {node} is silent" for node in nodes)]))
        if self.odometry.age_s(now_s) > odometry_s:
            found.append(f"its odometry on {self._robot.topic('odom')} is stale")
        if self.guard.age_s(now_s) > timeout_s:
            found.append("its guard is silent")
        return self.wiring or found

    def step(self, now_s: float) -> Pair:
        """The command to send now. A stop is a zero at once, whatever the acceleration limits."""
        elapsed_s, self._stepped_s = now_s - self._stepped_s, now_s
        if elapsed_s > self._timeout_s:
            self.trip("its watchdog was frozen")
        if problems := self.problems(now_s):
            self.trip(problems[0])
        if self._travel_since > STALL_TRAVEL + self._body.top_speed * self._game.delay_s:
            self.trip(
                "its odometry does not follow its commands. Is it stuck, or later than rules.delay_s, or are"
                " the topics mixed up?"
            )
        if not self.armed:
            self._sent = ZERO
            return ZERO
        game, (speed, turn) = self._game, self._allowed(now_s)
        self._sent = speed, turn = game.limit(
            self._body,
            self._sent[0] + clip(speed - self._sent[0], game.accel * elapsed_s),
            self._sent[1] + clip(turn - self._sent[1], game.turn_accel * elapsed_s),
        )
        self._own_commands.append(self._sent)
        self._travel_since += (self._robot.base.in_steps(speed) + game.half_track * abs(turn)) * elapsed_s
        return self._sent

    def status(self, now_s: float) -> Status:
        return Status(
            fleet=self._digest,
            stamp_s=now_s,
            armed=self.armed,
            reason=self.reason,
            heard_s=max(self._beats.stamp_s, 0.0),
            lag_s=self._beats.lag_s,
            problems=self.problems(now_s),
            pressed_s=max(self._pressed_s, 0.0),
        )

    def _new_person(self) -> ManualDrive | None:
        """The first one makes the map's chart, so that is done before this watchdog is ever heard."""
        return ManualDrive(self._game, self._me) if self._robot.manual else None

    def _is_news(self, stamp_s: float, now_s: float) -> bool:
        """Take a stamp of the referee's, unless it is old or lies in the future."""
        news = self._tracks_stamp_s < stamp_s < self._beats.sender_s(now_s) + self._timeout_s
        if news:
            self._tracks_stamp_s = stamp_s
        return news

    def _allowed(self, now_s: float) -> Pair:
        """The wish, forwards only and within the speed limits. A policy has filtered its own."""
        game, let_go = self._game, self._robot.manual and now_s - self._wished_s > MANUAL_HOLD_S
        wish = ZERO if let_go else self._wish
        allowed = game.limit(self._body, max(wish[0], 0.0), clip(wish[1], game.top_turn))
        if self._person:
            allowed = self._person.filtered(allowed, now_s)
        self.limited += math.dist(allowed, wish) > 1e-6
        return allowed
