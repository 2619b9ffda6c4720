"""Reads a fleet file, refuses what cannot be played safely, and makes its game."""

import hashlib
import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pe_core.config import place_of
from pe_core.errors import PeError, unknown
from pe_core.files import read_yaml
from pe_core.games.registry import check_format
from pe_core.games.seek.settings import MOST_EVADERS
from pe_core.maps.bounds import Bounds
from pe_core.play.wire import MAP_FRAME
from pe_core.policies.players import load_player
from pe_core.state import Body
from pe_deploy.game import Problem, fleet_game
from pe_deploy.profiles import PROFILES
from pe_deploy.room import Room
from pe_deploy.spec import FLEET_FORMAT, OVERRIDABLE, Arena, FleetFile, Frame, Robot

DOOR = 0.8
MARK_GAP = 0.05
"""On a map, between a robot on its mark and anything else (m)."""

_TEAMS = ("pursuer", "evader")
_OWN_TOPICS = ("tracks", "cmd_vel_raw", "decision", "watchdog", "perception", "referee_tracks", "goal")


class Fleet:
    """A checked fleet file. `robots` are in the game's order: pursuers first."""

    def __init__(self, path: Path, data: dict[str, Any] | None = None, *, survey: bool = True) -> None:
        """`data` is the file's content, if that has been read already.

        With `survey`, a map's chart is made and checked, which needs Numba. A bag's fleet is past that check.
        """
        self.path = path
        self._data = read_yaml(path) if data is None else data
        check_format(self._data.get("format", FLEET_FORMAT), FLEET_FORMAT, str(path))
        self._file = FleetFile.checked(self._data, str(path)).with_defaults()
        self.timeout_s = self._file.timeout_s
        self.map_place = place_of(self._data, ("arena", "map"), str(path))
        self.robots = sorted(self._file.robots, key=lambda robot: _TEAMS.index(robot.team))
        self._refuse(self._map_problems() if self._file.arena.map else self._rectangle_problems())
        self._refuse(self._clashes())
        self._refuse(problem for robot in self._file.robots for problem in self._misfits(robot))
        self.arena = self._with_its_map(self._file.arena)
        rules = self._data.get("rules") or {}
        self.game = fleet_game(self._file, self.arena, self.robots, rules, str(path), self._refuse)
        self.room = Room(self.game, self.map_place)
        gap = getattr(self.game, "start_gap", MARK_GAP)
        self._refuse(self._at_start(me, why) for me, _, why in self.room.crowding(self.marks(), gap))
        if survey and self.arena.map and not self._file.arena.stored_map:
            self._survey()

    def robot(self, name: str) -> Robot:
        """The robot of that name."""
        if name not in self.game.robot_names:
            raise unknown("robot", name, self.game.robot_names)
        return self.robots[self.game.robot_names.index(name)]

    def marks(self) -> list[Body]:
        """The game's bodies, with each robot on its start mark."""
        bodies = self.game.bodies()
        for body, robot in zip(bodies, self.robots, strict=False):
            body.x, body.y, body.yaw = robot.start.pose
        return bodies

    def place(self, robot: Robot, *keys: str) -> str:
        """The file and line of a robot's entry, or of a key within it."""
        return place_of(self._data, self._key(robot, *keys), str(self.path))

    def to_json(self) -> str:
        """The file's content, for a bag. It holds the map's cells, and so needs no other file."""
        data = self._file.model_dump(mode="json", exclude_unset=True)
        data["arena"] |= self.arena.model_dump(include={"stored_map", "stored_walls"}, exclude_none=True)
        return json.dumps(data | {"format": FLEET_FORMAT})

    def digest(self) -> str:
        """The same on every machine whose copy agrees in all but the paths of the policies and the map."""
        parts: dict[str, Any] = {"arena": set(Bounds.model_fields), "robots": {"__all__": {"policy"}}}
        text = self._file.model_dump_json(exclude={"format": True, "rules": True, **parts})
        # Their cells, as two machines may compress an image differently.
        for floor in filter(None, (self.game.floor(0), self.game.walls(0))):
            cells = np.packbits(floor.solid).tobytes().hex()
            text += f"{floor.solid.shape, floor.resolution, floor.x, floor.y}{cells}"
        text += self.game.model_dump_json(include=set(self._file.rules))  # as read, however they were typed
        return hashlib.sha256(f"{text}{[robot.manual for robot in self.robots]}".encode()).hexdigest()[:8]

    def policy(self, robot: Robot) -> str | None:
        """A robot's POLICY, once it is known to fit. A path is taken from the fleet file's folder."""
        spec = robot.policy
        if spec and spec not in self.game.scripts[robot.team]:
            beside = self.path.parent / os.path.expanduser(spec)  # noqa: PTH111
            spec = str(beside.absolute()) if beside.exists() else spec
        try:
            load_player(self.game, robot.team, spec)
        except PeError as error:
            out = f"runs/{self.path.stem}-{robot.team}"
            train = shlex.join(["pe", "train", str(self.path), "--team", robot.team, "--out"])
            raise PeError(
                f"{self.place(robot, 'policy')}: {robot.name}: {error}\nTo make one for this fleet, run this"
                f" and give the robot `policy: {out}`:\n  {train} {shlex.quote(str(self.path.parent / out))}"
            ) from None
        return spec

    def cautions(self) -> Iterator[str]:
        """What is allowed and safe, but will spoil the game."""
        for robot in self.robots if self.arena.map else ():
            if robot.pose_source == "odometry" and not robot.virtual:
                source, spare = robot.localisation, DOOR / 2 - self.game.body_radius - self.game.margin
                metres = max(spare - source.pose_error, 0.0) / (source.heading_error + source.drift)
                yield (
                    f"{self.place(robot)}: {robot.name} has only odometry, whose slack closes a door of"
                    f" {DOOR:g} m to it within {metres:.1f} m of its mark, and widens the capture distance."
                    " Give it `pose_source: lidar` or `amcl`"
                )

    def _key(self, robot: Robot, *keys: str) -> tuple[str | int, ...]:
        return "robots", next(k for k, other in enumerate(self._file.robots) if other is robot), *keys

    def _refuse(self, problems: Iterator[Problem]) -> None:
        if lines := [f"{place_of(self._data, key, str(self.path))}: {cause}" for key, cause in problems]:
            raise PeError("\n".join(lines[:5]))

    def _at_start(self, me: int, why: str) -> Problem:
        return self._key(self.robots[me], "start"), f"{self.robots[me].name} {why}."

    def _rectangle_problems(self) -> Iterator[Problem]:
        """An obstacle that was measured from a corner, say, would leave the real one unguarded."""
        arena = self._file.arena
        for key in ("region", "keep_out", "stored_map", "stored_walls"):
            if getattr(arena, key):
                yield ("arena", key), f"`{key}` is a part of a map, so it needs `map`."
        if self._file.detection == "lidar":
            yield ("detection",), "`detection: lidar` needs `arena.map`."
        if not (arena.width and arena.height):
            yield ("arena",), "The arena needs `width` and `height`, or else `map`."
            return
        for index, each in enumerate(arena.obstacles):
            if max(abs(each.x) - arena.width / 2, abs(each.y) - arena.height / 2) > each.radius:
                cause = "This obstacle is outside the arena, whose centre is at x = 0, y = 0."
                yield ("arena", "obstacles", index), cause

    def _map_problems(self) -> Iterator[Problem]:
        """What is left over from a rectangle would otherwise be passed over, or would shift every pose."""
        arena, use_region = self._file.arena, "To play in a part of it, give `region`."
        remedies = {"width": use_region, "height": use_region, "obstacles": "Draw them on its image."}
        for key, remedy in remedies.items():
            if getattr(arena, key):
                yield ("arena", key), f"`{key}` cannot be given beside `map`. {remedy}"
        for name, frame in arena.frames.items():
            if name.strip("/") == MAP_FRAME and any(frame.model_dump().values()):
                yield ("arena", "frames", name), "With `map`, the arena frame is the map's. Leave this out."
        for robot in [robot for robot in self.robots if robot.team == "evader"][MOST_EVADERS:]:
            yield self._key(robot), f"On a map there are {MOST_EVADERS} evaders at most."

    def _with_its_map(self, arena: Arena) -> Arena:
        if not arena.map:
            return arena
        arena = arena.replace(frames={MAP_FRAME: Frame(), **arena.frames})
        if arena.stored_map:
            return arena
        try:
            return arena.model_copy(update=arena.read(self.path.parent))
        except PeError as error:
            key = (
                "keep_out"
                if "keep_out" in str(error)
                else "region"
                if arena.region and "the region" in str(error)
                else "map"
            )
            raise PeError(f"{place_of(self._data, ('arena', key), str(self.path))}: {error}") from None

    def _survey(self) -> None:
        room, marks = self.room, enumerate(self.marks())
        try:
            self.game.misplaced()
        except PeError as error:
            if "start marks" in str(error):  # blame those that are not in the first robot's part
                room = Room(self.game.replace(marks=self.game.marks[:1] * len(self.robots)), self.map_place)
                cause = f"cannot drive to {self.robots[0].name}'s mark: no way there is wide enough"
                self._refuse(self._at_start(me, cause) for me, mark in marks if room.is_cut_off(mark))
            raise PeError(f"{self.map_place}: {error}") from None
        self._refuse(self._at_start(me, why) for me, mark in marks if (why := room.is_cut_off(mark)))

    def _clashes(self) -> Iterator[Problem]:
        for team in _TEAMS:
            if not any(robot.team == team for robot in self.robots):
                yield ("robots",), f"No robot has `team: {team}`. One with `profile: virtual` will do."
        names = set()
        users = {f"/{robot.name}/{topic}": "pe itself" for robot in self.robots for topic in _OWN_TOPICS}
        for robot in self._file.robots:
            if robot.name in names:
                yield self._key(robot, "name"), f"Two robots have the name '{robot.name}'."
                continue
            names.add(robot.name)
            for kind in ("cmd_vel", "odom", "pose", "scan"):
                if (topic := robot.topic(kind)) in users:
                    yield self._key(robot, "topics", kind), f"{topic} is already used by {users[topic]}."
                users[topic] = f"{robot.name}, as its {kind}"

    def _misfits(self, robot: Robot) -> Iterator[Problem]:
        maker, base, kind = PROFILES[robot.profile], robot.base, f"A {robot.profile}"
        causes = {key: f"{kind} needs `{key}`." for key in OVERRIDABLE if not getattr(base, key)}
        for key in ("top_speed", "top_turn"):
            if 0 < getattr(maker, key) < getattr(base, key):
                causes[key] = f"{kind} has a {key} of {getattr(maker, key):g} at most."
        if base.radius < max(maker.radius, base.wheel_separation / 2):
            causes["radius"] = f"{kind} is larger than a radius of {base.radius:g} m."
        if robot.command_type not in base.cmd_vel_types:
            causes["cmd_vel_type"] = f"{kind} listens for {base.cmd_vel_types[0]}, not {robot.command_type}."
        if robot.onboard is False and robot.runs_onboard:
            causes["onboard"] = f"{kind} never stops by itself, so its watchdog must run on the robot."
        if robot.topics.pose and robot.pose_source in ("odometry", "lidar"):
            causes["topics"] = "A pose topic needs `pose_source: mocap`, `amcl` or `tf`."
        if robot.tf_frame and robot.pose_source != "tf":
            causes["tf_frame"] = "tf_frame needs `pose_source: tf`."
        if robot.virtual:
            real = {
                "pose_source",
                "topics",
                "onboard",
                "drift",
                "pose_error",
                "marker",
                "lidar_model",
                "lidar_mount",
            }
            causes |= {key: f"{kind} robot takes no `{key}`." for key in real & robot.model_fields_set}
        causes |= self._lidar_misfits(robot)
        return ((self._key(robot, key), cause) for key, cause in causes.items())

    def _lidar_misfits(self, robot: Robot) -> dict[str, str]:
        need = (
            "`arena.map`" if not self._file.arena.map else "" if robot.perceives else "a robot with a lidar"
        )
        causes = {
            key: f"`{key}: lidar` needs {need}."
            for key in ("pose_source", "detection")
            if need and getattr(robot, key) == "lidar"
        }
        if robot.lidar and robot.virtual:
            causes["lidar"] = "A virtual robot has no lidar."
        seeks = robot.detection == "lidar" and robot.team == "pursuer" and not need
        for evader in (each for each in self.robots if seeks and each.team == "evader"):
            if evader.virtual or not evader.scanner.width_at(evader.base.radius, robot.scanner.height):
                why = "which is virtual" if evader.virtual else "as its beams pass over that"
                causes["detection"] = (
                    f"{robot.name}'s lidar cannot see {evader.name}, {why}. Give `detection: referee`."
                )
        return causes
