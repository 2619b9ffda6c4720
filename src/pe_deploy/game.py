"""The game that a fleet plays, on the floor and in every simulation of it."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any

from pe_core.games.pursuit import Pursuit
from pe_core.games.registry import PRESETS
from pe_core.games.seek import Seek
from pe_core.maps.bounds import Bounds
from pe_deploy.spec import TIMEOUT_S, Arena, FleetFile, Robot

FleetGame = Pursuit | Seek
Problem = tuple[tuple[str | int, ...], str]
"""The path to a key of the fleet file, and what is wrong there."""


def fleet_game(
    file: FleetFile,
    arena: Arena,
    robots: Sequence[Robot],
    rules: dict[str, Any],
    origin: str,
    refuse: Callable[[Iterator[Problem]], None],
) -> FleetGame:
    """The largest robot sets every size, and the slowest of each team its speed.

    `arena` is the file's, with its map read.
    """
    kind: type[FleetGame] = Seek if arena.map else Pursuit
    usual = PRESETS[kind.rules].model_dump()
    room = {"width": arena.width, "height": arena.height, "obstacles": 0, "fixed_obstacles": arena.obstacles}
    if arena.map:
        room = arena.model_dump(include=set(Bounds.model_fields))
        room |= {"lidar_model": usual["lidar_model"], "marker_diameter": 0.0}
    teams = {team: [robot.base for robot in robots if robot.team == team] for team in ("pursuer", "evader")}
    bases = [robot.base for robot in robots]
    radius = max(base.radius for base in bases)
    fixed = {
        "name": kind.rules,
        "names": [robot.name for robot in robots],
        **{f"{team}s": len(members) for team, members in teams.items()},
        **room,
        "body_radius": radius,
        "half_track": max(base.wheel_separation for base in bases) / 2,
        "safety_filter": True,
        "tick_s": usual["tick_s"],
        "vary": False,
        "localisation": [robot.localisation for robot in robots],
        "lidars": [robot.scanner for robot in robots],
        "speed_steps": [base.speed_step for base in bases],
        "marks": [robot.start.pose for robot in robots],
    }
    limits = {
        **{f"{team}_speed": min(base.top_speed for base in members) for team, members in teams.items()},
        "top_turn": min(base.top_turn for base in bases),
        "accel": min(base.accel for base in bases),
    }
    defaults = {
        **{key: min(usual[key], limit) for key, limit in limits.items()},
        "capture_distance": round(usual["capture_distance"] + 2 * (radius - usual["body_radius"]), 6),
    }
    if arena.map and all(robot.detection == "referee" for robot in robots if robot.team == "pursuer"):
        defaults |= {"detection_rate": [1.0], "sighting_noise": 0.0, "message_delay_s": 0.0}
    fields = copy(rules)  # keeps the line numbers
    refuse((("rules", key), f"A fleet cannot set `{key}` here.") for key in fields if key in fixed)
    for key, value in (defaults | fixed).items():
        fields.setdefault(key, value)
    usual_delay_s = kind.checked(fields, origin).vary_delay_s
    fields["vary_delay_s"] = round(usual_delay_s + max(0.0, file.timeout_s - TIMEOUT_S), 6)
    game = kind.checked(fields, origin)
    refuse(
        (("rules", key), f"{key} is above {limit:g}, the most that every robot can do.")
        for key, limit in limits.items()
        if getattr(game, key) > limit
    )
    return game
