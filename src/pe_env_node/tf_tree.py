"""Publishes each robot's description and, where `tf2_msgs` is installed, the TF tree of REP 105."""

from collections.abc import Callable, Sequence
from xml.etree.ElementTree import Element, tostring

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from std_msgs.msg import String

from pe_core.game import Game
from pe_core.games.drive.rules import DriveGame
from pe_core.planar import Planar
from pe_core.play.wire import MAP_FRAME
from pe_core.state import Bodies
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.frames import rotation_of
from pe_deploy.spec import Frame
from pe_env_node.gazebo.urdf import urdf_of
from pe_ros import convert, topics


class TfTree:
    """The arena, then `ROBOT/odom`, `ROBOT/base_link`, and the robot's wheels, which are shown at rest.

    `arena` places the arena in the frame above it. A robot that `has_own_tree` is left alone: what pe knows
    of it goes under `pe/ROBOT`.
    """

    def __init__(
        self,
        node: Node,
        game: Game,
        arena: TransformStamped | None,
        has_own_tree: Sequence[str] = (),
    ) -> None:
        fixed, self._moving = [arena] if arena else [], []
        for robot, name in enumerate(game.robot_names):
            prefix = f"pe/{name}" if name in has_own_tree else name
            urdf = urdf_of(game, robot, prefix)
            topics.robot_description(prefix).publisher(node).publish(String(data=tostring(urdf, "unicode")))
            fixed += map(_at_rest, urdf.iter("joint"))
            if isinstance(game, DriveGame):
                lidar = game.lidar_of(robot)
                place, turn = (lidar.x, lidar.y, lidar.height), rotation_of(Frame(yaw_deg=lidar.yaw_deg))
                fixed.append(
                    convert.transform(f"{prefix}/base_link", f"{prefix}/base_scan", place, turn.tolist())
                )
            odom = convert.transform(topics.FRAME, f"{prefix}/odom")
            self._moving += [odom, convert.transform(f"{prefix}/odom", f"{prefix}/base_link")]
        self._publisher = None
        if topics.has_tf():
            self._publisher, static = topics.tf().publisher(node), topics.tf_static()
            static.publisher(node).publish(static.type(transforms=fixed))

    def publish(
        self, stamp_ns: int, bodies: Bodies, odom_origins: Callable[[], Sequence[Planar]] = list
    ) -> None:
        """A robot's odometry starts from the arena's origin, unless `odom_origins` are given."""
        if not (self._publisher and self._publisher.get_subscription_count()):
            return
        stamp, poses, origins = convert.to_time(stamp_ns), [], odom_origins()
        for robot, body in enumerate(bodies[: len(self._moving) // 2]):
            origin = origins[robot] if origins else Planar(0j, 0.0)
            poses += [origin, origin.inverse().then(Planar.of(body))]
        for edge, (at, yaw) in zip(self._moving, poses, strict=True):
            edge.header.stamp, place = stamp, edge.transform.translation
            place.x, place.y = at.real, at.imag
            convert.set_yaw(edge.transform.rotation, yaw)
        self._publisher.publish(self._publisher.msg_type(transforms=self._moving))


def fleet_tree(node: Node, fleet: Fleet, *, rehearsal: bool) -> TfTree:
    """It hangs from `map`, or else the first of `arena.frames`. Only a real rectangle may have neither."""
    frames = {name.strip("/"): frame for name, frame in fleet.arena.frames.items() if name != topics.FRAME}
    if rehearsal and not frames:
        frames = {MAP_FRAME: Frame()}
    arena = None
    if frame := frames.get(name := MAP_FRAME if MAP_FRAME in frames else next(iter(frames), "")):
        arena = convert.transform(
            name, topics.FRAME, (frame.x, frame.y, frame.z), rotation_of(frame).tolist()
        )
    own = [r.name for r in fleet.robots if not r.virtual and (r.pose_source == "tf" or not rehearsal)]
    return TfTree(node, fleet.game, arena, own)


def _at_rest(joint: Element) -> TransformStamped:
    parent, child, origin, _ = (each.attrib for each in joint)
    return convert.transform(parent["link"], child["link"], [float(word) for word in origin["xyz"].split()])
