"""What a robot's player was given, tick by tick, and what it made of that."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np

from pe_analysis.bag.timeline import timing
from pe_analysis.bag.timeline.recording import Recording
from pe_analysis.bag.timeline.robots import Robot
from pe_analysis.bag.timeline.streams import BODY_FIELDS, POSES_TOPIC, Table
from pe_core.game import Game
from pe_core.play import wire
from pe_core.play.tracker import Tracker
from pe_core.state import Body

Tracks = dict[str, Body]


def answers(robot: Robot) -> tuple[Table, Table] | None:
    """The tracks messages that the robot's player answered, and its first answer to each."""
    if not (robot.steps and robot.requests):
        return None
    steps, requests = robot.steps.rows, robot.requests.rows
    _, asked, answered = np.intersect1d(steps.stamp_ns, requests.stamp_ns, return_indices=True)
    return (steps[asked], requests[answered]) if len(asked) else None


def ticks(recording: Recording, robot: Robot) -> tuple[Table, Table] | None:
    """Those `answers` that began a tick of an episode. On the floor, tracks come several times a tick."""
    if not (pairs := answers(robot)) or not recording.on_floor:
        return pairs
    steps, sent = pairs
    numbers = wire.tick_of(recording.played_game(), steps.stamp_ns)
    first = np.r_[True, (np.diff(numbers) != 0) | (np.diff(steps.episode) != 0)] & (steps.episode > 0)
    return (steps[first], sent[first]) if first.any() else None


def by_episode(recording: Recording, robot: Robot, steps: Table) -> Iterator[tuple[int, Iterator[Tracks]]]:
    """Each episode's number, and its tracks at these steps, with the poses that robots reported."""
    own = entries(robot.tracks, steps, "message")
    poses = entries(recording.streams.tracks.get(POSES_TOPIC, {}), steps, "stamp_ns")
    merged = zip(steps.episode.tolist(), map(wire.merge_poses, own, poses), strict=True)
    return ((episode, map(itemgetter(1), group)) for episode, group in groupby(merged, itemgetter(0)))


def trackers(recording: Recording, robot: Robot, steps: Table) -> Iterator[tuple[Game, Tracker, bool]]:
    """At each step: the episode's game, the robot's tracker, and whether a decision is due."""
    index = recording.robots.index(robot)
    for episode, all_tracks in by_episode(recording, robot, steps):
        game = recording.game_of(episode)
        tracker = Tracker(game, index, recording.seed_of(robot), episode)
        for tick, tracks in enumerate(all_tracks):
            tracker.update(tracks)
            if due := tick % game.decision_ticks == 0:
                tracker.observe()
            yield game, tracker, due


def distinct(rows: Table) -> Table:
    """The first row of each stamp, in their order."""
    return rows[np.unique(rows.stamp_ns, return_index=True)[1]]


def entries(tables: dict[str, Table], steps: Table, key: str) -> Iterator[Tracks]:
    """At each step, the bodies whose tables have a row with the same `key`."""
    found = []
    tables = dict(sorted(tables.items(), key=lambda entry: (len(entry[0]), entry[0])))  # as points are sent
    for name, rows in tables.items():
        ordered = rows[np.argsort(rows[key])]
        at = timing.latest(ordered[key], steps[key])
        fields = [field for field in BODY_FIELDS if field in rows.dtype.names]
        values = np.stack([ordered[field][at] for field in fields], axis=1)
        found.append((name, ordered[key][at] == steps[key], fields, values))
    for step in range(len(steps)):
        yield {
            name: Body(**dict(zip(fields, values[step].tolist(), strict=True)))
            for name, present, fields, values in found
            if present[step]
        }
