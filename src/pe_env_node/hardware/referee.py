"""Publishes the tracks and the heartbeat, and serves `/pe/start`, `/pe/stop` and `/pe/placed`."""

import json
import math
import re
from collections.abc import Callable, Mapping
from functools import partial

import click
from rcl_interfaces.msg import ParameterValue, SetParametersResult
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from pe_core.errors import PeError
from pe_core.play.wire import NS_PER_S, tick_of
from pe_deploy.arming import Arming
from pe_deploy.fleet import Fleet
from pe_deploy.memory import Memory
from pe_deploy.series import FIRST_COUNTDOWN_S
from pe_deploy.signals import CANCELLED, Status
from pe_env_node.hardware import sources
from pe_env_node.hardware.conductor import Conductor
from pe_env_node.hardware.episodes import Episodes
from pe_env_node.hardware.link import Link
from pe_env_node.hardware.outputs import Outputs
from pe_env_node.tf_tree import fleet_tree
from pe_ros import mailbox, topics
from pe_ros.health import Health
from pe_ros.real_time import StopButton, beats, steady_s
from pe_ros.slow_service import SlowService

CONFIRM_S = 2.0
"""How long robots have to confirm a stop, and to come to rest."""

_ADVICE_PERIOD_S = 0.25
_DISCOVERY_S = 5.0
_GAZEBO_START_S = 15.0


