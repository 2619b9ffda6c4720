"""The kinds of robot that Gazebo can host, by the name in `Game.model`."""

import math
from collections.abc import Callable
from typing import Any, Protocol

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.state import Body, Pair


class RobotModel(Protocol):
    """A robot in `worlds/MODEL.sdf`, which listens for a Gazebo twist on `/NAME/cmd_vel`."""

    engine: str
    longest_step_s: float

    def placeholders(self, body: Body) -> dict[str, float]:
        """The values for its SDF, beside the name, place and colour."""

    def fill(self, twist: Any, command: Pair) -> None:
        """Write a command into a Gazebo twist."""

    def velocity(self, measured: Pair, yaw: float) -> Pair:
        """The velocity of the robot's centre, from the one that the engine gives for its base."""

    def stopping_s(self, command: Pair) -> float:
        """How long its controller takes to wind down from a command."""


class DiffDrive:
    """Wheels under Gazebo's DiffDrive system."""

    # Featherstone repeats bit for bit, which dartsim does not. This step keeps within about 3 mm of the
    # unicycle model over 5 s; half of it halves that, and the speed.
    engine = "gz-physics-bullet-featherstone-plugin"
    longest_step_s = 0.02

    _WHEEL_RADIUS = 0.033
    _CASTER_SHARE = 0.72

    def __init__(self, game: Any) -> None:
        self._game = game
        if game.body_radius < (least := game.half_track + self._WHEEL_RADIUS):
            raise PeError(f"Gazebo's robot needs a body_radius of {least:g} m or more, to cover its wheels.")

    def placeholders(self, body: Body) -> dict[str, float]:
        return {
            "radius": body.radius,
            "caster_x": self._CASTER_SHARE * body.radius,
            "half_track": self._game.half_track,
            "wheel_separation": 2 * self._game.half_track,
            "accel": self._game.accel,
            "turn_accel": self._game.turn_accel,
        }

    def fill(self, twist: Any, command: Pair) -> None:
        twist.linear.x, twist.angular.z = command

    def velocity(self, measured: Pair, yaw: float) -> Pair:
        """The engine measures at the centre of mass, which is behind the axle and swings out in a turn."""
        cos, sin = math.cos(yaw), math.sin(yaw)
        forward = measured[0] * cos + measured[1] * sin
        return forward * cos, forward * sin

    def stopping_s(self, command: Pair) -> float:
        return max(abs(command[0]) / self._game.accel, abs(command[1]) / self._game.turn_accel)


MODELS: dict[str, Callable[[Game], RobotModel]] = {"diff_drive": DiffDrive}


def model_for(game: Game) -> RobotModel:
    if game.model not in MODELS:
        raise PeError(
            f"The robots of '{game.name}' ({game.model}) have no Gazebo model. Run it with --sim builtin, or"
            " play 'pursuit', which is tag on wheeled robots."
        )
    return MODELS[game.model](game)
