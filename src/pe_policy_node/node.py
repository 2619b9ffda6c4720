"""Answers each tracks message with a command of the same stamp. It has no clock of its own."""

from geometry_msgs.msg import PoseStamped, TwistStamped
from std_msgs.msg import UInt8MultiArray

from pe_core.errors import PeError
from pe_core.maps.survey import release_rows
from pe_core.planar import Planar
from pe_core.play.pilot import Pilot
from pe_core.play.wire import Tracks, tick_of
from pe_core.policies.players import identity
from pe_core.policies.policy import Policy
from pe_core.state import Command
from pe_core.transitions import Decision
from pe_policy_node.belief import BeliefView
from pe_policy_node.inputs import Inputs
from pe_ros import convert, topics
from pe_ros.events import Events
from pe_ros.health import Health
from pe_ros.node import PeNode

_GOAL_LASTS_NS = 500_000_000


class PolicyNode:
    """Callbacks run one at a time, so new weights always arrive between two steps."""

    def __init__(
        self, node: PeNode, pilot: Pilot, spec: str | None = None, *, on_clock: bool = False
    ) -> None:
        """`spec` is the name that the pilot's player was loaded by.

        `on_clock`, tracks come several times a tick, and commands go to the robot's watchdog.
        """
        self.answers = 0
        self._on_clock = on_clock
        self._step: int | None = None
        self._pilot = pilot
        self._stamp_ns: int | None = None
        self._episode: int | None = None
        self._decision: Decision | None = None
        robot = pilot.game.robot_names[pilot.robot]
        self._robot = robot
        self._command = TwistStamped()
        self._command.header.frame_id = f"{robot}/base_link"
        self._health = Health(node)
        self._events = Events(node)
        self._events.publish("player", 0, robot=robot, seed=pilot.seed, **identity(pilot.player, spec))
        self._commands = (topics.cmd_vel_raw if on_clock else topics.cmd_vel)(robot).publisher(node)
        self._decisions = topics.decision(robot).publisher(node)
        topics.weights(pilot.team).subscribe(node, self.on_weights)
        self._goal = -_GOAL_LASTS_NS, Planar(0j, 0.0)
        if on_clock:
            topics.goal(robot).latest.subscribe(node, self.on_goal)
        self._belief = BeliefView(node, pilot) if pilot.game.memory_size else None
        self.inputs = Inputs(node, pilot.game, robot, self._health, self._answer, on_clock=on_clock)

    def _answer(self, stamp_ns: int, episode: int, tracks: Tracks) -> None:
        step = tick_of(self._pilot.game, stamp_ns) if self._on_clock else stamp_ns
        if (step, episode) != (self._step, self._episode):  # a repeated step gets the same answer again
            if episode != self._episode:
                self._pilot.begin(episode)
            self._step, self._stamp_ns, self._episode = step, stamp_ns, episode
            command, self._decision = self._play(stamp_ns, episode, tracks)
            convert.write_command(self._pilot.game, command, self._command.twist)
        self._command.header.stamp = convert.to_time(stamp_ns)
        decision = self._decision if stamp_ns == self._stamp_ns else None
        if decision and self._decisions.get_subscription_count():
            self._decisions.publish(convert.write_decision(stamp_ns, episode, decision))
        self._commands.publish(self._command)
        if decision and self._belief:
            self._belief.publish()
            release_rows()
        self.answers += 1

    def _play(self, stamp_ns: int, episode: int, tracks: Tracks) -> tuple[Command, Decision | None]:
        """Between a fleet's episodes the robot stands still, unless the referee has just given it a goal."""
        if not self._on_clock or episode:
            return self._pilot.step(tracks)
        if abs(stamp_ns - self._goal[0]) < _GOAL_LASTS_NS:
            return self._pilot.travel(tracks, self._goal[1]), None
        return (0.0, 0.0, 0.0), self._pilot.step(tracks)[1]

    def on_goal(self, message: PoseStamped) -> None:
        try:
            self._goal = convert.stamp_of(message), convert.read_pose(message)
        except PeError as error:
            self._health.drop("goals", error)

    def on_weights(self, message: UInt8MultiArray) -> None:
        try:
            policy = Policy.from_bytes(bytes(message.data))
            self._pilot.swap(policy)
        except PeError as error:
            self._health.drop("weights", error)
            return
        self._health.values["weights_version"] = policy.version
        self._events.publish("weights", self._stamp_ns or 0, robot=self._robot, version=policy.version)
