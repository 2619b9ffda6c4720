"""Steps a gz-sim server one tick at a time, and reads the true poses between ticks."""

import math
import os
import signal
import uuid
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.games.drive.rules import DriveGame
from pe_core.maps.floor import Floor
from pe_core.planar import Planar
from pe_core.sensing.tracks import note_acceleration
from pe_core.state import Bodies, Pair
from pe_deploy.mock_hardware.sensors import Look
from pe_env_node.gazebo import bindings, renderer
from pe_env_node.gazebo.lidars import Lidars
from pe_env_node.gazebo.models import DARTSIM, Motion, model_for
from pe_env_node.gazebo.scene import centre_of, map_sdf, world_sdf

_REQUEST_MS = 30_000


class GazeboWorld:
    """One server lasts for the whole run, and the bodies are teleported between episodes."""

    def __init__(self, game: Game, *, shown: bool = False, scans: bool = False) -> None:
        # Started without a launcher, it must still not share its robots' topics with another server or host.
        if "GZ_PARTITION" not in os.environ:
            os.environ.update(GZ_PARTITION=f"pe-{uuid.uuid4().hex[:8]}", GZ_IP="127.0.0.1")
        self._game = game
        self._model = model_for(game)
        self._model.scans = scans
        if scans:
            renderer.check()
            os.environ.update({"LP_NUM_THREADS": "0", **renderer.environment()})
        self._gz = gz = bindings.load()
        self._lidars = Lidars(gz, game) if scans and isinstance(game, DriveGame) else None
        self._folder, self._ticks = TemporaryDirectory(prefix="pe-world-"), 0
        if gz.sim.__name__ == "gz.sim8":  # whose Featherstone leaves a teleported obstacle where it was
            self._model.engine = DARTSIM
        self._leg_s = game.tick_s / self._model.legs
        self._steps = math.ceil(round(self._leg_s / self._model.longest_step_s, 6))
        self._stopping_s = 0.0
        self._origin, self._maps = (0.0, 0.0), 0
        self._unbuilt: tuple[Floor, Floor] | None = None
        self._read: list[Motion] = []
        self._start_server(world_sdf(game, self._model, self._leg_s / self._steps, shown=shown))
        self._models = [self._find(name) for name in game.body_names]
        self._links = [
            gz.sim.Link(model.canonical_link(self._entities)) for model in self._models[: game.robots]
        ]
        for link in self._links:
            link.enable_velocity_checks(self._entities, True)
        self._transport = gz.transport.Node()
        self._motors = [self._transport.advertise(f"/{name}/cmd_vel", gz.twist) for name in game.robot_names]
        self._twist = gz.twist()

    def build(self, floor: Floor, walls: Floor) -> None:
        """It goes up once the robots have been placed, so that none is ever inside a wall."""
        self._origin, self._unbuilt = centre_of(floor), (floor, walls)

    def place(self, bodies: Bodies) -> None:
        # A controller's acceleration limiter survives a teleport, so it must wind down first.
        self._send([(0.0, 0.0)] * self._game.robots, self._motions())
        if self._unbuilt and self._maps:
            self._request("remove", self._gz.entity(name=self._map_name, type=self._gz.entity.MODEL))
        self._run(math.ceil(self._stopping_s / self._leg_s) + 1)
        self._stopping_s = 0.0
        for index, (model, body) in enumerate(zip(self._models, bodies, strict=True)):
            z = self._model.altitude if index < self._game.robots else 0.0
            x, y = body.x - self._origin[0], body.y - self._origin[1]
            model.set_world_pose_cmd(self._entities, self._gz.math.Pose3d(x, y, z, 0, 0, body.yaw))
        self._run(1)
        if self._unbuilt:
            self._maps += 1
            sdf = map_sdf(self._map_name, *self._unbuilt, Path(self._folder.name, f"{self._map_name}.obj"))
            self._request("create", self._gz.entity_factory(sdf=sdf))
            self._unbuilt = None
            self._run(1)
            self._find(self._map_name)

    def look(self, bodies: Bodies) -> Look:
        """The renderer works on while the robots think."""
        if not self._lidars:
            raise PeError("This world was opened without lidars.")
        poses = [Planar.of(body) for body in bodies[: self._game.robots]]
        return cache(partial(self._lidars.casts, self._ticks, poses))

    def advance(self, bodies: Bodies, commands: list[Pair]) -> None:
        model, dt, (x0, y0) = self._model, self._game.tick_s, self._origin
        waypoints = [
            (body.x - x0 + vx * dt, body.y - y0 + vy * dt)
            for body, (vx, vy) in zip(bodies, commands, strict=False)
        ]
        for legs_left in range(model.legs, 0, -1):
            motions = self._motions()
            if model.legs > 1:
                commands = [
                    model.follow(to, legs_left, at) for to, at in zip(waypoints, motions, strict=True)
                ]
            self._send(commands, motions)
            self._run(1)
        for link, (pose, velocity), body in zip(self._links, self._motions(), bodies, strict=False):
            vx, vy = model.velocity((velocity.x(), velocity.y()), pose.yaw())
            turn = link.world_angular_velocity(self._entities).z()
            x, y = pose.x() + x0, pose.y() + y0
            if (body.x, body.y, body.yaw) == (x, y, pose.yaw()):
                vx = vy = turn = 0.0  # Gazebo leaves a still link its last moving velocity
            elif model.legs > 1:  # it stops at each waypoint, so its step's mean says more
                vx, vy = (x - body.x) / dt, (y - body.y) / dt
            note_acceleration(body, vx, vy, dt)
            body.x, body.y, body.yaw, body.vx, body.vy = x, y, pose.yaw(), vx, vy
            body.turn = turn

    @property
    def _map_name(self) -> str:
        return f"floor__{self._maps}"  # which no robot can be called

    def _request(self, service: str, message: Any) -> None:
        """The server carries it out in its next step."""
        if not self._transport.request(
            f"/world/arena/{service}", message, type(message), self._gz.boolean, _REQUEST_MS
        )[0]:
            raise PeError(f"Gazebo did not answer the request to {service} the map.")

    def _motions(self) -> list[Motion]:
        """Each robot's, read once between two runs of the server."""
        entities = self._entities
        self._read = self._read or [
            Motion(link.world_pose(entities), link.world_linear_velocity(entities)) for link in self._links
        ]
        return self._read

    def _start_server(self, sdf: str) -> None:
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        (path := Path(self._folder.name, "arena.sdf")).write_text(sdf)
        self._fixture = self._gz.sim.TestFixture(str(path))
        for number, handler in handlers.items():  # the server has taken these signals, and would swallow them
            signal.signal(number, handler or signal.SIG_DFL)
        self._entities: Any = None
        self._fixture.on_pre_update(self._keep_entities)
        self._fixture.finalize()
        self._server = self._fixture.server()
        self._server.run(True, self._steps, False)
        self._ticks += 1
        if self._entities is None:
            raise PeError("Gazebo could not load the world.")

    def _keep_entities(self, _info: Any, entities: Any) -> None:
        self._entities = entities

    def _find(self, name: str) -> Any:
        sim = self._gz.sim
        entity = sim.World(sim.world_entity(self._entities)).model_by_name(self._entities, name)
        if entity == sim.K_NULL_ENTITY:
            raise PeError(f"Gazebo could not load the model of {name}.")
        return sim.Model(entity)

    def _send(self, commands: list[Pair], motions: list[Motion]) -> None:
        """Within one process Gazebo delivers a message before `publish` returns, so no step can miss it."""
        for motor, command, motion in zip(self._motors, commands, motions, strict=True):
            self._stopping_s = max(self._stopping_s, self._model.stopping_s(command))
            self._model.fill(self._twist, command, motion)
            motor.publish(self._twist)

    def _run(self, legs: int) -> None:
        self._read, self._ticks = [], self._ticks + legs
        if not self._server.run(True, legs * self._steps, False):
            raise PeError("Gazebo's server stopped.")
