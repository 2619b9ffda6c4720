"""Works out which topics belong to which robot."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from pe_analysis.bag.timeline import arena_frame
from pe_analysis.bag.timeline.streams import Streams, Table
from pe_analysis.bag.timeline.tf import MARK, home_of
from pe_core.errors import PeError
from pe_core.play.wire import FRAME
from pe_deploy.fleet import Fleet

MAX_ROBOTS = 256

_GOAL = re.compile(r"goal|initial|target|setpoint|waypoint|desired")
_OUTSIDE = re.compile(r"ground_?truth|mocap|vicon|optitrack|qualisys|vrpn", re.IGNORECASE)
_SHOWN = 8


@dataclass
class Source:
    """One topic's table."""

    topic: str
    rows: Table


@dataclass
class Robot:
    """Any of its sources may be missing from a bag."""

    name: str
    team: str | None = None
    odometry: Source | None = None
    outside: Source | None = None
    """Its pose from motion capture or a localiser."""
    path: Source | None = None
    """The best record of where it was, in the arena frame if there is one."""
    commands: Source | None = None
    """What its base was sent."""
    requests: Source | None = None
    """What its player sent: the same, unless a watchdog stood between them."""
    steps: Source | None = None
    tracks: dict[str, Table] = field(default_factory=dict)
    decisions: Source | None = None
    virtual: bool = False


def find_robots(streams: Streams) -> list[Robot]:
    """The fleet's or the game's, or else one for each odometry topic and other namespace with commands."""
    if streams.fleet:
        return _fleet_robots(streams, streams.fleet)
    if streams.game and any(
        topic.startswith(f"/{name}/") for topic in streams.topics for name in streams.game.robot_names
    ):
        game = streams.game
        homes: dict[str, tuple[str, str | None]] = {}
        for name in game.robot_names:  # under lidar perception a simulation's odometry is no longer the truth
            homes[name] = (
                f"/{name}",
                truth if (truth := f"/{name}/ground_truth") in streams.odometry else None,
            )
        teams = {name: game.team_of(index) for index, name in enumerate(game.robot_names)}
    else:
        homes, teams = _guess_homes(streams), {}
        if len(homes) > MAX_ROBOTS:
            raise PeError(f"The bag has {len(homes):,} robots, past the limit of {MAX_ROBOTS}.")
    outside = {topic: rows for topic, rows in streams.poses.items() if not _GOAL.search(topic)}
    outside |= {topic: rows for topic, rows in streams.odometry.items() if _OUTSIDE.search(topic)}
    alone = len({home for home, _ in homes.values()}) == 1
    robots = []
    for name, (home, own) in homes.items():
        robot = Robot(name, teams.get(name))
        robot.odometry = _source(streams.odometry, [own] if own else _within(home, streams.odometry, "odom"))
        named = [
            topic for topic in outside if alone or topic == own or home.split("/")[-1] in topic.split("/")[1:]
        ]
        robot.outside = _source(outside, sorted(named, key=lambda t: (t != own, -len(outside[t]))))
        robot.commands = _source(
            streams.commands, _within("" if alone else home, _driving(streams), "cmd_vel")
        )
        _add_game_topics(robot, streams)
        robots.append(robot)
    return robots


