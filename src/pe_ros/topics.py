"""Every topic's name, type and quality of service, declared once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.node import Node
from rclpy.publisher import Publisher, PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan, MultiDOFJointState
from std_msgs.msg import Empty, Float32MultiArray, Float64MultiArray, Int64, String, UInt8MultiArray
from visualization_msgs.msg import MarkerArray

from pe_core.errors import PeError
from pe_core.play.wire import FRAME  # noqa: F401


@dataclass(frozen=True)
class Topic:
    """If `latched`, a late subscriber gets the last `depth` messages.

    Its ends have no QoS event handlers, each of which would slow every wait of the node. The other end of
    a mismatch still reports it.
    """

    name: str
    type: Any
    depth: int = 10
    latched: bool = False
    reliable: bool = True

    @property
    def latest(self) -> "Topic":
        """To subscribe on the clock: only the newest message counts, and a lost one holds up no other."""
        return replace(self, depth=1, reliable=False)

    @property
    def qos(self) -> QoSProfile:
        durability = DurabilityPolicy.TRANSIENT_LOCAL if self.latched else DurabilityPolicy.VOLATILE
        reliability = ReliabilityPolicy.RELIABLE if self.reliable else ReliabilityPolicy.BEST_EFFORT
        return QoSProfile(depth=self.depth, durability=durability, reliability=reliability)

    def publisher(self, node: Node) -> Publisher:
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        return node.create_publisher(self.type, self.name, self.qos, event_callbacks=quiet)

    def subscribe(self, node: Node, callback: Callable[[Any], None]) -> Subscription:
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        return node.create_subscription(self.type, self.name, callback, self.qos, event_callbacks=quiet)


GAME = Topic("/pe/game", String, depth=1, latched=True)
POSES = Topic("/pe/poses", MultiDOFJointState)
MAP = Topic("/map", OccupancyGrid, depth=1, latched=True)
EVENTS = Topic("/pe/events", String, depth=100, latched=True)
TRANSITIONS = Topic("/pe/transitions", Float32MultiArray, depth=1000)
RECORDED = Topic("/pe/recorded", Int64, depth=1, latched=True)
MARKERS = Topic("/pe/markers", MarkerArray)
DIAGNOSTICS = Topic("/diagnostics", DiagnosticArray)
CLOCK = Topic("/clock", Clock)
STARTING = Topic("/pe/starting", Empty)
"""It carries nothing. A node is a publisher of it for as long as it is getting ready."""

HEARTBEAT = Topic("/pe/heartbeat", String, depth=1)
START, STOP, PLACED = "/pe/start", "/pe/stop", "/pe/placed"
"""Services, of type `std_srvs/Trigger`."""

PAUSE, RESUME, STEP, END_EPISODE = "/pe/pause", "/pe/resume", "/pe/step", "/pe/end_episode"
"""The services of a simulation's referee, of the same type."""

REQUEST_START = "/pe/request_start"
"""A start that says when it was asked for, as the parameters `referee` and `asked_s`, on that one's clock.

`placed` also does what `PLACED` does, and `episodes` asks for a series. Its type is
`rcl_interfaces/SetParametersAtomically`, the standard service that takes named values.
"""


def tracks(robot: str) -> Topic:
    return Topic(f"/{robot}/tracks", MultiDOFJointState)


def referee_tracks(robot: str) -> Topic:
    """For a real robot whose perception node adds its scan's points to them."""
    return Topic(f"/{robot}/referee_tracks", MultiDOFJointState)


def scan(robot: str) -> Topic:
    return Topic(f"/{robot}/scan", LaserScan)


def outlook(robot: str) -> Topic:
    return Topic(f"/{robot}/perception", String, depth=1)


def initial_pose(robot: str) -> Topic:
    return Topic(f"/{robot}/initialpose", PoseWithCovarianceStamped, depth=1, reliable=False)


def goal(robot: str) -> Topic:
    return Topic(f"/{robot}/goal", PoseStamped, depth=1)


def ground_truth(robot: str) -> Topic:
    """A simulated robot's true pose, when its odometry drifts."""
    return Topic(f"/{robot}/ground_truth", Odometry)


def team(name: str) -> Topic:
    return Topic(f"/pe/team/{name}", MultiDOFJointState, depth=100)


def cmd_vel(robot: str) -> Topic:
    return Topic(f"/{robot}/cmd_vel", TwistStamped)


def cmd_vel_raw(robot: str) -> Topic:
    return Topic(f"/{robot}/cmd_vel_raw", TwistStamped)


def watchdog(robot: str) -> Topic:
    return Topic(f"/{robot}/watchdog", String, depth=1)


def decision(robot: str) -> Topic:
    return Topic(f"/{robot}/decision", Float64MultiArray, depth=100)


def odom(robot: str) -> Topic:
    return Topic(f"/{robot}/odom", Odometry)


def robot_description(namespace: str) -> Topic:
    return Topic(f"/{namespace}/robot_description", String, depth=1, latched=True)


def has_tf() -> bool:
    """Every real ROS has `tf2_msgs`, and the wheels of the extra `ros` lack it."""
    return find_spec("tf2_msgs") is not None


def tf(name: str = "/tf") -> Topic:
    if not has_tf():
        raise PeError("TF needs the package tf2_msgs. Source a ROS 2: the wheels of the extra `ros` lack it.")
    from tf2_msgs.msg import TFMessage

    return Topic(name, TFMessage, depth=100)


def tf_static(name: str = "/tf") -> Topic:
    return replace(tf(f"{name}_static"), latched=True)


def weights(team: str) -> Topic:
    return Topic(f"/pe/weights/{team}", UInt8MultiArray, depth=1, latched=True)
