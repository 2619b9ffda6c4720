"""Plays episodes in lock-step: sense, ask the robots, move the world, judge."""

import math
import time
from collections.abc import Sequence

from std_msgs.msg import String

from pe_core.errors import PeError
from pe_core.maps.floor import Floor
from pe_core.play import wire
from pe_core.play.match import Match
from pe_core.play.wire import MAP_FRAME
from pe_core.state import SUCCESS, TIMEOUT
from pe_env_node.controls import Controls
from pe_env_node.lidar_feed import LidarFeed
from pe_env_node.lock_step import LockStep
from pe_env_node.recorded import Recorded
from pe_env_node.report import Outcome, Report
from pe_env_node.team_messages import TeamMessages
from pe_env_node.tf_tree import TfTree
from pe_env_node.transitions import Tracks, TransitionFeed
from pe_env_node.views import Views
from pe_env_node.world import World
from pe_ros import convert, topics
from pe_ros.convert import NS_PER_S
from pe_ros.events import Events
from pe_ros.health import Health
from pe_ros.node import PeNode, spin_until

TRAINER_START_S = 120.0
"""The trainer may have to compile the simulator, for its validation."""


class Referee:
    """Its node's parameter `rate` sets the pace."""

    def __init__(
        self,
        node: PeNode,
        match: Match,
        world: World,
        patience_s: float,
        *,
        recorded: bool = False,
        trained: bool = False,
        external: Sequence[str] = (),
        lidars: bool = False,
    ) -> None:
        self.report = Report()
        self._node = node
        self._match = match
        self._world = world
        self._controls = Controls(node)
        self._tick_ns = round(match.game.tick_s * NS_PER_S)
        self._stamp_ns = 0
        self._started_s: float | None = None
        self._due_s = 0.0
        self._health = Health(node)
        self._events = Events(node)
        self._lidars = LidarFeed(node, match, world, self._health) if lidars else None
        self._robots = LockStep(node, match.game, self._health, patience_s, external, self._lidars)
        self._feed = TransitionFeed(node, match.game, self._health)
        self._views = Views(node, match.game, drifting=lidars)
        self._tf = TfTree(node, match.game, convert.transform(MAP_FRAME, topics.FRAME))
        self._teams = None if lidars else TeamMessages(node, match)
        self._map = topics.MAP.publisher(node) if match.game.floor(0) else None
        self._floor: Floor | None = None
        self._recorded = Recorded(node, patience_s) if recorded else None
        self._trained = trained
        topics.GAME.publisher(node).publish(String(data=match.game.to_json()))

    def play(self, episode: int, *, keep_path: bool = False) -> Outcome:
        """Play one episode, and add it to the report."""
        match = self._match
        match.begin(episode)
        self._stamp_ns += self._tick_ns  # so that it never shares a stamp with the end of the last
        self._lay_floor(match.game.floor(episode), match.game.walls(episode))
        self._world.place(match.bodies)
        if self._lidars:
            self._lidars.begin()
        self._events.publish("episode_start", self._stamp_ns, episode=episode, seed=match.seed)
        self._health.values["episode"] = episode
        self._views.forget_trails()
        self._show()
        self._feed.begin(episode, self._stamp_ns)
        path, sensed, stopped, lost = [self._poses()], [], False, ""
        tracks: Tracks = []
        scans = []
        while match.running and not (stopped or lost):
            tracks, lost = self._play_tick()
            stopped, self._controls.ending = self._controls.ending and match.running, False
            self._elapse(1)
            if keep_path:
                path.append(self._poses())
                scans += [self._lidars.first_scan()] if self._lidars else []
                sensed.append(wire.split_poses(tracks[:1])[0][0])
        self._feed.end(match.episode.outcome or TIMEOUT, tracks if self._lidars else match.all_tracks())
        success, seconds = match.episode.outcome == SUCCESS, match.seconds
        if braking_ticks := match.brake():
            self._elapse(braking_ticks)
        outcome = Outcome(
            episode=episode,
            success=success,
            seconds=seconds,
            contacts=match.episode.contacts,
            capture_distance=match.measures.get("capture_distance"),
            stopped="a request" if stopped else None,
            lost=lost or None,
        )
        self._events.publish("episode_end", self._stamp_ns, **outcome.model_dump())
        self._await_recorder()
        self.report.outcomes.append(outcome)
        self.report.paths += [path] * keep_path
        self.report.tracks += [sensed] * (keep_path and self._floor is not None)
        self.report.scans += [scans] * bool(scans)
        if self._lidars:
            self.report.note_errors(self._lidars.errors)
        return outcome

    def _play_tick(self) -> tuple[Tracks, str]:
        """The tracks that the robots acted on, and any robot that is lost, which would stop a real fleet."""
        match, lidars, tick = self._match, self._lidars, self._match.episode.tick
        tracks: Tracks = [] if lidars else match.all_tracks()
        commands = self._ask_robots(tracks)
        tracks = lidars.tracks() if lidars else tracks
        if self._teams:  # by now a recorder is listening
            self._teams.publish(self._stamp_ns, tracks)
        self._feed.played(tick, tracks, match.step(commands))
        self._feed.flush()
        return tracks, lidars.lost() if lidars and match.running else ""

    def _lay_floor(self, floor: Floor | None, walls: Floor | None) -> None:
        if self._map and floor and walls and not floor.same_as(self._floor):
            self._floor = floor
            self._map.publish(convert.write_map(self._stamp_ns, floor))
            self._world.build(floor, walls)
            self._views.draw(floor)

    def _ask_robots(self, tracks: Tracks) -> list[tuple[float, ...]]:
        episode = self._match.episode
        if (self._recorded or self._trained) and self._started_s is None:
            # The first step is asked twice, so that all have found each other before its transition begins.
            self._robots.exchange(self._stamp_ns, episode.index, tracks, lambda _: False)
            self._await_recorder()
            self._await_trainer()
        awaited = self._feed.awaited(episode.tick)

        def owes(robot: int) -> bool:
            return robot in awaited and not self._feed.has_decided(episode.tick, robot)

        commands = self._robots.exchange(self._stamp_ns, episode.index, tracks, owes)
        self._await_recorder()
        if self._started_s is None:
            self._started_s = self._due_s = time.monotonic()
        if self._controls.paused:
            paused_s = time.monotonic()
            self._robots.hold_until(lambda: math.inf if self._controls.paused else 0.0)
            self._started_s += time.monotonic() - paused_s
        self._controls.spend_tick()
        return commands

    def _await_trainer(self) -> None:
        weights = topics.weights(self._match.game.check_team(None)).name
        deadline_s = time.monotonic() + TRAINER_START_S
        while self._trained and not self._node.count_publishers(weights):
            if time.monotonic() > deadline_s:
                raise PeError(f"The trainer did not start within {TRAINER_START_S:g} s.")
            spin_until(self._node, lambda: False, 0.1)
            self._robots.repeat()

    def _await_recorder(self) -> None:
        def repeat() -> None:
            self._views.publish(self._stamp_ns, self._match.bodies)
            self._robots.repeat()

        if self._recorded:
            self._recorded.wait_for(self._stamp_ns, repeat)

    def _elapse(self, ticks: int) -> None:
        """Move the clock on, no faster than the rate, and show the new state."""
        seconds = ticks * self._match.game.tick_s
        now_s = time.monotonic()

        def due_s() -> float:
            """After a stall it plays on at the rate, and does not rush to catch up."""
            return max(self._due_s + seconds / (self._controls.rate or math.inf), now_s)

        self._robots.hold_until(due_s)
        self._due_s = max(due_s(), time.monotonic() - seconds / (self._controls.rate or math.inf))
        self._stamp_ns += ticks * self._tick_ns
        self._show()
        self.report.simulated_s += seconds
        self.report.wall_s = time.monotonic() - (self._started_s or 0.0)

    def _show(self) -> None:
        self._views.publish(self._stamp_ns, self._match.bodies)
        self._tf.publish(
            self._stamp_ns, self._match.bodies, self._lidars.odom_origins if self._lidars else list
        )

    def _poses(self) -> list[tuple[float, float, float]]:
        return [(body.x, body.y, body.yaw) for body in self._match.bodies]
