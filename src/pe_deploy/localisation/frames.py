"""Brings poses from motion capture and AMCL into the arena frame, and for a rehearsal back out."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from transforms3d import affines, euler, quaternions

from pe_core.errors import PeError
from pe_core.play import wire
from pe_core.state import Array
from pe_deploy.localisation.odometry import Planar
from pe_deploy.spec import Frame

_UPRIGHT = math.cos(math.radians(25))


class Frames:
    """`arenas` says where the arena stands in each named frame, and `marker` what is tracked on the robot."""

    def __init__(self, arenas: Mapping[str, Frame], marker: Frame) -> None:
        named = {wire.FRAME: Frame(), **arenas}
        self._into_arena = {name.strip("/"): np.linalg.inv(_matrix(frame)) for name, frame in named.items()}
        self._robot_in_marker = np.linalg.inv(_matrix(marker))

    def to_arena(self, frame_id: str, pose: Any) -> Planar:
        """Where the robot is, given a `geometry_msgs/Pose` of its marker."""
        if (into_arena := self._into_arena.get(frame_id.strip("/"))) is None:
            raise PeError(
                f"it is in the frame '{frame_id}'. Say where the arena is in that, under arena.frames"
            )
        at, turn = pose.position, pose.orientation
        wire.check_plausible("it", (at.x, at.y, at.z))
        wire.yaw_of(turn)
        rotation = quaternions.quat2mat((turn.w, turn.x, turn.y, turn.z))
        robot = into_arena @ affines.compose((at.x, at.y, at.z), rotation, np.ones(3)) @ self._robot_in_marker
        if robot[2, 2] < _UPRIGHT:
            raise PeError("it shows the robot tipped over. If it is not, check arena.frames and its marker")
        return Planar(complex(robot[0, 3], robot[1, 3]), math.atan2(robot[1, 0], robot[0, 0]))

    def around(self, frame_id: str) -> tuple[Array, Array] | None:
        """The matrices to the left and right of a marker's pose that give the robot's, if it is known."""
        into_arena = self._into_arena.get(frame_id.strip("/"))
        return None if into_arena is None else (into_arena, self._robot_in_marker)

    def from_arena(self, frame_id: str, robot: Planar) -> tuple[Array, Array]:
        """The marker's position, and its rotation as (w, x, y, z)."""
        in_arena = _matrix(Frame(x=robot.at.real, y=robot.at.imag, yaw_deg=math.degrees(robot.yaw)))
        marker = np.linalg.solve(self._into_arena[frame_id], in_arena @ np.linalg.inv(self._robot_in_marker))
        return marker[:3, 3], quaternions.mat2quat(marker[:3, :3])


def _matrix(frame: Frame) -> Array:
    rotation = euler.euler2mat(*np.radians([frame.roll_deg, frame.pitch_deg, frame.yaw_deg]))
    return affines.compose((frame.x, frame.y, frame.z), rotation, np.ones(3))
