"""The kinds of robot that Gazebo can host, by the name in `Game.robot`."""

import math
from typing import Any, NamedTuple

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.games.drive.rules import DriveGame
from pe_core.geometry import clip, wrap
from pe_core.sensing.lidars import Cylinder, Lidar
from pe_core.state import Body, Pair
from pe_env_node.gazebo.lidars import sensor_sdf
from pe_env_node.gazebo.templates import render

GRAVITY = 9.8
DARTSIM = "gz-physics-dartsim-plugin"


class Motion(NamedTuple):
    """A robot's true state, as Gazebo's pose and vector in the arena frame."""

    pose: Any
    velocity: Any


class RobotModel:
    """A robot in `worlds/TEMPLATE.sdf`, which listens for a Gazebo twist on `/NAME/cmd_vel`."""

    template: str
    # Featherstone repeats bit for bit, which dartsim does not. This step keeps a wheeled robot within about
    # 3 mm of the unicycle model over 5 s; half of it halves that, and the speed.
    engine = "gz-physics-bullet-featherstone-plugin"
    longest_step_s = 0.02
    altitude = 0.0
    scans = False
    """Whether its lidar is a sensor too."""
    legs = 1
    """With more than 1, a command leads to a waypoint, which `follow` steers for that often in a tick."""

    def __init__(self, game: Any) -> None:
        self.game = game

    def placeholders(self, robot: int, body: Body) -> dict[str, object]:
        """The values for its SDF, beside the name, place and colour."""
        raise NotImplementedError

    def follow(self, waypoint: Pair, legs_left: int, motion: Motion) -> Pair:
        """The command for one leg of the way."""
        raise NotImplementedError

    def fill(self, twist: Any, command: Pair, motion: Motion) -> None:  # noqa: ARG002
        """Write a command into a Gazebo twist."""
        twist.linear.x, twist.angular.z = command

    def velocity(self, measured: Pair, yaw: float) -> Pair:  # noqa: ARG002
        """The velocity of the robot's centre, from the one that the engine gives for its base."""
        return measured

    def stopping_s(self, command: Pair) -> float:
        """How long its controller takes to wind down from a command."""
        raise NotImplementedError


class DiffDrive(RobotModel):
    """Wheels under Gazebo's DiffDrive system."""

    template = "diff_drive"
    _WHEEL_RADIUS = 0.033
    _CASTER_SHARE = 0.72

    def __init__(self, game: Any) -> None:
        super().__init__(game)
        self._half_track, self._accel, self._turn_accel = self._base()
        if game.body_radius < (least := self._half_track + self._WHEEL_RADIUS):
            raise PeError(f"Gazebo's robot needs a body_radius of {least:g} m or more, to cover its wheels.")

    def _base(self) -> tuple[float, float, float]:
        return self.game.half_track, self.game.accel, self.game.turn_accel

    def placeholders(self, robot: int, body: Body) -> dict[str, object]:
        lidar = self.game.lidar_of(robot) if isinstance(self.game, DriveGame) else Lidar()
        deck, turret, *markers = lidar.silhouette(body.radius)
        fittings = [render("marker", **_stacked(each, deck.top)) for each in markers]
        return {
            **{f"turret_{key}": value for key, value in _stacked(turret, deck.top).items()},
            "fittings": "".join(fittings + ([sensor_sdf(self.game, robot)] if self.scans else [])),
            "frame_z": deck.top / 2 + 0.005,
            "frame_height": deck.top - 0.02,
            "middle_deck_z": deck.top / 2 + 0.022,
            "upper_deck_z": deck.top - 0.006,
            "radius": body.radius,
            "caster_x": self._CASTER_SHARE * body.radius,
            "half_track": self._half_track,
            "deck_radius": self._half_track - 0.011,  # between the tyres
            "wheel_separation": 2 * self._half_track,
            "accel": self._accel,
            "turn_accel": self._turn_accel,
        }

    def velocity(self, measured: Pair, yaw: float) -> Pair:
        """The engine measures at the centre of mass, which is behind the axle and swings out in a turn."""
        cos, sin = math.cos(yaw), math.sin(yaw)
        forward = measured[0] * cos + measured[1] * sin
        return forward * cos, forward * sin

    def stopping_s(self, command: Pair) -> float:
        return max(abs(command[0]) / self._accel, abs(command[1]) / self._turn_accel)


def _stacked(part: Cylinder, base: float) -> dict[str, float]:
    """A cylinder's centre and size, when it stands at that height."""
    sizes = {"x": part.at.real, "y": part.at.imag, "z": (base + part.top) / 2, "length": part.top - base}
    return {key: round(value, 6) for key, value in (sizes | {"radius": part.radius}).items()}


