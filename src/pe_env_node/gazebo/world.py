"""Steps a gz-sim server one tick at a time, and reads the true poses between ticks."""

import math
import os
import signal
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.state import Bodies, Pair
from pe_env_node.gazebo import bindings
from pe_env_node.gazebo.models import model_for
from pe_env_node.gazebo.scene import world_sdf


class GazeboWorld:
    """One server lasts for the whole run, and the bodies are teleported between episodes."""

    def __init__(self, game: Game, *, shown: bool = False) -> None:
        # Started without a launcher, it must still not share its robots' topics with another server or host.
        if "GZ_PARTITION" not in os.environ:
            os.environ.update(GZ_PARTITION=f"pe-{uuid.uuid4().hex[:8]}", GZ_IP="127.0.0.1")
        self._game = game
        self._model = model_for(game)
        self._gz = gz = bindings.load()
        self._steps = math.ceil(round(game.tick_s / self._model.longest_step_s, 6))
        self._stopping_s = 0.0
        self._start_server(world_sdf(game, self._model, game.tick_s / self._steps, shown=shown))
        self._models = [self._find(name) for name in game.body_names]
        self._links = [
            gz.sim.Link(model.canonical_link(self._entities)) for model in self._models[: game.robots]
        ]
        for link in self._links:
            link.enable_velocity_checks(self._entities, True)
        self._transport = gz.transport.Node()
        self._motors = [self._transport.advertise(f"/{name}/cmd_vel", gz.twist) for name in game.robot_names]
        self._twist = gz.twist()

    def place(self, bodies: Bodies) -> None:
        # A controller's acceleration limiter survives a teleport, so it must wind down first.
        self._send([(0.0, 0.0)] * self._game.robots)
        self._run(math.ceil(self._stopping_s / self._game.tick_s) + 1)
        self._stopping_s = 0.0
        for model, body in zip(self._models, bodies, strict=True):
            model.set_world_pose_cmd(self._entities, self._gz.math.Pose3d(body.x, body.y, 0, 0, 0, body.yaw))
        self._run(1)

    def advance(self, bodies: Bodies, commands: list[Pair]) -> None:
        self._send(commands)
        self._run(1)
        for link, body in zip(self._links, bodies, strict=False):
            pose, velocity = link.world_pose(self._entities), link.world_linear_velocity(self._entities)
            before = body.x, body.y, body.yaw
            body.x, body.y, body.yaw = pose.x(), pose.y(), pose.yaw()
            if (body.x, body.y, body.yaw) == before:  # Gazebo leaves a still link its last moving velocity
                body.vx = body.vy = body.turn = 0.0
                continue
            body.vx, body.vy = self._model.velocity((velocity.x(), velocity.y()), body.yaw)
            body.turn = link.world_angular_velocity(self._entities).z()

    def _start_server(self, sdf: str) -> None:
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        with TemporaryDirectory(prefix="pe-world-") as folder:
            path = Path(folder, "arena.sdf")
            path.write_text(sdf)
            self._fixture = self._gz.sim.TestFixture(str(path))
        for number, handler in handlers.items():  # the server has taken these signals, and would swallow them
            signal.signal(number, handler or signal.SIG_DFL)
        self._entities: Any = None
        self._fixture.on_pre_update(self._keep_entities)
        self._fixture.finalize()
        self._server = self._fixture.server()
        self._server.run(True, 1, False)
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

    def _send(self, commands: list[Pair]) -> None:
        """Within one process Gazebo delivers a message before `publish` returns, so no step can miss it."""
        for motor, command in zip(self._motors, commands, strict=True):
            self._stopping_s = max(self._stopping_s, self._model.stopping_s(command))
            self._model.fill(self._twist, command)
            motor.publish(self._twist)

    def _run(self, ticks: int) -> None:
        if not self._server.run(True, ticks * self._steps, False):
            raise PeError("Gazebo's server stopped.")