class HardwareReferee:
    """In a rehearsal, the mock bases report true contacts, and carry the robots back after each episode."""

    def __init__(
        self, node: Node, fleet: Fleet, link: Link, *, rehearsal: bool, auto_start: bool, seed: int = 0
    ) -> None:
        self._node, self._fleet, self._link = node, fleet, link
        self._rehearsal, self._auto_start = rehearsal, auto_start
        self._button = StopButton(mailbox.REFEREE)
        self._memory = None if rehearsal else Memory(fleet.path)
        self._arming = Arming(fleet, never_armed=not self._memory or self._memory.never_armed())
        self._health = Health(node)
        self.episodes = Episodes(node, fleet.game, self._arming.bodies, self._health, seed)
        self._outputs = Outputs(node, self.episodes.match, fleet.robots)
        self._conductor = Conductor(node, fleet, link, seed, self._complain)
        self._tf = fleet_tree(node, fleet, rehearsal=rehearsal)
        self._was_armed = self._carrying = self._unrecorded = self._auto_start_due = False
        self._tick, self._true_contacts, self._caller_due_s = 0, 0, -math.inf
        self._waiting: list[tuple[float, Callable[[], None]]] = []  # for all to be at rest, or until then
        self._advice, self._advised = "", ""
        self._quiet_until_s = steady_s() + _DISCOVERY_S + rehearsal * _GAZEBO_START_S
        self._heartbeats = topics.HEARTBEAT.publisher(node)
        topics.GAME.publisher(node).publish(String(data=fleet.game.to_json()))
        for me, robot in enumerate(fleet.robots):
            complain = partial(self._complain, robot.name)
            sources.follow(node, robot, self._arming.localisers[me], link, complain)
            sources.listen(
                node, topics.watchdog(robot.name).latest, link, partial(self._on_status, me), complain
            )
        sources.follow_tf(node, fleet, self._arming.localisers, link, self._complain)
        if rehearsal:
            topics.EVENTS.subscribe(node, self._on_event)
        node.create_service(Trigger, topics.PLACED, lambda *_: _answer(self._placed))
        self._stops = SlowService(node, Trigger, topics.STOP)
        self._starts = SlowService(node, Trigger, topics.START)
        self._requests = SlowService(node, SetParametersAtomically, topics.REQUEST_START)
        node.create_timer(_ADVICE_PERIOD_S, self._advise)

    def await_recorder(self) -> None:
        """No episode begins until the recorder hears every robot."""

        def on_begun(_: object) -> None:
            self._unrecorded = False

        self._unrecorded = True
        topics.RECORDED.subscribe(self._node, on_begun)

    def serve(self, episodes: float) -> None:
        """Until that many episodes are over. Whatever ends it, the last heartbeat is a disarmed one."""
        try:
            for now_s in beats(self._node, lambda: self._arming.armed != self._was_armed):
                self._step(now_s)
                if len(self.episodes.outcomes) >= episodes and now_s > self._caller_due_s:
                    return
        finally:
            self._link = Link()
            self._arming.press("the referee was ended", now_s := steady_s())
            self._step(now_s)
            for _, finish in self._waiting:
                finish()

    def _step(self, now_s: float) -> None:
        arming, stamp_ns = self._arming, int(now_s * NS_PER_S)
        self._link.deliver(now_s)
        arming.update(now_s)
        self._take_calls(now_s)
        tick = tick_of(self._fleet.game, stamp_ns)
        if arming.armed and self._was_armed and tick != self._tick:
            self._play(now_s)
        beat = String(data=arming.beat(now_s).model_dump_json())
        self._link.carry(lambda _: self._heartbeats.publish(beat))
        episode = self.episodes.number if arming.armed and self.episodes.playing else 0
        self._outputs.publish(self._link, stamp_ns, episode, new_tick=tick != self._tick)
        if tick != self._tick:
            self._tf.publish(
                stamp_ns, arming.bodies, lambda: [each.odom_origin for each in arming.localisers]
            )
        if self._was_armed and not arming.armed:
            self._end(now_s)
        self._was_armed, self._tick = arming.armed, tick
        while self._waiting and (now_s > self._waiting[0][0] or self._is_settled(now_s)):
            self._waiting.pop(0)[1]()
        self._health.values.update(armed=arming.armed, episode=self.episodes.number, last_stop=arming.reason)

    def _play(self, now_s: float) -> None:
        """One tick of an episode, or of the way to the next. In a series, only the last outcome disarms."""
        arming, episodes, series = self._arming, self.episodes, self._conductor.series
        if series and (low := self._conductor.low_batteries(now_s)):
            arming.stop(low[0], now_s)
        elif episodes.playing:
            if (ending := episodes.tick()) and series and series.left:
                self._halt(ending, now_s)
            elif ending:
                arming.stop(ending, now_s)
        elif series and series.ready and not self._waiting:
            episodes.begin(int(now_s * NS_PER_S), in_series=True)
        elif series and not self._waiting:
            try:
                self._conductor.guide(series, arming.bodies, now_s)
            except PeError as error:
                arming.stop(str(error), now_s)
            while series.news:
                _say(series.news.popleft())

    def _halt(self, reason: str, now_s: float) -> None:
        self.episodes.halt(int(now_s * NS_PER_S), reason)
        self._waiting.append((now_s + CONFIRM_S, self._conclude))

    def _end(self, now_s: float) -> None:
        """It has been disarmed."""
        series, self._conductor.series = self._conductor.series, None
        if series and (series.left or not self.episodes.playing or self.episodes.match.running):
            _say(f"The series is ended by {self._arming.reason}.")
        if self.episodes.playing:
            self._halt(self._arming.reason, now_s)

    def _is_settled(self, now_s: float) -> bool:
        if self._arming.armed:
            return all(localiser.is_at_rest(now_s) for localiser in self._arming.localisers)
        return not self._arming.unconfirmed(now_s)

    def _take_calls(self, now_s: float) -> None:
        """Stops come first, so a start that arrived within the same beat counts as asked for before them."""
        arming = self._arming
        if reason := self._button.pressed():
            arming.press(reason, now_s)
            if reason == mailbox.PE_STOP:  # which has yet to load ROS, and will then ask for a confirmation
                self._caller_due_s = now_s + _DISCOVERY_S
        for _, respond in self._stops.calls():
            arming.press("a stop request", now_s)
            self._waiting.append((now_s + CONFIRM_S, partial(self._confirm, respond)))
        for _, respond in self._starts.calls():
            respond(_answer(partial(self._start, now_s, {})))
        for request, respond in self._requests.calls():
            answer = _answer(
                partial(self._start, now_s, {each.name: each.value for each in request.parameters})
            )
            result = SetParametersResult(successful=answer.success, reason=answer.message)
            respond(SetParametersAtomically.Response(result=result))
        if self._auto_start_due and not arming.held:
            _answer(partial(self._start, now_s, {}))
        self._auto_start_due = False

    def _conclude(self) -> None:
        now_s, self._advised = steady_s(), ""
        outcome = self.episodes.conclude(
            int(now_s * NS_PER_S), self._true_contacts if self._rehearsal else None
        )
        reach = f", with a capture distance of {outcome.capture_distance:.2f} m" * outcome.success
        _say(f"[{outcome.episode}] {outcome.describe()}{reach}")
        self._carrying, self._true_contacts = self._rehearsal and not outcome.starts, 0
        if self._conductor.series:
            self._conductor.series.set_out(outcome.episode + 1, now_s)

    def _hindrances(self) -> list[str]:
        if self._waiting or self._was_armed != self._arming.armed:
            return ["The robots are still stopping."]
        if self._carrying:
            return ["The rehearsal is carrying the robots back to their marks."]
        unrecorded = ["The recorder does not hear every robot yet."] * self._unrecorded
        return self._arming.hindrances(steady_s()) or unrecorded

    def _start(self, now_s: float, given: Mapping[str, ParameterValue]) -> str:
        """`given` are the parameters of `topics.REQUEST_START`. A cancelled start vouches for nothing."""
        asked_s = min(given["asked_s"].double_value, now_s) if "asked_s" in given else now_s
        referee = given["referee"].string_value if "referee" in given else self._arming.name
        self._arming.check_current(asked_s, referee)
        if "placed" in given and given["placed"].bool_value:
            self._placed()
        count = given["episodes"].integer_value if "episodes" in given else 0
        if count > 0 and (refusals := self._conductor.refusals):
            raise PeError("\n".join([f"{CANCELLED}.", *refusals]))
        if hindrances := self._hindrances() or (count > 0 and self._conductor.hindrances(now_s)):
            raise PeError("\n".join(hindrances))
        if self._memory:
            self._memory.note_arming()
        self._arming.arm(now_s)
        if count > 0 and (series := self._conductor.begin(count)):
            series.set_out(self.episodes.number + 1, now_s)
            purpose = f"a series of {count}. They drive to their starts in {FIRST_COUNTDOWN_S} s"
        else:
            self._true_contacts = 0
            self.episodes.begin(int(now_s * NS_PER_S))
            purpose = f"episode {self.episodes.number}"
        _say(armed := f"Armed {', '.join(self._fleet.game.robot_names)} for {purpose}.")
        return armed

    def _placed(self) -> str:
        self._arming.placed()
        self._carrying = False
        return "The robots with only odometry are taken to be on their marks."

    def _confirm(self, respond: Callable[[Trigger.Response], None]) -> None:
        if silent := ", ".join(self._arming.unconfirmed(steady_s())):
            message = f"No stop was confirmed by {silent}. Stop them by hand."
        else:
            message = f"Stopped and at rest: {', '.join(self._fleet.game.robot_names)}."
        respond(Trigger.Response(success=not silent, message=message))
        self._caller_due_s = -math.inf

    def _on_status(self, robot: int, message: String, now_s: float) -> None:
        self._arming.hear_status(robot, Status.read(message.data), now_s)

    def _on_event(self, message: String) -> None:
        self._true_contacts += json.loads(message.data)["event"] == "contact"

    def _complain(self, robot: str, problem: str, now_s: float) -> None:
        if self._arming.armed or "jumped" not in problem:  # a robot that is carried jumps
            self._health.drop(robot, problem)
        self._arming.stop(f"{robot}: {problem}", now_s)

    def _advise(self) -> None:
        """Say what is in the way of the next episode, once that has held still for a moment."""
        located = zip(self._fleet.robots, self._arming.localisers, strict=True)
        if all(localiser.has_fix for robot, localiser in located if robot.pose_source != "odometry"):
            self._outputs.offer_map()
        if self._arming.armed or self._waiting:
            return
        hindrances = self._hindrances()
        if not hindrances and self._auto_start and not self._arming.held:
            self._auto_start_due = True
            return
        text = "\n  ".join(["Not ready:", *hindrances]) if hindrances else self._ready()
        gist = re.sub(r"\d+\.\d+", "", text)
        if gist == self._advice != self._advised and (not hindrances or steady_s() > self._quiet_until_s):
            self._advised, self._quiet_until_s = gist, -math.inf
            _say(text)
        self._advice = gist

    def _ready(self) -> str:
        alone = [
            robot for robot in self._fleet.robots if robot.pose_source == "odometry" and not robot.virtual
        ]
        marks = [] if self._rehearsal else [f"{robot.name} must stand at {robot.start}" for robot in alone]
        return "\n  ".join(["Ready. `pe start` arms the robots.", *marks])


def _answer(act: Callable[[], str]) -> Trigger.Response:
    try:
        return Trigger.Response(success=True, message=act())
    except PeError as error:
        return Trigger.Response(success=False, message=str(error))


def _say(text: str) -> None:
    click.echo(text, err=True)
