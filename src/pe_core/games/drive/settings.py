"""Differential-drive robots, their flaws, and the margins that follow from those."""

from functools import cached_property
from typing import Annotated, Any

from pydantic import Field, model_validator

from pe_core.config import nonnegative, positive, redefault
from pe_core.errors import PeError
from pe_core.games.sides import Sides
from pe_core.geometry import FAR
from pe_core.maps.floor import MAX_COORDINATE
from pe_core.robots.limits import Flaws, Limits
from pe_core.robots.localisation import Localisation
from pe_core.robots.names import RobotName
from pe_core.robots.safety import FORESEEN_M, FORESEEN_S
from pe_core.sensing.lidars import Lidar
from pe_core.sensing.sensors import Sensor
from pe_core.state import QUEUE_TICKS, UNSEEN, Body

CONTACT_GAP = 0.002
WHEEL_SKEW_SHARE = 0.2
CLOSING_SHARE = 0.75
"""A capture must be possible at this share of a pursuer's top speed, as the filter stops it at its gap."""
MAX_FLEET = 16
Number = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]


class DriveSettings(Sides):
    """The defaults are those of a TurtleBot3 Burger."""

    decision_ticks: int = redefault(Sides, "decision_ticks", 5)
    pursuer_speed: float = redefault(Sides, "pursuer_speed", 0.16)
    evader_speed: float = redefault(Sides, "evader_speed", 0.21)
    capture_distance: float = redefault(Sides, "capture_distance", 0.4)
    names: tuple[RobotName, ...] = Field((), description="The robots' names, pursuers first; or none.")
    body_radius: float = positive(0.125, "The radius that a robot sweeps (m).")
    half_track: float = positive(0.08, "Half the distance between the wheels (m).")
    top_turn: float = positive(2.0, "The top turn rate (rad/s).", 20)
    accel: float = positive(1.0, "The base's limit on acceleration and braking (m/s^2).")
    turn_accel: float = positive(8.0, "The base's limit on turning acceleration (rad/s^2).")
    delay_s: float = nonnegative(0.0, "From a command to the wheels (s).")
    pose_noise: float = nonnegative(0.0, "The standard deviation of a track's position (m).", 1)
    track_loss: float = nonnegative(0.0, "The chance that a track is dropped in a tick.", 0.9)
    wheel_gain: float = positive(1.0, "True wheel speed over commanded.", 2)
    vary: bool = Field(
        False, description="Draw the `vary_` flaws for each robot and episode, as training does."
    )
    vary_delay_s: float = nonnegative(0.2, "Up to this much more delay (s).")
    vary_pose_noise: float = nonnegative(0.01, "Up to this much more pose noise (m).", 1)
    vary_track_loss: float = nonnegative(0.1, "Up to this much more track loss.", 0.9)
    vary_wheel_gain: float = nonnegative(0.1, "Up to this share more or less wheel gain.", 0.5)
    vary_accel: float = nonnegative(0.5, "Up to this share less acceleration.", 0.9)
    safety_filter: bool = Field(True, description="Filter every command. Turn it off only to study the game.")
    clearance: float = Field(
        0.015, ge=0.005, le=10, description="The gap that the filter keeps beyond pose error (m)."
    )
    localisation: tuple[Localisation, ...] = Field(
        (),
        max_length=MAX_FLEET,
        description="Each real robot's pose source, as a fleet file sets it; or none.",
    )
    marks: tuple[tuple[Number, Number, Number], ...] = Field(
        (), max_length=MAX_FLEET, description="Each robot's start mark, as `[x, y, yaw]` (m, rad); or none."
    )
    speed_steps: tuple[Annotated[float, Field(ge=0, le=0.1)], ...] = Field(
        (), max_length=MAX_FLEET, description="Each real base cuts its commands down to multiples of this."
    )
    lidars: tuple[Lidar, ...] = Field(
        (), max_length=MAX_FLEET, description="Each real robot's lidar, as a fleet file sets it; or none."
    )
    on_marks: bool = Field(False, description="Start every episode on the marks, as a deployment does.")

    @model_validator(mode="after")
    def _is_playable(self) -> "DriveSettings":
        if self.names and not len(self.names) == len(set(self.names)) == self.robots:
            raise PeError(f"names must hold {self.robots} different names, one for each robot.")
        if len(self.localisation) not in {0, self.robots} or len(self.marks) not in {
            self.on_marks * self.robots,
            self.robots,
        }:
            raise PeError(f"localisation and marks must each hold {self.robots} entries, one for each robot.")
        if len(self.lidars) not in {0, self.robots}:
            raise PeError(f"lidars must hold {self.robots} entries, one for each robot.")
        if self.worst_delay_s > (longest := (QUEUE_TICKS - 2) * self.tick_s):
            raise PeError(f"delay_s and vary_delay_s add up to more than the limit of {longest:g} s.")
        if self.capture_distance <= self.nearest_approach and not self.localisation:
            raise PeError(
                f"capture_distance must exceed {self.nearest_approach:.3f} m,"
                " the nearest that robots may safely come."
            )
        return self

    @cached_property
    def robot_names(self) -> list[str]:
        """As given, or else numbered within each team."""
        return list(self.names) or super().robot_names

    @cached_property
    def flawed(self) -> bool:
        """Whether the robots may have the `vary_` flaws: in training, and as real robots."""
        return self.vary or bool(self.localisation)

    @cached_property
    def sensor(self) -> Sensor:  # type: ignore[override]
        return Sensor(
            UNSEEN, self.pose_noise + self.flawed * self.vary_pose_noise, 0.0, self.accel, self.turn_accel
        )

    def flaws(self, varied: bool) -> Flaws:
        """The worst, with or without the `vary_` flaws."""
        gain, weakest = varied * self.vary_wheel_gain, 1.0 - varied * self.vary_accel
        return Flaws(
            self.delay_s + varied * self.vary_delay_s,
            max(1.0, self.wheel_gain * (1.0 + gain)),
            self.wheel_gain * gain * WHEEL_SKEW_SHARE,
            self.accel * weakest,
            self.turn_accel * weakest,
        )

    @cached_property
    def limits(self) -> Limits:
        """For the safety filter."""
        allowed, possible = self.flaws(True), self.flaws(self.flawed)
        return Limits(
            *(self.width, self.height, self.tick_s, self.top_turn, self.half_track, self.margin),
            horizon_s=2 * self.tick_s + 0.5 * self.fastest / allowed.accel,
            unforeseen_s=max(allowed.delay_s - min(FORESEEN_S, FORESEEN_M / self.fastest), 0.0),
            least_gap=2 * CONTACT_GAP + 4 * possible.skew * self.half_track,  # unequal wheels turn off centre
            slack_rate=max((each.drift + each.heading_error for each in self.localisation), default=0.0),
            allowed=allowed,
            possible=possible,
        )

    @cached_property
    def worst_delay_s(self) -> float:
        """The longest that a command may take to reach the wheels."""
        return self.flaws(True).delay_s

    @cached_property
    def fastest(self) -> float:
        """The highest speed that any robot may reach."""
        return self.flaws(True).gain * max(self.pursuer_speed, self.evader_speed)

    @cached_property
    def margin(self) -> float:
        """The gap that the filter keeps, as the tracks show it."""
        return self.clearance + 3.0 * max(self.pose_noise, self.vary_pose_noise + self.vary * self.pose_noise)

    @cached_property
    def nearest_approach(self) -> float:
        """Between centres: how near the filter lets a pursuer come to an evader, if neither has slack."""
        return (
            2 * self.body_radius
            + self.margin
            + self.safety_filter * self.pursuer_speed * self.limits.unforeseen_s
        )

    @cached_property
    def closing_approach(self) -> float:
        """The same, for a pursuer that is still closing."""
        closing = CLOSING_SHARE * self.pursuer_speed * self.limits.allowed.gain
        return self.nearest_approach + closing * (self.worst_delay_s + self.limits.horizon_s)

    @cached_property
    def is_fleet(self) -> bool:
        return bool(self.localisation)

    @cached_property
    def pose_sources(self) -> list[Any]:
        """`localisation` for kernels, at one length for all fleets."""
        rows = [
            (e.pose_error, e.heading_error, e.drift, FAR if e.fix_every is None else e.fix_every)
            for e in self.localisation
        ]
        return [*rows, *[(0.0,) * 4] * MAX_FLEET][:MAX_FLEET]

    @cached_property
    def start_poses(self) -> list[Any]:
        """`marks`, likewise."""
        return [*self.marks, *[(0.0,) * 3] * MAX_FLEET][:MAX_FLEET]

    @cached_property
    def base_steps(self) -> list[float]:
        """`speed_steps`, likewise. One that is too fine to matter is none."""
        return [*(round(step, 6) for step in self.speed_steps), *[0.0] * MAX_FLEET][:MAX_FLEET]

    def lidar_of(self, robot: int) -> Lidar:
        return self.lidars[robot] if self.lidars else Lidar()

    def evader_width(self, robot: int) -> float:
        """How wide the widest evader looks to a robot's lidar. It is 0 if the beams pass over them all."""
        evaders, height = range(self.pursuers, self.robots), self.lidar_of(robot).height
        return max(self.lidar_of(each).width_at(self.body_radius, height) for each in evaders)

    def extent(self, body: Body) -> float:
        """The filter widens a fleet's robots by their slack, so players plan with that width."""
        return body.radius + body.slack * self.is_fleet

    def capture_reach(self, pursuer: Body, evader: Body) -> float:
        """The capture distance now. In a fleet it grows where the filter would rule a capture out."""
        forced = self.closing_approach + pursuer.slack + evader.slack
        return max(self.capture_distance, forced) if self.is_fleet else self.capture_distance
