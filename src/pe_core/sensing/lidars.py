"""The lidars that TurtleBots carry, where one is mounted, and what a robot looks like to another's."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import Field

from pe_core.config import Config
from pe_core.planar import Planar

ModelName = Literal["lds01", "lds02", "lds03", "rplidar"]

TURRET_RADIUS, TURRET_ABOVE, TURRET_BELOW = 0.031, 0.009, 0.032
"""A lidar's turning head, and how far it reaches from its scan plane (m)."""
BODY_SHARE = 0.55
"""The radius of a robot's decks, below its turret, as a share of the radius that it sweeps."""
MARKER_RISE = 0.04
"""A marker is a collar where the turret was. The lidar stands this much higher, and looks over it (m)."""
MAX_MARKER = 0.2


@dataclass(frozen=True)
class Model:
    """From makers' manuals and drivers, and from real bags. Lengths are in metres."""

    hz: float
    beams: tuple[int, int]
    """The fewest and the most in a scan."""
    reach: tuple[float, float]
    claimed_reach: tuple[float, float]
    """What its messages say."""
    no_return: tuple[float, ...]
    """What its driver may write for a beam that found nothing."""
    noise: tuple[float, float]
    """The standard deviation of a range: the least, and as a share of it."""
    gaps: float
    """The share of beams that it drops."""
    stamps_at_end: bool = True
    blind_deg: tuple[tuple[float, float], ...] = ()
    """The sectors that its robot's posts hide, in its own frame."""

    def is_due(self, tick: int, tick_s: float) -> bool:
        """Whether it completes a scan by this tick of an episode."""
        return math.floor(tick * tick_s * self.hz + 1e-6) > math.floor((tick - 1) * tick_s * self.hz + 1e-6)


MODELS: dict[ModelName, Model] = {
    "lds01": Model(5.0, (360, 360), (0.12, 3.5), (0.12, 3.5), (0.0,), (0.004, 0.012), 0.05),
    "lds02": Model(10.0, (152, 224), (0.16, 8.0), (0.0, 100.0), (math.nan, 0.0), (0.003, 0.01), 0.17),
    "lds03": Model(10.0, (380, 410), (0.05, 12.0), (0.0, 100.0), (math.nan, 0.0), (0.005, 0.005), 0.05),
    "rplidar": Model(
        *(7.7, (720, 720), (0.15, 12.0), (0.15, 12.0), (math.inf,), (0.003, 0.005), 0.05),
        stamps_at_end=False,
        blind_deg=((20.0, 32.0), (148.0, 160.0)),
    ),
}


class Cylinder(NamedTuple):
    """Something round that stands on the floor, up to a height."""

    at: complex
    radius: float
    top: float = math.inf


class Lidar(Config):
    """One robot's lidar. It is placed from the middle of the axle, and the defaults are a Burger's."""

    model: ModelName = Field("lds02", description="Its make.")
    x: float = Field(-0.032, ge=-2, le=2, description="Forwards (m).")
    y: float = Field(0.0, ge=-2, le=2, description="To the left (m).")
    z: float = Field(0.182, ge=0.05, le=2, description="The height of its scan plane, with no marker (m).")
    yaw_deg: float = Field(0.0, ge=-360, le=360, description="Where its angle 0 points (degrees).")
    marker_diameter: float = Field(0.0, ge=0, le=MAX_MARKER, description="Of a collar below it (m).")
    solid_radius: float = Field(0.04, ge=0, le=2, description="Returns within this are the robot itself (m).")

    @property
    def make(self) -> Model:
        return MODELS[self.model]

    @property
    def mount(self) -> Planar:
        return Planar(complex(self.x, self.y), math.radians(self.yaw_deg))

    @property
    def height(self) -> float:
        """Of its scan plane."""
        return self.z + MARKER_RISE * (self.marker_diameter > 0)

    def silhouette(self, radius: float) -> list[Cylinder]:
        """Its robot, which sweeps this radius, in the robot's own frame."""
        at, deck = self.mount.at, max(BODY_SHARE * radius, self.solid_radius)
        parts = [
            Cylinder(0j, deck, self.z - TURRET_BELOW),
            Cylinder(at, TURRET_RADIUS, self.height + TURRET_ABOVE),
        ]
        marker = Cylinder(at, self.marker_diameter / 2, self.height - TURRET_BELOW + TURRET_ABOVE)
        return parts + [marker] * (self.marker_diameter > 0)

    def width_at(self, radius: float, height: float) -> float:
        """How wide its robot looks in a scan plane of that height."""
        return max((2 * part.radius for part in self.silhouette(radius) if part.top > height), default=0.0)
