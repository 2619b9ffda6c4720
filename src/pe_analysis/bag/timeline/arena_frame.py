"""Brings recorded poses into a fleet's arena frame, many at a time."""

from typing import Any

import numpy as np

from pe_analysis.bag.timeline import timing
from pe_core.state import Array
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.frames import Frames


def from_outside(fleet: Fleet, topic: str, frame: str, at: Any, rotation: Any) -> tuple[Array, ...] | None:
    """The robot's x, y and yaw, if this is its pose topic and the fleet places the arena in this frame."""
    robot = next((robot for robot in fleet.robots if robot.topic("pose") == topic), None)
    if not robot or not (around := Frames(fleet.arena.frames, robot.marker).around(frame)):
        return None
    into_arena, choices = around
    w, axis = rotation.w, np.array([rotation.x, rotation.y, rotation.z]).T
    norm = w * w + (axis * axis).sum(1)

    def turned(vector: Array) -> Array:
        twice = 2 * np.cross(axis, vector) / np.where(norm > 0, norm, 1.0)[:, None]
        return vector + w[:, None] * twice + np.cross(axis, twice)

    ups = np.nan_to_num([turned(choice[:3, 2]) @ into_arena[2, :3] for choice in choices])
    robot_in_marker, centre = choices[ups.sum(1).argmax()], np.array([at.x, at.y, at.z], float).T
    centre[(ups.min(0) < -0.9) & (ups.max(0) < 0.9) | (norm == 0) & ~centre.any(1)] = np.nan  # a hidden body
    centre += turned(robot_in_marker[:3, 3])
    x, y = into_arena[:2, :3] @ centre.T + into_arena[:2, 3:]
    ahead_x, ahead_y = into_arena[:2, :3] @ turned(robot_in_marker[:3, 0]).T
    return x, y, np.arctan2(ahead_y, ahead_x)


def from_odometry(rows: Any, odometry: Any, fixes: Any) -> Any:
    """A copy of the table `rows`, with each pose carried on by `odometry` from the latest of the `fixes`."""
    odometry = odometry[~np.isnan(odometry.yaw)]
    odometry = odometry[np.argsort(odometry.t)]
    fix, placed = fixes[timing.latest(fixes.t, rows.t).clip(0)], rows.copy()
    if len(odometry):
        series = odometry.x + 1j * odometry.y, np.unwrap(odometry.yaw)
        (at, yaw), (at_then, yaw_then) = (
            [np.interp(t, odometry.t, s) for s in series] for t in (rows.t, fix.t)
        )
        turn = np.exp(1j * (fix.yaw - yaw_then))
        moved = fix.x + 1j * fix.y + (at - at_then) * turn
        placed.x, placed.y, placed.yaw = moved.real, moved.imag, np.angle(np.exp(1j * yaw) * turn)
    return placed


def on_mark(odometry: Any, mark: tuple[float, float, float]) -> Any:
    """One fix: the robot stood on its mark at its first odometry."""
    fix = odometry[:1].copy()
    fix.x, fix.y, fix.yaw = mark
    return fix
