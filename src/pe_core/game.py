"""What every game is: a typed config whose methods are the rules."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from pydantic import Field

from pe_core.config import Config
from pe_core.errors import PeError, unknown
from pe_core.robots.models import POINT_MASS, RobotModel
from pe_core.spaces import Box, Space
from pe_core.state import SUCCESS, UNSEEN, Array, Bodies, Body, Drive, Drives, Episode, Mind, Pair

GAME_FORMAT = 1
MAX_ROBOTS = 64
NOT_RENAMED = "name cannot be set: a game is named after its preset or class. Leave it out."

G = TypeVar("G", bound="Game")


@dataclass(frozen=True)
class Layout:
    """The names of an observation's features: first the (x, y) of each vector, then the scalars."""

    vectors: tuple[str, ...] = ()
    scalars: tuple[str, ...] = ()
    axis: str = "opponent_0.position"
    """The vector, if there is one of this name, along which the `sight` lens looks."""
    spans: tuple[float, ...] = ()
    """For each feature, the size from which a fuzzy rule counts it wholly positive. By default, 1."""

    @property
    def names(self) -> list[str]:
        """One name for each feature, in order."""
        return [f"{vector}.{axis}" for vector in self.vectors for axis in "xy"] + list(self.scalars)


@dataclass(frozen=True)
class Shape:
    """What a body that is no robot looks like. Without an outline, it is a disc of the body's radius."""

    kind: str = "obstacle"
    outline: tuple[Pair, ...] = ()
    """The corners of a polygon, from the body's position."""
    solid: bool = True


@dataclass(frozen=True)
class Arena:
    """The ground that a game is played on: a rectangle of its `width` and `height`."""

    walled: bool = True


class Reward(str):
    """The name of a reward term, with how learners may treat it."""

    individual: bool
    """Whether it is one robot's own, rather than its team's."""
    role: bool
    """Whether it pays for a role's own task, rather than one that is common to all roles."""

    def __new__(cls, name: str, *, individual: bool = False, role: bool = False) -> "Reward":
        """A plain name stands for a term of the team's."""
        term = super().__new__(cls, name)
        term.individual, term.role = individual, role
        return term


