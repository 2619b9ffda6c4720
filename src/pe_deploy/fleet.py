"""Reads a fleet file, refuses what cannot be played safely, and makes its game."""

import hashlib
import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pe_core.config import place_of
from pe_core.errors import PeError, unknown
from pe_core.files import read_yaml
from pe_core.games.pursuit import Pursuit
from pe_core.games.registry import check_format
from pe_core.policies.players import load_player
from pe_core.state import Body
from pe_deploy.game import Problem, fleet_game
from pe_deploy.profiles import PROFILES
from pe_deploy.spec import FLEET_FORMAT, OVERRIDABLE, FleetFile, Robot
from pe_deploy.starts import crowding

_TEAMS = ("pursuer", "evader")
_OWN_TOPICS = ("tracks", "cmd_vel_raw", "decision", "watchdog")


class Fleet:
    """A checked fleet file. `robots` are in the game's order: pursuers first."""

    def __init__(self, path: Path, data: dict[str, Any] | None = None) -> None:
        """`data` is the file's content, if that has been read already."""
        self.path = path
        self._data = read_yaml(path) if data is None else data
        check_format(self._data.get("format", FLEET_FORMAT), FLEET_FORMAT, str(path))
        self._file = FleetFile.checked(self._data, str(path))
        self.arena, self.timeout_s = self._file.arena, self._file.timeout_s
        self.robots = sorted(self._file.robots, key=lambda robot: _TEAMS.index(robot.team))
        self._refuse(self._strays())
        self._refuse(self._clashes())
        self._refuse(problem for robot in self._file.robots for problem in self._misfits(robot))
        self.game = self._make_game()
        self._refuse(
            (self._key(self.robots[me], "start"), f"{self.robots[me].name} {why}.")
            for me, _, why in crowding(self.game, self.marks(), self.game.start_gap)
        )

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
        """The file's content, for a bag."""
        return json.dumps({"format": FLEET_FORMAT} | self._file.model_dump(mode="json", exclude_unset=True))

    def digest(self) -> str:
        """The same on every machine whose copy agrees in all but the policies' paths."""
        text = self._file.model_dump_json(exclude={"rules": True, "robots": {"__all__": {"policy"}}})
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

    def _key(self, robot: Robot, *keys: str) -> tuple[str | int, ...]:
        return "robots", next(k for k, other in enumerate(self._file.robots) if other is robot), *keys

    def _refuse(self, problems: Iterator[Problem]) -> None:
        if lines := [f"{place_of(self._data, key, str(self.path))}: {cause}" for key, cause in problems]:
            raise PeError("\n".join(lines[:5]))

    def _strays(self) -> Iterator[Problem]:
        """An obstacle that was measured from a corner, say, would leave the real one unguarded."""
        for index, each in enumerate(self.arena.obstacles):
            if max(abs(each.x) - self.arena.width / 2, abs(each.y) - self.arena.height / 2) > each.radius:
                cause = "This obstacle is outside the arena, whose centre is at x = 0, y = 0."
                yield ("arena", "obstacles", index), cause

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
            for kind in ("cmd_vel", "odom", "pose"):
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
        if robot.topics.pose and robot.pose_source == "odometry":
            causes["topics"] = "A pose topic needs `pose_source: mocap` or `pose_source: amcl`."
        if robot.virtual:
            real = {"pose_source", "topics", "onboard", "drift", "pose_error", "marker"}
            causes |= {key: f"{kind} robot takes no `{key}`." for key in real & robot.model_fields_set}
        return ((self._key(robot, key), cause) for key, cause in causes.items())

    def _make_game(self) -> Pursuit:
        rules = self._data.get("rules") or {}
        return fleet_game(self._file, self.robots, rules, str(self.path), self._refuse)
