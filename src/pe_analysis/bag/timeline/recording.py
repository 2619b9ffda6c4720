"""A bag as robots and episodes, all on one clock."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np

from pe_analysis.bag.timeline import events, tf, velocity
from pe_analysis.bag.timeline.clock import Clock
from pe_analysis.bag.timeline.robots import Robot, find_robots
from pe_analysis.bag.timeline.streams import Streams, Table
from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.play import wire
from pe_core.transitions import Decision
from pe_deploy.fleet import Fleet

_REFEREES = {"episode_start", "episode_end", "stop"}
POLL_S = 0.05
"""How often the recorder of a deployment takes its messages."""


class Recording:
    """`game` serves if the bag has none, and `fleet` replaces the bag's own. `every_track` costs memory."""

    def __init__(
        self, path: Path, game: Game | None = None, fleet: Fleet | None = None, *, every_track: bool = False
    ) -> None:
        self.path = path
        self.streams = streams = Streams(path, game, fleet, every_track=every_track)
        self.game, self.notes = streams.game, streams.contents.notes
        tf.add_robots(streams)
        stamped = [*streams.steps.values()] or [*streams.odometry.values()] or [*streams.poses.values()]
        reference = max(stamped, key=len, default=None)
        self.on_floor = streams.on_floor
        self.lock_step = bool(streams.steps) and not self.on_floor
        timed = streams.odometry, streams.poses, streams.commands, streams.steps
        named = [entry for kind in timed for entry in kind.items()]
        if self.on_floor and _was_polled(reference):
            self.notes.append(
                "The middleware kept no times of arrival, so each message is timed by when it was sent."
                " Latencies then leave out any jitter on the way to the recorder."
            )
            for topic, table in (entry for entry in named if entry[0] in streams.channels):
                table.log_ns = streams.unpolled_ns(topic, table)
        tables = [table for _, table in named]
        logs = [streams.contents.logs_ns(), *(table.log_ns for table in tables)]
        self._origin_ns = int(min((log.min() for log in logs if len(log)), default=0))
        self.clock = Clock(None if self.on_floor else reference, self._origin_ns)
        for table in tables:
            table.t = self.clock.times_s(table.log_ns, table.stamp_ns)
        for table in () if self.lock_step else streams.commands.values():  # a base acts as they arrive
            table.t = self.clock.arrived_s(table.log_ns)
        for table in () if self.lock_step else streams.odometry.values():
            if "speed" in table.dtype.names:
                table.speed, table.turn = velocity.checked(table)
        for topic, bodies in streams.tracks.items():
            steps: Table = np.sort(streams.steps[topic][["message", "t"]], order="message")
            for table in bodies.values():
                table.t = steps.t[np.searchsorted(steps.message, table.message)]
        self.start_s = float(min((table.t.min() for table in tables), default=0.0))
        self.end_s = float(max((table.t.max() for table in tables), default=0.0))
        self.events = self._timed_events(reference if streams.steps else None)
        self.episodes = events.episodes(self.events, self.end_s)
        self.robots = find_robots(streams)

    @property
    def players(self) -> dict[str | None, events.Event]:
        """Who played each robot."""
        return {event.robot: event for event in self.events if event.event == "player"}

    def played_game(self) -> Game:
        """The game, for work that cannot do without."""
        if not (self.game and any(robot.steps and robot.team for robot in self.robots)):
            raise PeError(
                f"{self.path} lacks the game or the robots' tracks. Record with `pe run --record` or"
                f" `pe deploy --record`. {' '.join(self.notes)}".strip()
            )
        return self.game

    def decisions(self, robot: Robot) -> dict[int, Decision]:
        """By the stamp of the tracks that each answers."""
        if not (self.game and robot.team and robot.decisions):
            return {}
        index = self.game.robot_names.index(robot.name)
        try:
            rows = robot.decisions.rows.numbers
            return dict(wire.read_decision(self.game, index, SimpleNamespace(data=row)) for row in rows)
        except PeError as error:
            self.notes.append(f"{robot.decisions.topic} was left out: {error}.")
            return {}

    def _timed_events(self, steps: Table | None) -> list[events.Event]:
        """The referee stamps events and tracks alike, so its events are placed by the nearest tracks."""
        timed = []
        for log_ns, event in events.checked(self.streams.events, self.notes):
            time_s = float(self.clock.arrived_s(np.array([max(log_ns, self._origin_ns)]))[0])
            if steps is not None and event.event in _REFEREES:
                near = min(int(np.searchsorted(steps["log_ns"], log_ns)), len(steps) - 1)
                time_s = float(steps["t"][near] + (event.time_s - steps["stamp_ns"][near] / wire.NS_PER_S))
            timed.append(event.model_copy(update={"time_s": time_s}))
        return sorted(timed, key=lambda event: event.time_s)


def _was_polled(steps: Table) -> bool:
    """Whether tracks, which come several times a poll, were logged in bunches, as under Cyclone DDS."""
    if len(steps) < 20:
        return False
    logged, stamped = (np.diff(steps[key]) / wire.NS_PER_S / POLL_S for key in ("log_ns", "stamp_ns"))
    return bool(np.median(stamped) < 0.9 and np.mean((logged > 0.1) & (logged < 0.9)) < 0.1)
