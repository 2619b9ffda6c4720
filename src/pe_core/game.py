"""What every game is: a typed config whose methods are the rules."""

import json
from collections import namedtuple
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from pydantic import Field

from pe_core import terms
from pe_core.config import Config, positive
from pe_core.errors import PeError, unknown
from pe_core.geometry import wall_gap
from pe_core.maps.floor import Floor
from pe_core.robots.models import POINT_MASS, RobotModel
from pe_core.sensing.sensors import TRUE_STATE, Sensor
from pe_core.sensing.tracks import sense
from pe_core.spaces import Box, Space
from pe_core.state import SUCCESS, Array, Bodies, Body, Drive, Drives, Episode, Mind, Pair
from pe_core.terms import Layout, Reward

GAME_FORMAT = 2
MAX_ROBOTS = 64
NOT_RENAMED = "name cannot be set: a game is named after its preset or class. Leave it out."

_SUCCESSORS = {
    "action_size": "`action_space = Box(size)`, from pe_core.spaces",
    "choices": "`action_space = Discrete(choices)`, from pe_core.spaces",
    "plane_actions": "`action_space = Box(2, planar=True)`, from pe_core.spaces",
    "disc_actions": "`action_space = Disc()`, from pe_core.spaces",
    **dict.fromkeys(("model", "brakes"), "`robot = RobotModel(...)`, from pe_core.robots.models"),
    **dict.fromkeys(("sees_all", "coasts"), "`sensor = Sensor(...)`, from pe_core.sensing.sensors"),
    "walled": "`arena = Arena(walled=...)`, from pe_core.game",
    "individual_terms": "`Reward(name, individual=True)` in `reward_terms`, from pe_core.terms",
    "role_terms": "`Reward(name, role=True)` in `reward_terms`, from pe_core.terms",
    "draws": "the method `wins(team, outcome)`",
    "teachers": "`--set algo.teacher=SCRIPT` when you train",
    "bootstraps": "`--set algo.bootstrap=true` when you train",
}

G = TypeVar("G", bound="Game")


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


