"""The room, robots and sensors of `seek`."""

from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from pe_core.config import Config, nonnegative, redefault, signed
from pe_core.errors import PeError
from pe_core.game import Arena
from pe_core.games.drive.rules import DriveGame
from pe_core.games.seek.state import SeekDrive, SeekMind
from pe_core.jit.shelf import Shelf
from pe_core.maps.floor import MAX_COORDINATE, Floor, StoredFloor
from pe_core.state import QUEUE_TICKS, REPORTED, UNSEEN, Array, Body, Pair

MOST_EVADERS = 8
SOLID_POINTS = 8
SCRATCH_ROWS = 6
MOST_GENERATED_PLACES = 1200
PASSING_ROOM = 0.02
"""What a robot needs on each side, beyond the filter's margin, to get through a gap (m)."""

Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]


class SeekSettings(DriveGame):
    """Positions are in the map's frame."""

    arena: ClassVar[Arena] = Arena(walled=False)
    width: ClassVar[float] = 4 * MAX_COORDINATE  # type: ignore[misc]  # the map alone bounds the play
    height: ClassVar[float] = 4 * MAX_COORDINATE  # type: ignore[misc]

    decision_ticks: int = redefault(DriveGame, "decision_ticks", 10)
    time_limit_s: float = redefault(DriveGame, "time_limit_s", 180.0)
    pursuers: int = Field(3, ge=1, le=16, description="How many pursuers play.")
    evaders: int = Field(1, ge=1, le=MOST_EVADERS, description="How many evaders play. All must be caught.")
    map: str | None = Field(
        None, description="A Nav2 map's YAML file; null for a generated plan in each episode."
    )
    region: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None = Field(
        None, description="The part of the map to play in: `[x_min, y_min, x_max, y_max]` (m)."
    )
    stored_map: StoredFloor | None = Field(None, description="That part of the map itself. pe fills this in.")
    plans: int = Field(
        1000, ge=1, le=5000, description="How many generated plans a seed has, played in turn."
    )
    sensing_range: float = Field(2.0, ge=0.5, le=12, description="How far a pursuer detects an evader (m).")
    track_loss: float = nonnegative(
        0.1, "The chance that a pursuer misses an evader in sight, in a tick.", 0.9
    )
    message_delay_s: float = nonnegative(0.0, "From a pursuer's message to its teammates (s).", 1)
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
            from pe_core.maps.occupancy import load_floor

            path = Path((info.context or {}).get("origin", "")).parent / Path(data["map"]).expanduser()
            region = _Region.checked({"region": data.get("region")}).region
            return data | {"map": str(path), "stored_map": StoredFloor.of(load_floor(path, region))}
        return data

    @model_validator(mode="after")
    def _has_a_room(self) -> "SeekSettings":
        if not self.stored_map and (self.region or self.marks):
            raise PeError("region and marks are places on a map, so they need `map`.")
        if self.message_delay_s + self.vary_delay_s > (longest := (QUEUE_TICKS - 2) * self.tick_s):
            raise PeError(f"message_delay_s and vary_delay_s add up to more than the limit of {longest:g} s.")
        return self

    def replace(self, **changes: Any) -> Any:
        """Another map or region is read anew."""
        moved = any(changes.get(key, getattr(self, key)) != getattr(self, key) for key in ("map", "region"))
        return super().replace(**{"stored_map": None} | changes if moved else changes)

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
        return _floor(self.stored_map, self._seed, episode % self.plans)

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


class _Region(Config):
    region: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None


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
