"""Which topics a bag holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pe_analysis.bag.timeline.streams import STORED_UNDER
from pe_core.game import Game
from pe_core.play import wire
from pe_deploy.fleet import Fleet
from pe_ros import topics, wiring
from pe_ros.topics import Topic

_OCCASIONAL = [topics.TRANSITIONS, topics.EVENTS, topics.DIAGNOSTICS]


@dataclass(frozen=True)
class Selection:
    """No episode begins until the recorder has heard each topic that is `awaited` or `stepped`."""

    others: list[Topic]
    awaited: list[Topic]
    stepped: list[Topic]
    """In lock-step, those with one stamped message for each step."""


def stored_name(topic: Topic) -> str:
    """A live fleet acts on its robots' topics, so `ros2 bag play` must not publish under their names."""
    return topic.name if topic in (*_OCCASIONAL, topics.GAME, topics.CLOCK) else STORED_UNDER + topic.name


def simulation(game: Game, external: Sequence[str] = (), *, lidars: bool = False) -> Selection:
    """A user's own node, for an `external` robot, may publish no decisions."""
    robots = game.robot_names
    stepped = [topic(robot) for robot in robots for topic in (topics.tracks, topics.cmd_vel, topics.odom)]
    awaited = [topics.GAME, topics.EVENTS, *(topics.decision(r) for r in robots if r not in external)]
    awaited += [topics.MAP] * bool(game.floor(0))
    stepped += [topics.POSES] * wire.has_poses(game)
    if lidars:
        stepped += map(topics.ground_truth, robots)
        awaited += [*map(topics.scan, robots), topics.team(game.team_of(0))]
    return Selection([*_others(game), *map(topics.decision, external)], awaited, [*stepped, topics.CLOCK])


def deployment(fleet: Fleet) -> Selection:
    others, awaited = _others(fleet.game), [topics.GAME, *[topics.POSES] * wire.has_poses(fleet.game)]
    others += [topics.MAP] * bool(fleet.game.floor(0))
    for robot in fleet.robots:
        sent, asked = wiring.cmd_vel(robot), topics.cmd_vel_raw(robot.name)
        awaited += [topics.tracks(robot.name), wiring.odom(robot), sent]
        if robot.manual:
            others.append(replace(asked, type=sent.type))
        else:
            awaited += [asked, topics.decision(robot.name)]
        if robot.pose_source != "odometry":
            others.append(wiring.pose(robot))
        if robot.perceives:
            others += [wiring.scan(robot), topics.outlook(robot.name)]
        if robot.pose_source == "tf":
            others.append(topics.tf_static(robot.topic("pose")))
    return Selection(others, awaited, [])


def _others(game: Game) -> list[Topic]:
    return _OCCASIONAL + [topics.team(team) for team in game.teams if wire.has_poses(game)]