class Game(Config):
    """Base of all games. Robots come first among the bodies, team by team.

    The methods under "Rules" are kernels (see `pe_core.kernel`). They may read numeric fields, class
    constants and cached properties of `self`, and call its other methods.
    """

    rules: ClassVar[str] = ""
    """Names the family of games that share observations and actions, and so policies."""
    action_space: ClassVar[Space] = Box(2)
    robot: ClassVar[RobotModel] = POINT_MASS
    arena: ClassVar[Arena] = Arena()
    scripts: ClassVar[dict[str, tuple[str, ...]]] = {}
    """Each team's scripted players, which `script` receives by position."""
    teachers: ClassVar[dict[str, str]] = {}
    """The script that each team's learner may imitate before it explores."""
    reward_terms: ClassVar[tuple[str, ...]] = ()
    measures: ClassVar[tuple[str, ...]] = ()
    """Names the first of an episode's `notes`, whose means are reported beside the success rate."""
    bootstraps: ClassVar[bool] = False
    """Whether learners value an episode's end as if play went on."""
    coasts: ClassVar[bool] = True
    """Whether a body that is absent from the tracks is remembered, rather than gone."""
    sees_all: ClassVar[bool] = True
    """Whether every robot knows the true bodies, so that the simulator may skip the tracks."""
    compiled_in: ClassVar[tuple[str, ...]] = ()
    """Whole numbers that the simulator takes as constants: loops unroll, but each value compiles anew."""

    name: str = Field("", description="The preset or `module:Name` that this game is made from.")
    width: float = Field(4.0, gt=0, le=1000, description="The arena along x, centred on the origin (m).")
    height: float = Field(4.0, gt=0, le=1000, description="The arena along y (m).")
    tick_s: float = Field(0.1, ge=0.01, le=1, description="The time between commands (s).")
    decision_ticks: int = Field(1, ge=1, le=100, description="Ticks for which a policy's action is held.")
    time_limit_s: float = Field(30.0, gt=0, le=3600, description="The length of an episode at most (s).")

    # Description

    def team_sizes(self) -> dict[str, int]:
        """How many robots each team has. Success is the first team's."""
        raise NotImplementedError

    def bodies(self) -> list[Body]:
        """New bodies with their sizes and top speeds, and the places of those that never move."""
        raise NotImplementedError

    def roles(self, team: str) -> dict[str, int]:
        """How many robots of each kind a team has, in order. They are named after their role."""
        return {team: self.team_sizes()[team]}

    def shapes(self) -> list[Shape]:
        """One for each body after the robots."""
        return [Shape()] * (len(self.bodies()) - self.robots)

    def layout(self, team: str) -> Layout:
        """What `observe` writes for this team."""
        raise NotImplementedError

    def action_meaning(self, team: str) -> list[str]:
        """What each number of an action does, with its scale. A policy fits only the same meaning."""
        raise NotImplementedError

    def for_training(self) -> "Game":
        """The game as the trainer plays it."""
        return self

    # Rules

    def start(self, episode: Episode, bodies: Bodies, drives: Drives) -> None:
        """Place the bodies, which are at rest, with draws from `episode.dice`."""
        raise NotImplementedError

    def observe(self, view: Bodies, me: int, out: Array) -> None:
        """Write robot `me`'s observation."""
        raise NotImplementedError

    def script(self, player: int, view: Bodies, me: int, mind: Mind) -> Pair:  # noqa: ARG002
        """The action of scripted player number `player` of robot `me`'s team."""
        return 0.0, 0.0

    def command(self, view: Bodies, me: int, mind: Mind) -> Pair:  # noqa: ARG002
        """Turn the action that `mind` holds into the command that the robot is sent."""
        return mind.action_0, mind.action_1

    def limit(self, body: Body, first: float, second: float) -> Pair:  # noqa: ARG002
        """Hold a command from outside, which `command` may not have made, to what the robot can do."""
        return first, second

    def actuate(self, drive: Drive, first: float, second: float) -> None:
        """Pass a command on to the motors."""
        drive.command_0, drive.command_1 = first, second

    def move(self, bodies: Bodies, drives: Drives) -> None:
        """The built-in physics: advance one tick under the drives' commands."""
        raise NotImplementedError

    def touches(self, bodies: Bodies, drives: Drives, me: int) -> bool:  # noqa: ARG002
        """Whether robot `me` is in a contact that counts."""
        return drives[me].obstacle_overlap + drives[me].robot_overlap > 0.0

    def judge(self, episode: Episode, bodies: Bodies, drives: Drives, terms: Array) -> int:
        """Add this tick's rewards to `terms`, (robots, terms). Returns RUNNING, SUCCESS or FAILURE."""
        raise NotImplementedError

    # Derived

    @cached_property
    def term_count(self) -> int:
        """How many `reward_terms` there are."""
        return len(self.reward_terms)

    @cached_property
    def most_features(self) -> int:
        """The size of the longest observation."""
        return max(self.features.values())

    @cached_property
    def teams(self) -> dict[str, range]:
        """Each team's robots, by index."""
        teams, first = {}, 0
        for team, size in self.team_sizes().items():
            teams[team] = range(first, first + size)
            first += size
        return teams

    @cached_property
    def robots(self) -> int:
        """How many robots there are."""
        return sum(self.team_sizes().values())

    @cached_property
    def robot_names(self) -> list[str]:
        """The robots' names, which are their topics' namespaces."""
        return [f"{role}_{number}" for role, size in self.role_sizes.items() for number in range(size)]

    @cached_property
    def role_sizes(self) -> dict[str, int]:
        """The roles of all teams."""
        return {role: size for team in self.teams for role, size in self.roles(team).items()}

    @cached_property
    def body_names(self) -> list[str]:
        """The names in a robot's tracks."""
        kinds = [shape.kind for shape in self.shapes()]
        return self.robot_names + [f"{kind}_{kinds[:at].count(kind)}" for at, kind in enumerate(kinds)]

    @cached_property
    def choices(self) -> int:
        """Those of the action space."""
        return self.action_space.choices

    @cached_property
    def brakes(self) -> bool:
        """As the robot model says."""
        return self.robot.brakes

    @cached_property
    def rewards(self) -> list[Reward]:
        """One for each of `reward_terms`."""
        return [term if isinstance(term, Reward) else Reward(term) for term in self.reward_terms]

    @cached_property
    def features(self) -> dict[str, int]:
        """The size of each team's observation."""
        return {team: len(self.layout(team).names) for team in self.teams}

    @cached_property
    def max_ticks(self) -> int:
        """The time limit in ticks."""
        return max(1, round(self.time_limit_s / self.tick_s))

    @cached_property
    def reach(self) -> float:
        """How far a robot senses."""
        return UNSEEN

    @property
    def default_opponent(self) -> str:
        """The last team's strongest scripted player."""
        return self.scripts[list(self.teams)[-1]][-1]

    def wins(self, team: str, outcome: Any) -> Any:
        """Whether an outcome, or each of an array, is a success for `team`. By default there are no draws."""
        return outcome == SUCCESS if team == next(iter(self.teams)) else outcome > SUCCESS

    def role_numbers(self, team: str) -> list[int]:
        """For each of a team's robots, which of the team's roles it has."""
        return [number for number, size in enumerate(self.roles(team).values()) for _ in range(size)]

    def team_of(self, robot: int) -> str:
        """The team of a robot, by index."""
        return next(team for team, members in self.teams.items() if robot in members)

    def check_team(self, team: str | None) -> str:
        """`team`, or by default the first."""
        if team is not None and team not in self.teams:
            raise unknown("team", team, self.teams)
        return team or next(iter(self.teams))

    def other_team(self, team: str) -> str | None:
        """The team that `team` plays against, if any."""
        return next((other for other in self.teams if other != team), None)

    def replace(self: G, **changes: Any) -> G:
        """A validated copy with some fields changed. Stored files find their game again by its name."""
        if self.name and "name" in changes:
            raise PeError(NOT_RENAMED)
        return super().replace(**changes)

    def to_dict(self) -> dict[str, Any]:
        """Every field, as a game file holds them."""
        return {"format": GAME_FORMAT, "game": self.name, **self.model_dump(mode="json", exclude={"name"})}

    def to_json(self) -> str:
        """The text that `game_from_json` reads."""
        return json.dumps(self.to_dict())
