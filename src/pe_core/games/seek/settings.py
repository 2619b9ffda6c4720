"""The room, robots and sensors of `seek`."""

from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from pe_core.config import nonnegative, redefault, signed
from pe_core.errors import PeError
from pe_core.game import Arena
from pe_core.games.drive.rules import DriveGame
from pe_core.games.seek.state import SeekDrive, SeekMind
from pe_core.jit.shelf import Shelf
from pe_core.maps.bounds import Bounds
from pe_core.maps.floor import MAX_COORDINATE, Floor, StoredFloor
from pe_core.sensing.detection_rates import RATES, measured_rates
from pe_core.sensing.lidars import MAX_MARKER, Lidar, ModelName
from pe_core.state import QUEUE_TICKS, REPORTED, UNSEEN, Array, Body, Pair

MOST_EVADERS = 8
SOLID_POINTS = 8
SCRATCH_ROWS = 6
MOST_GENERATED_PLACES = 1200
PASSING_ROOM = 0.02
"""What a robot needs on each side, beyond the filter's margin, to get through a gap (m)."""

_CHOICES = ("map", "region", "keep_out")


class SeekSettings(DriveGame, Bounds):
    """Positions are in the map's frame. With no `map`, each episode has a generated plan."""

    arena: ClassVar[Arena] = Arena(walled=False)
    width: ClassVar[float] = 4 * MAX_COORDINATE  # type: ignore[misc]  # the map alone bounds the play
    height: ClassVar[float] = 4 * MAX_COORDINATE  # type: ignore[misc]

    decision_ticks: int = redefault(DriveGame, "decision_ticks", 10)
    time_limit_s: float = redefault(DriveGame, "time_limit_s", 180.0)
    pursuers: int = Field(3, ge=1, le=16, description="How many pursuers play.")
    evaders: int = Field(1, ge=1, le=MOST_EVADERS, description="How many evaders play. All must be caught.")
    plans: int = Field(
        1000, ge=1, le=5000, description="How many generated plans a seed has, played in turn."
    )
    sensing_range: float = Field(2.0, ge=0.5, le=12, description="How far a pursuer detects an evader (m).")
    lidar_model: ModelName = Field("lds02", description="Every robot's lidar, unless `lidars` are given.")
    marker_diameter: float = nonnegative(
        0.1, "Of each evader's collar at scan height, likewise (m).", MAX_MARKER
    )
    detection_rate: tuple[Annotated[float, Field(ge=0, le=1)], ...] = Field(
        (),
        max_length=RATES,
        description="The chance of a sighting in a tick, by 0.5 m of range; or none, for the lidar's own.",
    )
    sighting_noise: float = nonnegative(0.03, "The standard deviation of a sighting's position (m).", 1)
    false_alarms: float = nonnegative(0.0, "A pursuer's sightings a minute that are of something else.", 600)
    pose_noise: float = redefault(DriveGame, "pose_noise", 0.004)
    message_delay_s: float = nonnegative(0.1, "From a pursuer's message to its teammates (s).", 1)
    message_loss: float = nonnegative(0.0, "The chance that a teammate does not get one.", 1)
    start_distance: float = nonnegative(2.0, "By path, from an evader to each pursuer at a start (m).")
    capture_reward: float = signed(1.0, "Paid to each pursuer, and by the evader, on each capture.")
    approach_reward: float = signed(0.03, "For each metre that the pursuers, on average, gain by path.")
    _seed: int = PrivateAttr(0)

    @model_validator(mode="before")
    @classmethod
    def _with_its_map(cls, data: Any, info: ValidationInfo) -> Any:
        """A map is read once, from beside the file that names it. From then on the game carries it."""
        if isinstance(data, dict) and isinstance(data.get("map"), str) and not data.get("stored_map"):
            bounds = Bounds.checked({key: data[key] for key in _CHOICES if key in data})
            return data | bounds.read(Path((info.context or {}).get("origin", "")).parent)
        return data

    @model_validator(mode="after")
    def _has_a_room(self) -> "SeekSettings":
        if not self.stored_map and (self.region or self.keep_out or self.marks):
            raise PeError("region, keep_out and marks are places on a map, so they need `map`.")
        if self.message_delay_s + self.vary_delay_s > (longest := (QUEUE_TICKS - 2) * self.tick_s):
            raise PeError(f"message_delay_s and vary_delay_s add up to more than the limit of {longest:g} s.")
        return self

    def replace(self, **changes: Any) -> Any:
        """Another map or region is read anew."""
        moved = any(changes.get(key, getattr(self, key)) != getattr(self, key) for key in _CHOICES)
        return super().replace(**{"stored_map": None, "stored_walls": None} | changes if moved else changes)

    def for_seed(self, seed: int) -> Any:
        if self.stored_map or seed == self._seed:
            return self
        game = self.checked(self.model_dump())
        game._seed = seed
        return game

    def for_training(self) -> Any:
        """Flawed robots, and few enough plans that they are soon made."""
        return super().for_training().replace(plans=min(self.plans, 400))

    def floor(self, episode: int) -> Floor:
        return _floor(self.stored_map, self._seed, 0 if self.stored_map else episode % self.plans)

    def walls(self, episode: int) -> Floor:
        """What a lidar sees: the map, with no edge at the region's and nothing kept out."""
        return _floor(self.stored_walls, 0, 0) if self.stored_walls else self.floor(episode)

    def lidar_of(self, robot: int) -> Lidar:
        marker = self.marker_diameter * (robot >= self.pursuers)
        return self.lidars[robot] if self.lidars else _usual_lidar(self.lidar_model, marker)

    @cached_property
    def detection_rates(self) -> list[float]:
        """`detection_rate` for kernels, whose last holds from there on; or else the worst lidar's."""
        if given := self.detection_rate:
            return [*given, *given[-1:] * RATES][:RATES]
        each = (measured_rates(self.lidar_of(me).model, self.evader_width(me)) for me in range(self.pursuers))
        return [min(rates) for rates in zip(*each, strict=True)]

    @cached_property
    def charts(self) -> Shelf:
        """By episode."""
        anchors = tuple((x, y) for x, y, _ in self.marks)
        return _charts(
            self.stored_map, self._seed, self.plans, round(self.room, 6), self.sensing_range, anchors
        )

    @cached_property
    def room(self) -> float:
        """What a robot needs round its centre to drive along."""
        error = max((each.pose_error for each in self.localisation), default=0.0)
        noise = 3.0 * max(self.pose_noise, self.vary_pose_noise)
        return self.body_radius + self.clearance + noise + error + PASSING_ROOM

    @cached_property
    def memory_size(self) -> int:
        """Two rows of belief for each evader, and room to work."""
        return (2 * self.evaders + SCRATCH_ROWS) * (
            len(self.charts(0).paths) if self.stored_map else MOST_GENERATED_PLACES
        )

    def prepare(self, episodes: Array, limit: int) -> None:
        coming = episodes + len(episodes)
        self.charts.prepare(int(index) for some in (episodes, coming) for index in some if 0 <= index < limit)

    def bodies(self) -> list[Body]:
        speeds = [self.pursuer_speed] * self.pursuers + [self.evader_speed] * self.evaders
        return [Body(radius=self.body_radius, top_speed=speed) for speed in speeds]

    def blank_view(self) -> dict[str, Body]:
        """The robots as its policy knows them; then, for the filter, as they report, and solid points."""
        reported = {REPORTED + name: body for name, body in super().blank_view().items()}
        return (
            super().blank_view() | reported | {f"solid/{k}": Body(age_s=UNSEEN) for k in range(SOLID_POINTS)}
        )

    def mind(self) -> SeekMind:
        return SeekMind()

    def drive(self) -> SeekDrive:
        return SeekDrive()


@lru_cache(8)
def _usual_lidar(model: ModelName, marker_diameter: float) -> Lidar:
    return Lidar(model=model, marker_diameter=marker_diameter)


@lru_cache(4)
def _floor(stored: StoredFloor | None, seed: int, index: int) -> Floor:
    from pe_core.maps.generator import generate

    return stored.floor() if stored else generate(seed, index)


@lru_cache(3)  # a training run's own, its validation's, and one more
def _charts(
    stored: StoredFloor | None, seed: int, plans: int, room: float, sight: float, anchors: tuple[Pair, ...]
) -> Shelf:
    from pe_core.maps.survey import chart_of

    return Shelf(
        1 if stored else plans, lambda index: chart_of(_floor(stored, seed, index), room, sight, anchors)
    )