class WaypointDrive(DiffDrive):
    """Turns on the spot until the waypoint is straight ahead or behind, then drives to it and stops."""

    legs = 10
    _DRIVING_LEGS = 6
    _NEAR = 0.02

    def _base(self) -> tuple[float, float, float]:
        return 0.08, 4.0, 80.0

    def follow(self, waypoint: Pair, legs_left: int, motion: Motion) -> Pair:
        pose, leg_s = motion.pose, self.game.tick_s / self.legs
        dx, dy, cos, sin = (
            waypoint[0] - pose.x(),
            waypoint[1] - pose.y(),
            math.cos(pose.yaw()),
            math.sin(pose.yaw()),
        )
        error = (
            0.5 * wrap(2.0 * (math.atan2(dy, dx) - pose.yaw())) if math.hypot(dx, dy) > self._NEAR else 0.0
        )
        if legs_left > self._DRIVING_LEGS:
            return 0.0, error / (leg_s * max(legs_left - self._DRIVING_LEGS - 0.5, 1.3))
        ahead, speed = dx * cos + dy * sin, motion.velocity.x() * cos + motion.velocity.y() * sin
        ahead -= speed * abs(speed) / (2.0 * self._accel)
        return ahead / (leg_s * max(legs_left - 1, 1)), clip(error, 0.2) / (2.0 * leg_s)


class Car(RobotModel):
    """Four wheels under Gazebo's AckermannSteering system. Cars touch the floor, and not each other."""

    template = "car"
    engine = DARTSIM
    longest_step_s = 0.01

    def placeholders(self, robot: int, body: Body) -> dict[str, object]:  # noqa: ARG002
        wheelbase, half_track = self.game.wheelbase, self.game.wheelbase / 5
        wheels = [
            render("wheel", wheel=f"{end}_{side}", x=x, y=y, parent=parent, mask=1 << robot)
            for side, y in (("left", half_track), ("right", -half_track))
            for end, x, parent in (("rear", 0.0, "base"), ("front", wheelbase, f"{side}_knuckle"))
        ]
        sizes = {"wheelbase": wheelbase, "middle": wheelbase / 2, "half_track": half_track}
        return {**sizes, "track": 2 * half_track, "wheels": "".join(wheels)}

    def stopping_s(self, command: Pair) -> float:
        return 0.5 * abs(command[0])


class Multirotor(RobotModel):
    """Four rotors under Gazebo's MulticopterVelocityControl. A command is a level velocity."""

    template = "multirotor"
    engine = DARTSIM
    longest_step_s = 0.025
    altitude = 2.0
    _RESPONSE_S = 0.5
    _ROTORS = ((0.2, 0.2, "ccw"), (-0.2, 0.2, "cw"), (-0.2, -0.2, "ccw"), (0.2, -0.2, "cw"))

    def placeholders(self, robot: int, body: Body) -> dict[str, object]:  # noqa: ARG002
        name = self.game.robot_names[robot]
        rotors = [
            render("rotor", name=name, number=number, x=x, y=y, turning=turning)
            for number, (x, y, turning) in enumerate(self._ROTORS)
        ]
        return {"z": self.altitude, "rotors": "".join(rotors)}

    def fill(self, twist: Any, command: Pair, motion: Motion) -> None:
        """The controller takes a velocity in the craft's tilted frame, and holds no altitude by itself."""
        wanted = type(motion.velocity)(*command, self.altitude - motion.pose.z())
        own = motion.pose.rot().rotate_vector_reverse(wanted)
        twist.linear.x, twist.linear.y, twist.linear.z = own.x(), own.y(), own.z()

    def stopping_s(self, command: Pair) -> float:  # noqa: ARG002
        return 8 * self._RESPONSE_S


class WaypointMultirotor(Multirotor):
    """Flies to the waypoint and stops there, by the least effort that does so in the time left."""

    legs = 10
    _LAG_S = 0.2
    _EARLY_S = 0.5
    _LEAST_S = 0.7

    def follow(self, waypoint: Pair, legs_left: int, motion: Motion) -> Pair:
        left_s = max(self.game.tick_s * legs_left / self.legs - self._EARLY_S, self._LEAST_S)
        pose, velocity = motion
        thrust = pose.rot().rotate_vector(type(velocity)(0, 0, GRAVITY))

        def along(error: float, speed: float, accel: float) -> float:
            """Planned from where the craft will be when the command takes effect."""
            error -= (speed + 0.5 * accel * self._LAG_S) * self._LAG_S
            wanted = 6.0 * error / left_s**2 - 4.0 * (speed + accel * self._LAG_S) / left_s
            return speed + self._RESPONSE_S * wanted

        return (
            along(waypoint[0] - pose.x(), velocity.x(), thrust.x()),
            along(waypoint[1] - pose.y(), velocity.y(), thrust.y()),
        )


MODELS: dict[str, type[RobotModel]] = {
    "diff_drive": DiffDrive,
    "waypoint_drive": WaypointDrive,
    "car": Car,
    "multirotor": Multirotor,
    "waypoint_multirotor": WaypointMultirotor,
}


def model_for(game: Game) -> RobotModel:
    if game.robot.name not in MODELS:
        raise PeError(
            f"The robots of '{game.name}' ({game.robot.name}) have no Gazebo model. Run it with"
            " --sim builtin, or play 'pursuit', which is tag on wheeled robots."
        )
    return MODELS[game.robot.name](game)
