"""A bag as robots and episodes, all on one clock."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from pe_analysis.bag.timeline import events, tf, velocity
from pe_analysis.bag.timeline.clock import Clock
from pe_analysis.bag.timeline.robots import Robot, find_robots
from pe_analysis.bag.timeline.streams import POSES_TOPIC, Streams, Table, generates_maps
from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.maps.floor import StoredFloor
from pe_core.play import wire
from pe_core.state import Array
from pe_deploy.fleet import Fleet

_REFEREES = {"episode_start", "episode_end", "stop"}
POLL_S = 0.05
"""How often the recorder of a deployment takes its messages."""


class Decisions(NamedTuple):
    """One robot's, with a row for each."""

    stamp_ns: Array
    tick: Array
    version: Array
    observation: Array
    action: Array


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
        for topic in streams.tracks.keys() - {POSES_TOPIC}:
            steps: Table = np.sort(streams.steps[topic][["message", "t"]], order="message")
            for table in streams.tracks[topic].values():
                table.t = steps.t[np.searchsorted(steps.message, table.message)]
        self.start_s = float(min((table.t.min() for table in tables), default=0.0))
        self.end_s = float(max((table.t.max() for table in tables), default=0.0))
        self.events = self._timed_events(reference if streams.steps else None)
        self.episodes = events.episodes(self.events, self.end_s)
        self.robots = find_robots(streams)
        self.seed = next((event.seed for event in self.events if event.event == "episode_start"), 0)
        self._maps = self._generated_maps(self.game) if generates_maps(self.game) else {}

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

    def game_of(self, episode: int) -> Any:
        """The game on the map that the bag has for this episode, whatever this release would generate."""
        game: Any = self.game
        if self._maps and (floor := self._maps.get(episode % game.plans)):
            return game.replace(stored_map=floor)
        return game.for_seed(self.seed)

    def seed_of(self, robot: Robot) -> int:
        """That of its player's random draws."""
        return self.players[robot.name].seed if robot.name in self.players else self.seed

    def decisions(self, robot: Robot) -> Decisions | None:
        """One for each stamp of the tracks that were answered, in their order."""
        if not (self.game and robot.team and robot.decisions):
            return None
        index, rows = self.game.robot_names.index(robot.name), robot.decisions.rows.numbers
        header, body = np.hsplit(rows, [len(wire.DECISION_HEADER)])
        sound = np.isfinite(rows).all(1) & (rows[:, :1] == wire.DECISION_FORMAT).all(1)
        try:  # all are as good as the worst
            for row in rows[[sound.argmin(), abs(body).max(1, initial=0).argmax()]]:
                wire.read_decision(self.game, index, SimpleNamespace(data=row))
        except PeError as error:
            self.notes.append(f"{robot.decisions.topic} was left out: {error}.")
            return None
        _, sec, nanosec, _, tick, version = header.clip(-(2**53), 2**53).astype(np.int64).T
        stamp_ns, first = np.unique(sec * wire.NS_PER_S + nanosec, return_index=True)
        parts = np.hsplit(body[first], [self.game.features[robot.team]])
        return Decisions(stamp_ns, tick[first], version[first], *parts)

    def _generated_maps(self, game: Any) -> dict[int, StoredFloor]:
        """By plan. Only a simulation has them, and it stamps each with its episode's start."""
        maps = {round(stamp_ns / wire.NS_PER_S, 4): floor for stamp_ns, floor in self.streams.maps.items()}
        found = {
            e.number % game.plans: floor for e in self.episodes if (floor := maps.get(round(e.start_s, 4)))
        }
        if missing := sum(episode.number % game.plans not in found for episode in self.episodes):
            self.notes.append(
                f"The bag lacks the maps of {missing} episodes. They were generated again from the seed,"
                " which gives the same maps only in the release that recorded it."
            )
        return found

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
