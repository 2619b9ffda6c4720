"""Two simulated Burgers under a real deployment, with a way into every process and stream.

This process is the bases and the motion capture. It times each command as it reaches a base. `cat` has a
policy, Twist and motion capture; `mouse` is driven by hand, and has TwistStamped and odometry alone.
"""

import sys
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from geometry_msgs.msg import TwistStamped
from rclpy.node import Node
from std_srvs.srv import Trigger
from terminal import PATIENCE_S, PE, Terminal

from pe_core.play import wire
from pe_deploy.fleet import Fleet
from pe_deploy.mock_hardware.base import Flaws
from pe_deploy.signals import Status
from pe_env_node.mock_hardware.stage import Stage
from pe_ros import topics, wiring
from pe_ros.node import PeNode
from pe_ros.real_time import beats

FLEET = """
arena: {width: 4.0, height: 3.0}
rules: {time_limit_s: 3600, decision_ticks: 1}
robots:
  - {name: cat, team: pursuer, profile: turtlebot3_burger, start: {x: -1.0, y: 0}, policy: "circler:Circler",
     cmd_vel_type: Twist, pose_source: mocap}
  - {name: mouse, team: evader, profile: turtlebot3_burger, start: {x: 0.2, y: 0}, policy: manual,
     allowed_publishers: [joystick]}
"""
_ATTEMPTS = 3
FOREIGN_SPEED = 0.123
"""Marks the commands that a fault itself sends a base, which are left out of `Rig.commands`."""

TAPPED = {"heartbeat": topics.HEARTBEAT, "tracks": topics.referee_tracks("cat")}


class Tap:
    """Stands in for a publisher. `tamper` changes a copy of each message, or drops it by returning None."""

    def __init__(self, publisher: Any) -> None:
        self.tamper: Callable[[Any], Any] | None = None
        self.last: Any = None
        self.publisher = publisher

    def publish(self, message: Any) -> None:
        if (message := self.tamper(deepcopy(message)) if self.tamper else message) is not None:
            self.last = message
            self.publisher.publish(message)


