"""What the referee of real robots publishes: tracks, poses, team messages, markers and the map."""

from collections.abc import Sequence
from functools import partial

from rclpy.node import Node
from rclpy.publisher import Publisher

from pe_core.play import wire
from pe_core.play.match import Match
from pe_deploy.spec import Robot
from pe_env_node.hardware.link import Link
from pe_env_node.team_messages import TeamMessages
from pe_env_node.views import Views
from pe_ros import convert, topics


class Outputs:
    """They come from the reported poses. A robot that detects by lidar makes its own tracks and messages."""

    def __init__(self, node: Node, match: Match, robots: Sequence[Robot]) -> None:
        game = match.game
        self._node, self._match, self._writer = node, match, convert.TracksWriter()
        self._poses = topics.POSES.publisher(node) if wire.has_poses(game) else None
        self._tracks = [
            None
            if robot.detection == "lidar"
            else (topics.referee_tracks if robot.perceives else topics.tracks)(robot.name).publisher(node)
            for robot in robots
        ]
        self._teams, self._views = (
            TeamMessages(node, match, [me for me, own in enumerate(self._tracks) if not own]),
            Views(node, game, simulated=False),
        )
        self._unoffered = game.floor(0)

    def publish(self, link: Link, stamp_ns: int, episode: int, *, new_tick: bool) -> None:
        """Call it at every beat. `episode` is 0 between episodes."""
        all_tracks = self._match.all_tracks()
        own, poses = wire.split_poses(all_tracks)
        for publisher, tracks in zip([self._poses, *self._tracks], [poses, *own], strict=True):
            if publisher:
                link.carry(partial(self._send, publisher, stamp_ns, episode, tracks))
        if new_tick:
            self._views.publish(stamp_ns, self._match.bodies)
            if episode:
                self._teams.publish(stamp_ns, all_tracks)

    def offer_map(self) -> None:
        """Publish `/map`, unless it is Nav2's. Call it once each AMCL has been heard, and so is in the graph.

        AMCL takes whatever map comes last. This one is cut to the region, and has the unknown as walls.
        """
        if not self._unoffered or self._node.count_publishers(topics.MAP.name):
            return
        listeners = self._node.get_subscriptions_info_by_topic(topics.MAP.name)
        if not any("amcl" in end.node_name for end in listeners):
            topics.MAP.publisher(self._node).publish(convert.write_map(0, self._unoffered))
            self._unoffered = None

    def _send(self, publisher: Publisher, stamp_ns: int, episode: int, tracks: wire.Tracks, _: float) -> None:
        self._writer.write(convert.to_time(stamp_ns), episode, tracks)
        publisher.publish(self._writer.message)
