"""Takes the scans of Gazebo's `gpu_lidar` sensors, which arrive on the renderer's own thread."""

import atexit
import math
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from pe_core.errors import PeError
from pe_core.games.drive.rules import DriveGame
from pe_core.planar import Planar
from pe_core.state import Array
from pe_deploy.mock_hardware.lidar import Cast
from pe_env_node.gazebo import renderer
from pe_env_node.gazebo.bindings import Bindings
from pe_env_node.gazebo.templates import render

BEAMS = 512
_STEP = math.tau / BEAMS
_PATIENCE_S, _KEPT = 120.0, 4


def sensor_sdf(game: DriveGame, robot: int) -> str:
    """It scans at the end of every tick, and its angle 0 is forwards."""
    lidar = game.lidar_of(robot)
    place = {"name": game.robot_names[robot], "x": lidar.x, "y": lidar.y, "z": lidar.height}
    angles = {"beams": BEAMS, "min_angle": -math.pi, "max_angle": math.pi - _STEP}
    return render("lidar", **place, **angles, hz=1 / game.tick_s, reach=lidar.make.reach[1] + 1)


class Lidars:
    """Scans are waited for by their stamps, so they are the same however long the rendering takes."""

    def __init__(self, gz: Bindings, game: DriveGame) -> None:
        self._gz, self._game, self._node = gz, game, gz.transport.Node()
        self._arrived = threading.Condition()
        self._scans: list[dict[int, Array]] = [{} for _ in game.robot_names]
        for robot, name in enumerate(game.robot_names):
            self._node.subscribe(gz.laserscan, f"/{name}/scan", partial(self._on_scan, robot))
        atexit.register(self._close)

    def wait(self, tick: int) -> list[Array]:
        """For the scans at the end of this tick of the server's."""
        with self._arrived:
            if not self._arrived.wait_for(lambda: all(tick in each for each in self._scans), _PATIENCE_S):
                raise PeError(f"Gazebo's lidars gave no scan. {renderer.REMEDY}.")
            return [each[tick] for each in self._scans]

    def casts(self, tick: int, poses: Sequence[Planar]) -> list[Cast]:
        """`poses` are those that the robots had then."""
        mounts = [pose.carry(self._game.lidar_of(me).mount.at) for me, pose in enumerate(poses)]
        lidars = [Planar(at, pose.yaw) for at, pose in zip(mounts, poses, strict=True)]
        return [partial(_nearest_beams, *each) for each in zip(lidars, self.wait(tick), strict=True)]

    def _on_scan(self, robot: int, message: Any) -> None:
        stamp, scans = message.header.stamp, self._scans[robot]
        tick = round((stamp.sec + 1e-9 * stamp.nsec) / self._game.tick_s)
        with self._arrived:
            scans[tick] = np.array(message.ranges)
            scans.pop(tick - _KEPT, None)
            self._arrived.notify()

    def _close(self) -> None:
        """A subscription that is still live would abort the interpreter's exit."""
        for name in self._game.robot_names:
            self._node.unsubscribe(f"/{name}/scan")


def _nearest_beams(lidar: Planar, ranges: Array, origins: Array, angles: Array) -> Array:
    """Gazebo scans in an instant. A sweep's ray starts a little way back, and gets the beam that it meets."""
    ways, aims = np.exp(1j * angles), angles
    for _ in range(2):
        found = ranges[np.round((aims - lidar.yaw + math.pi) / _STEP).astype(int) % BEAMS].clip(0, 1e3)
        aims = np.angle(origins + found * ways - lidar.at)
    return found + ((lidar.at - origins) * ways.conj()).real
