"""Moves the mock bases in real time. In a rehearsal it also counts contacts, and carries them back."""

import json
import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from pe_core.play.wire import NS_PER_S
from pe_core.robots import unicycle
from pe_core.state import Bodies, Pair
from pe_deploy.fleet import Fleet
from pe_deploy.mock_hardware.base import Flaws
from pe_deploy.mock_hardware.lidar import caster
from pe_deploy.signals import BEAT_S
from pe_env_node.mock_hardware.driver import Driver
from pe_env_node.world import open_world
from pe_ros import topics
from pe_ros.events import Events
from pe_ros.real_time import beats, steady_s

_CARRY_S = 1.2  # by when a lidar has noticed, and the referee has heard that over the longest delay
_PARKING_GAP = 10.0
_MOST_BEHIND = 20  # beats. More are skipped, or a machine that is too slow would fall behind for ever


class Stage:
    """Robots of the fleet that it does not host are parked far outside the arena."""

    def __init__(
        self,
        node: Node,
        fleet: Fleet,
        names: Sequence[str],
        *,
        sim: str,
        flaws: Flaws,
        seed: int,
        shown: bool,
    ) -> None:
        self._node = node
        delays = {key: 0 for key in type(fleet.game).model_fields if key.endswith("delay_s")}
        self._game = fleet.game.replace(tick_s=BEAT_S, **delays)
        self._world = open_world(sim, self._game, shown=shown)
        floor, self._walls = self._game.floor(0), self._game.walls(0)
        if floor and self._walls:
            self._world.build(floor, self._walls)
        x, y = (floor.x, floor.y) if floor else (-self._game.width, -self._game.height)
        self._bodies, self._drives = fleet.marks(), [self._game.drive() for _ in fleet.robots]
        self.drivers: dict[int, Driver] = {}
        for me, (robot, body) in enumerate(zip(fleet.robots, self._bodies, strict=False)):
            body.x, body.y = x - _PARKING_GAP * (me + 1), y - _PARKING_GAP
            if robot.name in names:
                self.drivers[me] = Driver(node, fleet, robot, body, flaws, seed)
        self._touching: set[int] = set()
        self._placed_due_s = math.inf
        self._events: Events | None = None
        self.carry()
        caster(self._game, self._walls, self._bodies, 0)(
            np.zeros(1, complex), np.zeros(1)
        )  # which compiles it
        self._ticks = steady_s() // BEAT_S

    def rehearse(self) -> None:
        """Take the parts of the people in the room."""
        self._events = Events(self._node)
        self._placed = self._node.create_client(Trigger, topics.PLACED)
        topics.EVENTS.subscribe(self._node, self._on_event)

    def serve(self) -> None:
        for now_s in beats(self._node):
            # rclpy starts again from its first subscription whenever the timeout changes. Short of
            # time, the last base would then never hear a command.
            for _ in self.drivers:
                self._node.executor.spin_once(0)
            self.step(now_s)

    def step(self, now_s: float) -> None:
        """After a stall it catches up, as real robots would have driven on."""
        advance = self._world.advance or self._roll
        self._ticks = max(self._ticks, now_s // BEAT_S - _MOST_BEHIND)
        while self._ticks < now_s // BEAT_S:
            self._ticks += 1
            commands = {me: driver.base.command(self._ticks * BEAT_S) for me, driver in self.drivers.items()}
            advance(self._bodies, [commands.get(me, (0.0, 0.0)) for me in range(self._game.robots)])
            for me, driver in self.drivers.items():
                driver.report(self._ticks * BEAT_S)
                driver.scan(
                    self._ticks * BEAT_S,
                    partial(caster, self._game, self._walls, self._bodies, me),
                )
            self._count_contacts(now_s)
        if now_s > self._placed_due_s and self._placed.service_is_ready():
            self._placed_due_s = math.inf
            self._placed.call_async(Trigger.Request())

    def _roll(self, bodies: Bodies, commands: list[Pair]) -> None:
        """With no collisions, since a virtual robot knows nothing of where it is."""
        for body, command in zip(bodies, commands, strict=False):
            unicycle.roll(body, *command, self._game.accel, self._game.turn_accel, BEAT_S)

    def _count_contacts(self, now_s: float) -> None:
        if self._events:
            touching = {me for me in self.drivers if self._game.touches(self._bodies, self._drives, me)}
            for me in touching - self._touching:
                self._events.publish("contact", int(now_s * NS_PER_S), robot=self._game.robot_names[me])
            self._touching = touching

    def carry(self) -> None:
        for driver in self.drivers.values():
            driver.carry_to_mark()
        self._world.place(self._bodies)

    def _on_event(self, message: String) -> None:
        event = json.loads(message.data)
        if event["event"] == "episode_end" and not event.get("starts"):  # in a series they drive themselves
            self.carry()
            self._placed_due_s = steady_s() + _CARRY_S
