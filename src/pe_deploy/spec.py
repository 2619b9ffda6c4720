"""The keys of a fleet file."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from pe_core.config import Config
from pe_core.errors import unknown
from pe_core.games.drive.settings import MAX_FLEET
from pe_core.games.hunt.settings import MAX_OBSTACLES, Obstacle
from pe_core.maps.bounds import Bounds, Coordinate
from pe_core.planar import Planar
from pe_core.robots.localisation import Localisation
from pe_core.robots.names import RobotName, TopicName
from pe_core.sensing.lidars import MAX_MARKER, Lidar, ModelName
from pe_deploy.profiles import PROFILES, VIRTUAL, CommandType, Profile

FLEET_FORMAT = 2
MANUAL = "manual"
TIMEOUT_S = 0.22
OVERRIDABLE = ("radius", "wheel_separation", "top_speed", "top_turn", "accel")
BY_HAND = Localisation(pose_error=0.02, heading_error=math.radians(3))
"""How well a person puts a robot down on its mark."""

POSE_SOURCES = {
    "odometry": BY_HAND,
    "mocap": Localisation(fix_every=0.0),
    "amcl": Localisation(pose_error=0.03, heading_error=math.radians(3), fix_every=0.25),
    "lidar": Localisation(pose_error=0.02, fix_every=0.0),
    "tf": Localisation(pose_error=0.08, fix_every=0.0),  # as AMCL's, since TF does not say what made it
}
AMCL_SPREAD_SHARE, AMCL_USUAL_SPREAD = 0.125, 0.4
"""AMCL's spread is about ten times its real error, so only a share of it widens a robot.

At the usual spread, which simulations assume, a fresh fix then has a slack of twice its 4 cm RMS error.
"""

Detection = Literal["lidar", "referee"]
Degrees = Annotated[float, Field(ge=-3600, le=3600)]


class Mark(Config):
    """A place on the floor, in the arena frame."""

    x: Coordinate = Field(description="From the rectangle's centre, or the map's origin (m).")
    y: Coordinate = Field(description="Likewise (m).")
    yaw_deg: Degrees = Field(0.0, description="The heading, anticlockwise from the x axis (degrees).")

    @property
    def pose(self) -> tuple[float, float, float]:
        """With the yaw in radians."""
        return self.x, self.y, math.radians(self.yaw_deg)

    @property
    def planar(self) -> Planar:
        return Planar(complex(self.x, self.y), math.radians(self.yaw_deg))

    def __str__(self) -> str:
        return f"x = {self.x:g} m, y = {self.y:g} m, facing {self.yaw_deg:g} degrees"


class Frame(Config):
    """Where one frame stands in another. It is turned about the fixed x, y and z axes, in that order."""

    x: float = Field(0.0, ge=-1e5, le=1e5, description="Its origin (m).")
    y: float = Field(0.0, ge=-1e5, le=1e5, description="Its origin (m).")
    z: float = Field(0.0, ge=-1e5, le=1e5, description="Its origin (m).")
    roll_deg: Degrees = Field(0.0, description="About x (degrees).")
    pitch_deg: Degrees = Field(0.0, description="About y (degrees).")
    yaw_deg: Degrees = Field(0.0, description="About z (degrees).")


class Arena(Bounds):
    """Where the robots stay: a rectangle with round obstacles, or a map."""

    width: float | None = Field(None, ge=0.1, le=100, description="Along x (m).")
    height: float | None = Field(None, ge=0.1, le=100, description="Along y (m).")
    obstacles: tuple[Obstacle, ...] = Field(
        (), max_length=MAX_OBSTACLES, description="Circles that cover what stands in it."
    )
    frames: dict[str, Frame] = Field(
        {},
        max_length=64,
        description="Where the arena frame stands in each frame that a pose source reports in.",
    )


class Mount(Config):
    """Where a lidar is on its robot, from the middle of the axle. What is left out is the profile's."""

    x: float | None = Field(None, ge=-2, le=2, description="Forwards (m).")
    y: float | None = Field(None, ge=-2, le=2, description="To the left (m).")
    z: float | None = Field(None, ge=0.05, le=2, description="Its scan plane's height, with no marker (m).")
    yaw_deg: float | None = Field(None, ge=-360, le=360, description="Where its angle 0 points (degrees).")