def _fleet_robots(streams: Streams, fleet: Fleet) -> list[Robot]:
    """On the topics that the fleet file names, and in the arena frame."""
    if streams.game and streams.game.robot_names != fleet.game.robot_names:
        raise PeError(
            f"The bag's game has the robots {streams.game.robot_names}, and {fleet.path} has others."
        )
    robots, notes = [], streams.contents.notes
    for entry in fleet.robots:
        robot = Robot(entry.name, entry.team, virtual=entry.virtual)
        on_tf = [t for t in streams.odometry if t.startswith(home_of(entry.topic("odom")) + MARK)]
        robot.odometry = _source(streams.odometry, [entry.topic("odom"), *on_tf])
        robot.outside = _source(streams.poses, [entry.topic("pose")])
        sent = entry.topic("cmd_vel")  # for which a format 1 bag may have the name with no suffix
        robot.commands = _source(streams.commands, [sent, sent.removesuffix("_unstamped")])
        _add_game_topics(robot, streams)
        fixes = robot.outside if robot.outside and streams.frames[robot.outside.topic] == FRAME else None
        if robot.outside and not fixes and entry.pose_source != "odometry":
            frame = streams.frames[robot.outside.topic]
            notes.append(
                f"{robot.outside.topic} is in the frame '{frame}', which arena.frames does not place."
            )
        if not robot.path:
            notes.append(
                f"There is no pose of {robot.name} on {entry.topic('odom')} or {entry.topic('pose')}."
            )
        elif fixes and not robot.steps and (entry.pose_source == "mocap" or not robot.odometry):
            robot.path = fixes
        elif robot.path is robot.odometry and streams.frames[robot.path.topic] != FRAME:
            rows = robot.path.rows
            known = fixes.rows if fixes else arena_frame.on_mark(rows, entry.start.pose)
            robot.path = Source(robot.path.topic, arena_frame.from_odometry(rows, rows, known))
        robots.append(robot)
    if not any(robot.path or robot.commands for robot in robots):
        found = [*streams.odometry, *streams.poses, *streams.commands][:_SHOWN]
        raise PeError(f"The bag has no topic of {fleet.path}. Set its robots' `topics`; the bag has {found}.")
    return robots


def _add_game_topics(robot: Robot, streams: Streams) -> None:
    """Add the topics that pe itself names, and choose the path."""
    tracks = f"/{robot.name}/tracks"
    robot.requests = _source(streams.commands, [f"/{robot.name}/cmd_vel_raw"]) or robot.commands
    robot.steps, robot.tracks = _source(streams.steps, [tracks]), streams.tracks.get(tracks, {})
    robot.decisions = _source(streams.numbers, [f"/{robot.name}/decision"])
    views = {t: streams.tracks[t][robot.name] for t in streams.steps if robot.name in streams.tracks[t]}
    tracked = _source(views, [tracks, *sorted(views, key=lambda topic: -len(views[topic]))])
    true = robot.odometry and streams.frames[robot.odometry.topic] == FRAME
    robot.path = robot.odometry if true else tracked or robot.odometry or robot.outside
    if streams.on_floor and tracked and robot.odometry and not robot.outside and tracked.rows.episode.any():
        # Between episodes its tracks show it on its mark, wherever it has stopped.
        rows = tracked.rows
        robot.path = Source(
            tracked.topic, arena_frame.from_odometry(rows, robot.odometry.rows, rows[rows.episode > 0])
        )


def path_length_m(rows: Table, starts_s: Iterable[float]) -> float:
    """The sum of the planar steps, but for those into an episode: its robots may have been carried there."""
    episode = np.searchsorted(np.fromiter(starts_s, float) - 1e-6, rows.t)
    return float(np.hypot(np.diff(rows.x), np.diff(rows.y))[np.diff(episode) == 0].sum())


def _guess_homes(streams: Streams) -> dict[str, tuple[str, str | None]]:
    """Each robot's namespace, and the topic that places it. A namespace with only one names its robot."""
    placing = sorted(streams.odometry) or sorted(t for t in streams.poses if not _GOAL.search(t))
    spaces = [home_of(topic) for topic in placing]
    homes: dict[str, tuple[str, str | None]] = {
        home[1:] if home and spaces.count(home) == 1 else topic: (home, topic)
        for topic, home in zip(placing, spaces, strict=True)
    }
    commanded = sorted(
        {home_of(topic) for topic in _driving(streams)} | {home_of(topic) for topic in streams.steps}
    )
    if len(commanded) == 1 and len(set(spaces)) == 1:
        return homes
    return homes | {home[1:] or "robot": (home, None) for home in commanded if home not in spaces}


def _driving(streams: Streams) -> list[str]:
    """A twist may also be a measurement."""
    return [topic for topic in streams.commands if "cmd" in topic or "command" in topic]


def _within(home: str, topics: Iterable[str], usual: str) -> list[str]:
    """The topics under a namespace, with the usual name first."""
    own = [topic for topic in topics if not home or topic.startswith(f"{home}/")]
    return sorted(own, key=lambda topic: (topic.rpartition("/")[2] != usual, len(topic), topic))


def _source(tables: dict[str, Table], topics: Iterable[str]) -> Source | None:
    return next((Source(topic, tables[topic]) for topic in topics if topic in tables), None)