class Game(Config):
    """Base of all games. Robots come first among the bodies, team by team.

    The methods under "Rules" are kernels (see `pe_core.kernel`). They may read numeric fields, class
    constants and properties of `self`, and call its other methods and, through `super()`, its parent's.
    Methods that `pe_core.terms` marks are its observation terms, and further reward terms.
    """

    rules: ClassVar[str] = ""
    """Names the family of games that share observations and actions, and so policies."""
    action_space: ClassVar[Space] = Box(2)
    robot: ClassVar[RobotModel] = POINT_MASS
    sensor: ClassVar[Sensor] = TRUE_STATE
    arena: ClassVar[Arena] = Arena()
    scripts: ClassVar[dict[str, tuple[str, ...]]] = {}
    """Each team's scripted players, which `script` receives by position."""
    reward_terms: ClassVar[tuple[str, ...]] = ()
    """Names, or `Reward`s. `judge` finds each one's column by its name, as in `self.column.capture`."""
    measures: ClassVar[tuple[str, ...]] = ()
    """Names the first of an episode's `notes`, whose means are reported beside the success rate."""
    compiled_in: ClassVar[tuple[str, ...]] = ("term_count",)
    """Whole numbers that the simulator takes as constants: loops unroll, but each value compiles anew."""

    # Generated for each class
    column: ClassVar[Any]
    write_terms: ClassVar[Any]
    write_memory_terms: ClassVar[Any]
    pay_terms: ClassVar[Any]

    name: str = Field("", description="The preset or `module:Name` that this game is made from.")
    width: float = positive(4.0, "The arena along x, centred on the origin (m).")
    height: float = positive(4.0, "The arena along y (m).")
    tick_s: float = Field(0.1, ge=0.01, le=1, description="The time between commands (s).")
    decision_ticks: int = Field(1, ge=1, le=100, description="Ticks for which a policy's action is held.")
    time_limit_s: float = positive(30.0, "The length of an episode at most (s).", 3600)

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        """Refuse what can no longer work, and generate the terms' places and the methods that fill them."""
        super().__pydantic_init_subclass__(**kwargs)
        for name, successor in _SUCCESSORS.items():
            if hasattr(cls, name) or name in cls.model_fields:
                raise PeError(f"{cls.__name__} sets `{name}`, which games no longer have. Use {successor}.")
        if cls.action_space.size > 3 and cls.command is Game.command:
            raise PeError(f"{cls.__name__} must define `command`: a robot is sent 3 numbers at most.")
        declared = terms.declared(cls, rewards=True)
        if added := [method.term for name, method in declared.items() if name not in cls.reward_terms]:
            cls.reward_terms = (*cls.reward_terms, *added)
        cls.column = namedtuple("Columns", cls.reward_terms, rename=True)(*range(len(cls.reward_terms)))  # type: ignore[misc]
        cls.write_terms, cls.write_memory_terms = (
            terms.observer(cls, from_mind=kind) for kind in (False, True)
        )
        cls.pay_terms = terms.payer(cls, cls.reward_terms)

    # Description

    def team_sizes(self) -> dict[str, int]:
        """How many robots each team has. Success is the first team's."""
        raise NotImplementedError("A game must define `team_sizes`.")

    def bodies(self) -> list[Body]:
        """New bodies with their sizes and top speeds, and the places of those that never move."""
        raise NotImplementedError("A game must define `bodies`.")

    def roles(self, team: str) -> dict[str, int]:
        """How many robots of each kind a team has, in order. They are named after their role."""
        return {team: self.team_sizes()[team]}

    def shapes(self) -> list[Shape]:
        """One for each body after the robots."""
        return [Shape()] * (len(self.bodies()) - self.robots)

    def layout(self, team: str) -> Layout:
        """What `observe` writes for this team: by default, the features of the observation terms."""
        parts = self.term_layouts(team)
        return Layout(sum((part.vectors for part in parts), ()), sum((part.scalars for part in parts), ()))

    def action_meaning(self, team: str) -> list[str]:
        """What each number of an action does, with its scale. A policy fits only the same meaning."""
        raise NotImplementedError("A game must define `action_meaning`.")

    def for_training(self) -> "Game":
        """The game as the trainer plays it."""
        return self

    def mind(self) -> Mind:
        """A new one, with room for this game's action."""
        return Mind(action=[0.0] * max(self.action_space.size, 3))

    def drive(self) -> Drive:
        """A new one. Like `mind`, it may be of a subclass with further numbers."""
        return Drive()

    def blank_view(self) -> dict[str, Body]:
        """What a robot may have tracks of, by name: by default, the bodies."""
        return dict(zip(self.body_names, self.bodies(), strict=True))

    def floor(self, episode: int) -> Floor | None:  # noqa: ARG002
        """The map of an episode, in a game that has maps. Ask it of the game `for_seed`."""
        return None

    def walls(self, episode: int) -> Floor | None:
        """What a lidar sees of that map."""
        return self.floor(episode)

    def sight_range(self, robot: int) -> float:  # noqa: ARG002
        """How far a robot sees on the map, for drawing. It is 0 for one that needs no line of sight."""
        return 0.0

    def belief(self, me: int, mind: Mind, memory: Array) -> tuple[Array, Array] | None:  # noqa: ARG002
        """Where a robot that keeps a belief expects its opponents: (places, 2), and a weight for each."""
        return None

    def tells(self, episode: Episode, drives: Drives, me: int) -> list[int]:  # noqa: ARG002
        """The robots whose reported poses it sends its teammates in this tick, beginning with itself."""
        return [me]

    def for_seed(self: G, seed: int) -> G:  # noqa: ARG002
        """The game as it plays that seed, where its arenas depend on the seed."""
        return self

    def prepare(self, episodes: Array, limit: int) -> None:
        """Make what compiled rules need for each environment's episode and its next, if below `limit`."""

    def misplaced(self) -> str:
        """What is wrong, if a body that the settings place lies outside the arena."""
        for name, body in list(zip(self.body_names, self.bodies(), strict=True))[self.robots :]:
            if wall_gap(body, self.width, self.height) < -2.0 * body.radius:
                return f"{name}, at ({body.x:g}, {body.y:g}), is outside the arena, centred on (0, 0)."
        return ""

    # Rules

    def start(self, episode: Episode, bodies: Bodies, drives: Drives) -> None:
        """Place the bodies, which are at rest, with draws from `episode.dice`."""
        raise NotImplementedError("A game must define `start`.")

    def observe(self, view: Bodies, me: int, out: Array) -> None:
        """Write robot `me`'s observation into `out`, which starts at zero."""
        self.write_terms((view, me), out)

    def report(self, episode: Episode, bodies: Bodies, drives: Drives) -> None:
        """Once a tick, before `sense`: note what robots tell each other, if they do."""

    def sense(self, episode: Episode, bodies: Bodies, drives: Drives, me: int, tracks: Bodies) -> None:  # noqa: ARG002
        """Write robot `me`'s tracks, one for each of `track_names`. An exact sensor needs none."""
        sense(self.sensor, bodies, drives[me], me, tracks)

    def around(self, points: Bodies, own: Body, mind: Mind) -> AbstractContextManager[None]:  # noqa: ARG002
        """For the time of a decision, bend the paths that a robot plans by round these points of its scan."""
        return nullcontext()

    def update_mind(self, view: Bodies, me: int, mind: Mind, memory: Array) -> None:
        """Before each decision: work on what a robot keeps. `memory` is its own `memory_size` numbers."""

    def script(self, player: int, view: Bodies, me: int, mind: Mind) -> tuple[float, ...]:  # noqa: ARG002
        """The action of scripted player number `player` of robot `me`'s team."""
        return 0.0, 0.0

    def command(self, view: Bodies, me: int, mind: Mind) -> tuple[float, ...]:  # noqa: ARG002
        """Turn `mind.action` into the 2 or 3 numbers that the robot is sent; see `RobotModel`."""
        return mind.action[0], mind.action[1], mind.action[2]

    def limit(self, body: Body, first: float, second: float) -> Pair:  # noqa: ARG002
        """Hold a command from outside, which `command` may not have made, to what the robot can do."""
        return first, second

    def actuate(self, drive: Drive, first: float, second: float) -> None:
        """Pass a command on to the motors."""
        drive.command_0, drive.command_1 = first, second

    def move(self, bodies: Bodies, drives: Drives) -> None:
        """The built-in physics: advance one tick under the drives' commands."""
        raise NotImplementedError("A game must define `move`.")

    def localise(self, bodies: Bodies, drives: Drives) -> None:
        """After a tick in any simulated world, set each robot's `slack`, if its pose is uncertain."""

    def touches(self, bodies: Bodies, drives: Drives, me: int) -> bool:  # noqa: ARG002
        """Whether robot `me` is in a contact that counts."""
        return drives[me].obstacle_overlap + drives[me].robot_overlap > 0.0

    def judge(self, episode: Episode, bodies: Bodies, drives: Drives, terms: Array) -> int:
        """Add this tick's rewards to `terms`, (robots, terms). Returns RUNNING, SUCCESS or FAILURE."""
        raise NotImplementedError("A game must define `judge`.")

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
        """The robots' names, and then those of the other bodies."""
        kinds = [shape.kind for shape in self.shapes()]
        return self.robot_names + [f"{kind}_{kinds[:at].count(kind)}" for at, kind in enumerate(kinds)]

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
    def feature_counts(self) -> list[int]:
        """`features`, by `team_number`."""
        return list(self.features.values())

    @cached_property
    def feature_offsets(self) -> list[int]:
        """The places of the observation terms, team by team."""
        for team in self.teams:
            for name in {n for part in self.term_layouts(team) for n in part.names} - {
                *self.layout(team).names
            }:
                raise PeError(
                    f"{type(self).__name__} has its own `layout`, which leaves out the term '{name}'."
                )
        return [at for team in self.teams for at in terms.offsets(self.term_layouts(team))]

    @cached_property
    def track_names(self) -> list[str]:
        """Those of `blank_view`."""
        return list(self.blank_view())

    @cached_property
    def memory_size(self) -> int:
        """How many numbers each robot has for `update_mind`."""
        return 0

    @cached_property
    def team_ends(self) -> list[int]:
        """The index after each team's last robot."""
        return [members.stop for members in self.teams.values()]

    @property
    def default_opponent(self) -> str:
        """The last team's strongest scripted player."""
        return self.scripts[list(self.teams)[-1]][-1]

    def term_layouts(self, team: str) -> list[Layout]:
        """The features of each observation term."""
        return [method.term(self, team) for method in terms.declared(type(self), rewards=False).values()]

    def team_number(self, me: int) -> int:
        """A robot's team, by position. It is a kernel."""
        number = 0
        for team in range(len(self.team_ends) - 1):
            number += me >= self.team_ends[team]
        return number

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

    def check_opponent(self, opponent: str | None) -> None:
        """Refuse one where there is no team for it to play."""
        if opponent is not None and len(self.teams) < 2:
            raise PeError(f"'{self.name}' has one team, and so no opponent. Leave out '{opponent}'.")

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


Game.__class_vars__.update(_SUCCESSORS)  # or Pydantic would refuse one first, and not name its successor
