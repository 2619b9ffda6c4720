"""One real robot's perception. A node and a bag's replay both run this, and it reads no clock."""

from pe_core.games.seek import Seek
from pe_core.planar import Planar
from pe_core.play import wire
from pe_core.sensing.scan import Scan
from pe_deploy.fleet import Fleet
from pe_deploy.perception.perception import Perception
from pe_deploy.perception.team import Team
from pe_deploy.signals import BEAT_S, Outlook

AGREEMENT_M, AGREEMENT_RAD = 0.4, 0.5
"""How far its own match may be from an outside pose, beyond that one's slack."""


class OnClock:
    """Give `eyes.sweeps` the odometry, and `team`, if it has one, the teammates' messages."""

    def __init__(self, fleet: Fleet, name: str) -> None:
        game, self._robot, self._fleet = fleet.game, fleet.robot(name), fleet
        me = game.robot_names.index(name)
        self.eyes = Perception(game, me, game.walls(0))
        self.team = Team(game, me) if isinstance(game, Seek) and self._robot.detection == "lidar" else None
        self.is_published = False
        """Whether the graph has a publisher of its scan."""
        self.refusal = ""
        """Why its last scan could not be read."""
        self._hint = self._robot.start.planar

    def suggest(self, pose: Planar) -> None:
        """A person says roughly where it is."""
        self._hint = pose
        if self.eyes.locator:
            self.eyes.locator.forget("it is finding itself at the pose that was set")

    def hear_scan(self, scan: Scan, now_s: float) -> bool:
        """Says whether it has a new pose on the map."""
        eyes, robot = self.eyes, self._robot
        told, outside = eyes.reported.get(robot.name), robot.pose_source != "lidar"
        eyes.hints = [self._hint]
        if told and self._hint == robot.start.planar:
            eyes.hints = [Planar.of(told)] + eyes.hints * (not outside)
        if not eyes.hear_scan(scan, now_s) or not eyes.locator or eyes.locator.problem:
            return False
        self._hint = robot.start.planar
        if outside and told and (own := eyes.own(now_s)):
            off = Planar.of(told).inverse().then(Planar.of(own))
            if abs(off.at) > AGREEMENT_M + told.slack or abs(off.yaw) > AGREEMENT_RAD + abs(own.turn):
                eyes.locator.forget(f"its scan puts it {abs(off.at):.1f} m from where its pose source does")
        return not eyes.locator.problem

    def answer(self, stamp_ns: int, given: wire.Tracks, now_s: float) -> tuple[wire.Tracks, wire.Tracks]:
        """Its message to its teammates, if it makes its own sightings, and its tracks.

        `given` are the referee's tracks for it, if it gets any, merged with the poses, if the game has those.
        """
        (tracks,), poses = wire.split_poses([given])
        self.eyes.reported, message = poses or tracks, {}
        if self.team:
            message = self.team.message(self.eyes, now_s)
            tracks = self.team.tracks(stamp_ns, message, poses)
        return message, {**tracks, **self.eyes.points(now_s)}

    def problem(self, now_s: float) -> str:
        """A scan may be late by two beats less than `timeout_s`, which leaves those for the stop."""
        robot, topic = self._robot, self._robot.topic("scan")
        if self.refusal:
            return f"its scan on {topic} cannot be used: {self.refusal}"
        if not (self.eyes.sweeps.is_heard or self.is_published):
            return no_scan(self._fleet, robot.name) if robot.lidar or self._fleet.arena.map else ""
        problem = self.eyes.problem(now_s, self._fleet.timeout_s - 2 * BEAT_S, topic)
        if self.eyes.locator and problem and problem == self.eyes.locator.problem:
            remedy = f"Put it near its mark, or set its pose in RViz on /{robot.name}/initialpose"
            remedy = remedy if robot.pose_source == "lidar" else "Check its pose source, and its lidar_mount"
            return f"{problem}. {remedy}"
        return problem

    def outlook(self, now_s: float) -> Outlook:
        standing = [(round(at.real, 2), round(at.imag, 2)) for at in self.eyes.standing(now_s)]
        return Outlook(problem=self.problem(now_s), scans=self.eyes.sweeps.is_heard, obstacles=standing)


def no_scan(fleet: Fleet, name: str) -> str:
    robot = fleet.robot(name)
    return (
        f"nothing publishes {robot.topic('scan')}. Start its lidar or set topics.scan. To drive blind,"
        f" give it `lidar: false` ({fleet.place(robot)})"
    )
