"""Publishes what teammates tell each other. Nothing is built until something subscribes."""

from collections.abc import Sequence

from rclpy.node import Node

from pe_core.play import wire
from pe_core.play.match import Match
from pe_ros import convert, topics


class TeamMessages:
    """One message a tick from each robot, as it was sent: its own pose first, and then its sightings."""

    def __init__(self, node: Node, match: Match, speaking: Sequence[int] = ()) -> None:
        """Robots that are `speaking` publish their own."""
        self._speaking = speaking
        teams = match.game.teams if wire.has_poses(match.game) else {}
        self._match, self._writer = match, convert.TracksWriter()
        self._teams = [
            (topics.team(team).publisher(node), members)
            for team, members in teams.items()
            if set(members) - set(speaking)
        ]

    def publish(self, stamp_ns: int, all_tracks: Sequence[wire.Tracks]) -> None:
        for publisher, members in self._teams:
            if publisher.get_subscription_count():
                poses = wire.split_poses(all_tracks)[1]
                messages = self._match.messages()
                for names in (messages[robot] for robot in members if robot not in self._speaking):
                    told = {name: poses[name] for name in names}
                    self._writer.write(convert.to_time(stamp_ns), self._match.episode.index, told)
                    publisher.publish(self._writer.message)