class Rig:
    """Nothing moves or is heard except within `run_until`."""

    def __init__(self, node: Node, folder: Path, extra_yaml: str = "") -> None:
        (folder / "lab.yaml").write_text(FLEET + extra_yaml)
        self.node, self.folder, self.fleet = node, folder, Fleet(folder / "lab.yaml")
        self.names = self.fleet.game.robot_names
        self.stage = Stage(node, self.fleet, self.names, sim="builtin", flaws=Flaws(), seed=0, shown=False)
        cat, mouse = self.stage.drivers.values()
        self.cat, self.mouse = cat.base, mouse.base
        cat.odometries, cat.fixes = Tap(cat.odometries), Tap(cat.fixes)
        cat.scans = Tap(cat.scans)
        self.taps = {"odometry": cat.odometries, "mocap": cat.fixes, "scan": cat.scans}
        self.taps["joystick"] = Tap(topics.cmd_vel_raw("mouse").publisher(node))
        for name, topic in TAPPED.items():
            self.taps[name] = Tap(None)
            replace(topic, name=f"/tap/{name}").latest.subscribe(node, self.taps[name].publish)
        self.joystick = TwistStamped()
        self.joystick.twist.linear.x, self.joystick.twist.angular.z = 0.1, 1.0
        self.commands: dict[str, list[tuple[float, float, float]]] = {name: [] for name in self.names}
        """When each came, with its speed and turn rate."""
        self.statuses: dict[str, Status] = {}
        for robot in self.fleet.robots:
            replace(wiring.cmd_vel(robot), depth=100).subscribe(node, partial(self._on_command, robot.name))
            topics.watchdog(robot.name).latest.subscribe(node, partial(self._on_status, robot.name))
        services = topics.START, topics.STOP, topics.PLACED
        self.clients = {name: node.create_client(Trigger, name) for name in services}
        self.terminals: dict[str, Terminal] = {}
        self._tapped = False
        self._go_between = PeNode("referee", "/pe")  # the watchdogs obey no other name
        self.each_beat: Callable[[], None] = lambda: None

    def launch(self, *, tapped: bool | None = None) -> None:
        """Start whatever has ended. If `tapped`, the referee is heard only through this process."""
        if tapped not in (None, self._tapped):
            self._tapped = bool(tapped)
            if station := self.terminals.get("station"):
                station.process.terminate()
                self.run_until(lambda: not station.family())
            for name, topic in TAPPED.items() if tapped else ():
                self.taps[name].publisher = self.taps[name].publisher or topic.publisher(self._go_between)
        remaps = [word for name, topic in TAPPED.items() for word in ("-r", f"{topic.name}:=/tap/{name}")]
        referee = "pe_env_node.hardware", "lab.yaml", "--ros-args", *remaps
        lines = {name: (PE, "deploy", "lab.yaml", "--robot", name) for name in self.names}
        for name, words in {
            "station": referee if self._tapped else (PE, "deploy", "lab.yaml"),
            **lines,
        }.items():
            if (old := self.terminals.get(name)) and old.process.poll() is None:
                continue
            if old:
                self.run_until(lambda old=old: not old.family())
                old.close()
            self.terminals[name] = Terminal(self.folder, *words)

    def pe(self, *words: str) -> Terminal:
        """Type a `pe` command in another terminal."""
        if old := self.terminals.get(words[0]):
            old.close()
        self.terminals[words[0]] = Terminal(self.folder, PE, *words)
        return self.terminals[words[0]]

    def finish(self, terminal: Terminal) -> tuple[int, str]:
        self.run_until(lambda: terminal.process.poll() is not None)
        return terminal.process.returncode, terminal.log.read_text()

    def run_until(self, done: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        for now_s in beats(self.node):
            self.stage.step(now_s)
            self.taps["joystick"].publish(self.joystick)
            self.each_beat()
            if done():
                return
            if time.monotonic() > deadline:
                logs = [terminal.log.read_text()[-2000:] for terminal in self.terminals.values()]
                raise TimeoutError("\n".join([str(self.statuses), *logs]))

    def run_for(self, seconds: float) -> None:
        until_s = time.monotonic() + seconds
        self.run_until(lambda: time.monotonic() > until_s)

    def call(self, service: str) -> bool:
        """Whether it succeeded soon. A referee that has just started may miss a request."""
        answer, until_s = self.clients[service].call_async(Trigger.Request()), time.monotonic() + 0.5
        self.run_until(lambda: answer.done() or time.monotonic() > until_s)
        return answer.done() and answer.result().success

    def await_health(self) -> None:
        """Until every watchdog says afresh that nothing is wrong."""
        self.statuses.clear()

        def healthy() -> bool:
            return all(name in self.statuses and not self.statuses[name].problems for name in self.names)

        self.run_until(healthy)

    def arm(self) -> None:
        """Put the robots on their marks, and get them both moving. A stall of this machine may stop them."""
        for _ in range(_ATTEMPTS):
            self.await_health()
            self.stage.carry()
            self.run_for(0.1)
            self.run_until(lambda: self.call(topics.PLACED) and self.call(topics.START))
            until_s = time.monotonic() + 2.0
            self.run_until(lambda end_s=until_s: self.all_driven or time.monotonic() > end_s)
            self.run_for(0.1)
            if self.all_driven:
                return
            print(f"Stopped with no fault: {self.statuses}", file=sys.stderr)
        raise TimeoutError("The robots do not stay armed.")

    @property
    def all_driven(self) -> bool:
        return all(map(self.is_driven, self.names))

    def is_driven(self, name: str) -> bool:
        return bool(self.commands[name]) and any(self.commands[name][-1][1:])

    def close(self) -> None:
        for terminal in self.terminals.values():
            terminal.family()
            if terminal.process.poll() is None:
                terminal.process.terminate()
        psutil.wait_procs([terminal.process for terminal in self.terminals.values()], 3)
        for terminal in self.terminals.values():
            terminal.close()

    def _on_command(self, name: str, message: Any) -> None:
        if (command := wire.read_command(self.fleet.game, message))[0] != FOREIGN_SPEED:
            self.commands[name].append((time.monotonic(), *command))

    def _on_status(self, name: str, message: Any) -> None:
        self.statuses[name] = Status.read(message.data)
