"""Answers each step of a simulation once its poses, odometry, scan and teammates' messages have all come."""

from collections import deque
from collections.abc import Callable
from typing import Any, NoReturn

from pe_core.errors import PeError
from pe_core.games.seek import Seek
from pe_core.play import wire
from pe_core.sensing.scan import Scan
from pe_deploy.localisation.odometry import Odometry
from pe_deploy.mock_hardware.sensors import scanned_tick
from pe_deploy.perception.stepper import Stepper
from pe_ros import convert, topics
from pe_ros.health import Health
from pe_ros.node import PeNode, spin_until

_POLL_S = 0.001


class LockStepNode:
    """A step that is sent again gets the same answers again, as discovery may have lost them."""

    def __init__(self, node: PeNode, game: Seek, robot: int, seed: int) -> None:
        self._game, self._robot, self._seed, self._name = game, robot, seed, game.robot_names[robot]
        self._health, team = Health(node), topics.team(game.team_of(robot))
        self._stepper, self._episode = Stepper(game, robot, seed, 0), 0
        self._poses: tuple[int, wire.Tracks] | None = None
        self._odometry: tuple[int, Odometry] | None = None
        self._scans: deque[Scan] = deque(maxlen=1)
        self._messages: deque[tuple[int, int, wire.Tracks]] = deque(maxlen=64)
        self._answered_ns, self._scanned_s = -1, -1.0
        self._tracks, self._told = (
            convert.TracksWriter(),
            deque([convert.TracksWriter(), convert.TracksWriter()]),
        )
        self._tracks_out, self._team_out = topics.tracks(self._name).publisher(node), team.publisher(node)
        self._node = node
        topics.POSES.subscribe(node, self._taking("poses", self._on_poses))
        sources = {topics.odom(self._name): self._on_odometry, topics.scan(self._name): self._on_scan}
        sources |= {team: self._on_told} if self._stepper.team.mates else {}
        self._drains = [
            node.tap(topic.subscribe(node, self._taking(topic.name, take))) for topic, take in sources.items()
        ]

    def serve(self) -> NoReturn:
        """Only the poses wake it. They are sent last, so the rest has nearly always come by then."""
        while True:
            spin_until(self._node, self._is_asked)
            for drain in self._drains:
                drain()
            self._step()
            spin_until(self._node, lambda: not self._is_asked(), _POLL_S)

    def _is_asked(self) -> bool:
        return self._poses is not None and self._poses[0] > self._answered_ns

    def _taking(self, kind: str, take: Callable[[Any], None]) -> Callable[[Any], None]:
        def on_message(message: Any) -> None:
            try:
                take(message)
            except PeError as error:
                self._health.drop(kind, error)

        return on_message

    def _on_poses(self, message: Any) -> None:
        stamp_ns, (episode, poses) = wire.stamp_of(message), wire.read_tracks(message)
        if self._name not in poses:
            raise PeError(f"they lack {self._name}")
        if self._poses and stamp_ns == self._poses[0] and self._answered_ns >= 0:
            self._publish(self._told)
        if episode != self._episode:
            self._stepper, self._episode = Stepper(self._game, self._robot, self._seed, episode), episode
        self._poses = stamp_ns, poses

    def _on_odometry(self, message: Any) -> None:
        self._odometry = wire.stamp_of(message), Odometry.read(message)

    def _on_scan(self, message: Any) -> None:
        if wire.seconds_of(message) > self._scanned_s:
            self._scans.append(wire.read_scan(message, self._stepper.eyes.lidar.make.reach))

    def _on_told(self, message: Any) -> None:
        if self._name not in message.joint_names[1:2]:
            self._messages.append((wire.stamp_of(message), *wire.read_tracks(message)))

    def _step(self) -> None:
        if (
            not self._poses
            or not self._odometry
            or not self._answered_ns < self._poses[0] == self._odometry[0]
        ):
            return
        stepper, (stamp_ns, poses) = self._stepper, self._poses
        while self._messages:
            told_ns, episode, message = self._messages.popleft()
            if episode == self._episode:
                stepper.team.hear(told_ns, message)
        needs_scan = scanned_tick(self._game, self._robot, stepper.tick) is not None
        if (needs_scan and not self._scans) or (
            stepper.tick and not stepper.team.has_heard(self._answered_ns)
        ):
            return
        scan = self._scans.pop() if needs_scan else None
        message, tracks = stepper.step(stamp_ns, self._odometry[1], scan, poses)
        self._answered_ns, self._scanned_s = stamp_ns, scan.stamp_s if scan else self._scanned_s
        self._told.rotate()
        self._told[-1].write(convert.to_time(stamp_ns), self._episode, message)
        self._tracks.write(convert.to_time(stamp_ns), self._episode, tracks)
        self._publish([self._told[-1]])

    def _publish(self, told: Any) -> None:
        self._tracks_out.publish(self._tracks.message)
        for writer in told:
            if writer.message.joint_names:
                self._team_out.publish(writer.message)
