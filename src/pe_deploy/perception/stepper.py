"""One robot's perception through one lock-step episode. A node and a bag's replay both run this."""

from pe_core.games.seek import Seek
from pe_core.planar import Planar
from pe_core.play.wire import NS_PER_S, Tracks
from pe_core.sensing.scan import Scan
from pe_deploy.localisation.odometry import Odometry
from pe_deploy.perception.perception import Perception
from pe_deploy.perception.team import Team


class Stepper:
    """Give `team` the teammates' messages. The first poses that it is given are the rough marks."""

    def __init__(self, game: Seek, robot: int, seed: int, episode: int) -> None:
        self.eyes = Perception(game, robot, game.walls(episode))
        self.team = Team(game, robot, lock_step_seed=f"{seed}/{episode}/{robot}")
        self.tick = 0

    def step(
        self, stamp_ns: int, odometry: Odometry, scan: Scan | None, poses: Tracks
    ) -> tuple[Tracks, Tracks]:
        """Its message to its teammates, and its tracks."""
        eyes, now_s = self.eyes, stamp_ns / NS_PER_S
        eyes.reported, eyes.hints = poses, [Planar.of(poses[eyes.name])]
        eyes.sweeps.hear_odometry(odometry, now_s)
        if scan:
            eyes.hear_scan(scan, now_s - eyes.game.tick_s * (self.tick > 0))
        self.tick += 1
        message = self.team.message(eyes, now_s)
        return message, self.team.tracks(stamp_ns, message, poses) | eyes.points(now_s)
