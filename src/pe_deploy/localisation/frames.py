"""Brings poses from motion capture and AMCL into the arena frame, and for a rehearsal back out."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from transforms3d import affines, axangles, euler, quaternions

from pe_core.errors import PeError
from pe_core.geometry import wrap
from pe_core.planar import Planar
from pe_core.play import wire
from pe_core.state import Array
from pe_deploy.spec import Frame

_UPRIGHT = math.cos(math.radians(25))


class HiddenError(PeError):
    """A pose that is only a placeholder, which motion capture sends for a body that it cannot see."""


class Frames:
    """`arenas` says where the arena stands in each named frame, and `marker` what is tracked on the robot.

    Where a frame's z is not up, as in y-up motion capture, a body's own axes are usually tilted alike. So
    unless `marker` gives a roll or pitch, a body may have either its z up or the frame's up axis.
    """

    def __init__(self, arenas: Mapping[str, Frame], marker: Frame) -> None:
        self._ways: dict[str, tuple[Array, list[Array]]] = {}
        for name, frame in {wire.FRAME: Frame(), **arenas}.items():
            arena, robots = _matrix(frame), [np.linalg.inv(_matrix(marker))]
            if arena[2, 2] < _UPRIGHT and not (marker.roll_deg or marker.pitch_deg):
                robots.append(_tilt(arena[:3, 2]) @ robots[0])
            self._ways[name.strip("/")] = np.linalg.inv(arena), robots

    def to_arena(self, frame_id: str, pose: Any) -> Planar:
        """Where the robot is, given a `geometry_msgs/Pose` of its marker."""
        if not (around := self.around(frame_id)):
            raise PeError(
                f"it is in the frame '{frame_id}'. Say where the arena is in that, under arena.frames"
            )
        at, turn = (pose.position.x, pose.position.y, pose.position.z), pose.orientation
        wire.check_plausible("it", (*at, *(quaternion := (turn.w, turn.x, turn.y, turn.z))))
        if not any(quaternion):
            raise HiddenError("its rotation is all zeros")
        wire.yaw_of(turn)
        marker = around[0] @ affines.compose(at, quaternions.quat2mat(quaternion), np.ones(3))
        robots = sorted((marker @ robot for robot in around[1]), key=lambda robot: robot[2, 2])
        if (robot := robots[-1])[2, 2] < _UPRIGHT:
            kind = HiddenError if robots[0][2, 2] < -_UPRIGHT else PeError
            raise kind("it shows the robot tipped over. If it is not, check arena.frames and its marker")
        return Planar(complex(robot[0, 3], robot[1, 3]), math.atan2(robot[1, 0], robot[0, 0]))

    def around(self, frame_id: str) -> tuple[Array, list[Array]] | None:
        """The matrix to the left of a marker's pose, and the choices for its right, that give the robot's."""
        return self._ways.get(frame_id.strip("/"))

    def from_arena(self, frame_id: str, robot: Planar) -> tuple[Array, Array]:
        """The marker's position, and its rotation as (w, x, y, z)."""
        into_arena, robots = self._ways[frame_id]
        in_arena = _matrix(Frame(yaw_deg=math.degrees(wrap(robot.yaw))))
        in_arena[:2, 3] = robot.at.real, robot.at.imag
        marker = np.linalg.solve(into_arena, in_arena @ np.linalg.inv(robots[-1]))
        return marker[:3, 3], quaternions.mat2quat(marker[:3, :3])


def rotation_of(frame: Frame) -> Array:
    """As (w, x, y, z)."""
    return quaternions.mat2quat(_matrix(frame)[:3, :3])


def _tilt(up: Array) -> Array:
    """The shortest turn that takes z to `up`."""
    axis = (-up[1], up[0], 0.0) if math.hypot(up[0], up[1]) > 1e-6 else (1.0, 0.0, 0.0)
    return axangles.axangle2aff(axis, math.acos(max(up[2], -1.0)))


def _matrix(frame: Frame) -> Array:
    rotation = euler.euler2mat(*np.radians([frame.roll_deg, frame.pitch_deg, frame.yaw_deg]))
    return affines.compose((frame.x, frame.y, frame.z), rotation, np.ones(3))