class Topics(Config):
    """A name with no leading slash is within the robot's namespace."""

    cmd_vel: TopicName | None = Field(None, description="What the base listens to.")
    odom: TopicName | None = Field(None, description="The base's `nav_msgs/Odometry`.")
    pose: TopicName | None = Field(None, description="Motion capture's or AMCL's poses, or its `tf`.")
    scan: TopicName | None = Field(None, description="Its lidar's `sensor_msgs/LaserScan`.")
    battery: TopicName | None = Field(None, description="Its `sensor_msgs/BatteryState`.")


class Robot(Config):
    """One robot. What is left out comes from its profile."""

    name: RobotName = Field(description="Its namespace.")
    team: Literal["pursuer", "evader"] = Field(description="Its side.")
    profile: str = Field(description="The kind of base.")
    start: Mark = Field(description="Its start mark.")
    policy: str | None = Field(None, max_length=1024, description="Who drives it: a POLICY, or `manual`.")
    pose_source: Literal["odometry", "mocap", "amcl", "tf", "lidar"] = Field(
        "odometry", description="What locates it. With a map the default is `lidar`."
    )
    lidar: bool | None = Field(
        None, description="Whether it has a scan. Left out, one that is published is used."
    )
    lidar_model: ModelName | None = Field(None, description="Its lidar's make.")
    lidar_mount: Mount = Field(Mount(), description="Where that is.")
    marker_diameter: float = Field(0.0, ge=0, le=MAX_MARKER, description="Of a collar at scan height (m).")
    detection: Detection = Field(
        "referee", description="Who finds other robots. With a map the default is `lidar`."
    )
    tf_frame: str | None = Field(None, min_length=1, max_length=160, description="Its frame, for `tf`.")
    topics: Topics = Field(Topics(), description="Topics that differ from the profile's.")
    cmd_vel_type: CommandType | None = Field(None, description="The message that the base listens for.")
    onboard: bool | None = Field(None, description="Whether its nodes run on the robot.")
    drift: float = Field(0.015, ge=0, le=0.5, description="Odometry's error for each metre driven (m).")
    pose_error: float | None = Field(None, ge=0, le=0.5, description="The error of a fresh fix (m).")
    marker: Frame = Field(Frame(), description="Where the frame that its pose source tracks is on the robot.")
    allowed_publishers: tuple[str, ...] = Field(
        (), max_length=64, description="Other nodes that may hold its cmd_vel."
    )
    radius: float | None = Field(None, ge=0.01, le=2, description="The radius that it sweeps (m).")
    wheel_separation: float | None = Field(None, ge=0.01, le=2, description="Between the wheels (m).")
    top_speed: float | None = Field(None, ge=0.01, le=2, description="Of either wheel (m/s).")
    top_turn: float | None = Field(None, ge=0.01, le=20, description="Its top turn rate (rad/s).")
    accel: float | None = Field(None, ge=0.01, le=20, description="How hard it can brake (m/s^2).")

    @field_validator("profile")
    @classmethod
    def _is_known(cls, profile: str) -> str:
        if profile not in PROFILES:
            raise unknown("profile", profile, PROFILES)
        return profile

    @field_validator("policy")
    @classmethod
    def _manual_in_any_case(cls, policy: str | None) -> str | None:
        return MANUAL if policy and policy.lower() == MANUAL else policy

    @field_validator("cmd_vel_type", mode="before")
    @classmethod
    def _without_package(cls, name: object) -> object:
        return str(name).removeprefix("geometry_msgs/").removeprefix("msg/") if name else name

    @cached_property
    def base(self) -> Profile:
        """Its profile, with the file's own values."""
        given = {key: value for key in OVERRIDABLE if (value := getattr(self, key)) is not None}
        return replace(PROFILES[self.profile], **given)

    @cached_property
    def localisation(self) -> Localisation:
        """How far off its pose may be. The referee and every simulation widen it by this."""
        if self.virtual:
            return Localisation()
        usual = POSE_SOURCES[self.pose_source]
        pose_error = usual.pose_error if self.pose_error is None else self.pose_error
        pose_error += AMCL_SPREAD_SHARE * AMCL_USUAL_SPREAD * (self.pose_source == "amcl")
        return usual.replace(drift=self.drift, pose_error=pose_error)

    @cached_property
    def scanner(self) -> Lidar:
        """Its lidar, or the one that it is taken to have: an LDS-02 over its axle."""
        given = self.lidar_mount.model_dump(exclude_none=True) | {"marker_diameter": self.marker_diameter}
        usual = self.base.lidar or Lidar(x=0.0, solid_radius=self.base.wheel_separation / 2)
        return usual.replace(model=self.lidar_model or usual.model, **given)

    @property
    def perceives(self) -> bool:
        """Whether it runs a perception node, through which its tracks then pass."""
        return not self.virtual and self.lidar is not False

    @property
    def virtual(self) -> bool:
        """Whether it exists only in software."""
        return self.profile == VIRTUAL

    @property
    def manual(self) -> bool:
        """Whether a person drives it."""
        return self.policy == MANUAL

    @property
    def runs_onboard(self) -> bool:
        """Whether `pe deploy --robot` starts its nodes. A base that never stops by itself needs that."""
        return bool(self.onboard) or self.base.stops_after_s is None

    @property
    def command_type(self) -> CommandType:
        """The message that its base listens for."""
        return self.cmd_vel_type or self.base.cmd_vel_types[0]

    @property
    def tracked_frame(self) -> str:
        """Robots that share `/tf` must prefix their frames, and those with a topic each seldom do."""
        return self.tf_frame or (f"{self.name}/base_link" if self.topic("pose") == "/tf" else "base_link")

    def topic(self, kind: str) -> str:
        """The full name of its `cmd_vel`, `odom`, `pose`, `scan` or `battery` topic."""
        suffix = self.base.unstamped_suffix if self.command_type == "Twist" else ""
        usual = {
            "cmd_vel": f"{self.base.prefix}cmd_vel{suffix}",
            "odom": f"{self.base.prefix}odom",
            "scan": "scan",
            "battery": "battery_state",
            "pose": {"amcl": "amcl_pose", "tf": "/tf"}.get(self.pose_source, "pose"),
        }
        name = getattr(self.topics, kind) or usual[kind]
        return name if name.startswith("/") else f"/{self.name}/{name}"


class FleetFile(Config):
    """A room and its robots."""

    format: int = Field(FLEET_FORMAT, ge=1, le=FLEET_FORMAT, description="The version of this format.")
    arena: Arena = Field(description="The room.")
    robots: tuple[Robot, ...] = Field(max_length=MAX_FLEET, description="At least one on each team.")
    rules: dict[str, Any] = Field({}, description="Fields of the game: `pursuit`, or with a map `seek`.")
    timeout_s: float = Field(TIMEOUT_S, ge=0.1, le=1, description="The silence that stops the fleet (s).")
    detection: Detection | None = Field(None, description="For each robot that does not give its own.")

    def with_defaults(self) -> "FleetFile":
        """On a map, robots use their lidars. Only the referee can see a virtual evader."""
        unseen = any(robot.virtual and robot.team == "evader" for robot in self.robots)
        robots = []
        for robot in self.robots:
            scans = bool(self.arena.map) and robot.perceives
            usual = {
                "pose_source": "lidar",
                "detection": self.detection or ("referee" if unseen else "lidar"),
            }
            robots.append(
                robot.model_copy(
                    update={k: v for k, v in usual.items() if scans and k not in robot.model_fields_set}
                )
            )
        return self.model_copy(update={"robots": tuple(robots)})
