"""Turns a `pe` command and its process table into a description for `ros2 launch`.

`ros2` runs on the system's Python, which lacks pe's libraries. So this imports nothing of pe, and asks
`pe_bringup.launch_server`, which runs on the Python that pe was installed with.
"""

import atexit
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node


class Server:
    """It holds a run's ROS domain and reads its space bar, so the run ends if it does."""

    def __init__(self, command: str) -> None:
        self._socket, theirs = socket.socketpair()
        program = Path(get_package_prefix("pe_bringup"), "bin/pe-node")
        with theirs:
            arguments = [program, "pe_bringup.launch_server", command, str(theirs.fileno())]
            self._process = subprocess.Popen(arguments, pass_fds=[theirs.fileno()])
        self._answers = self._socket.makefile()
        atexit.register(self._close)

    def ask(self, *request: object) -> Any:
        with suppress(OSError):
            self._socket.sendall(f"{json.dumps(request)}\n".encode())
        if not (line := self._answers.readline()):
            raise RuntimeError("pe's own process ended. Was pe installed with its libraries?")
        if "error" in (answer := json.loads(line)):
            raise RuntimeError(answer["error"])
        return answer["result"]

    def watch(self) -> None:
        def interrupt() -> None:
            if self._process.wait():
                os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=interrupt, daemon=True).start()

    def _close(self) -> None:
        self._socket.shutdown(socket.SHUT_WR)
        self._process.wait()


def describe(launch_file: str, command: str, **defaults: str) -> LaunchDescription:
    """Declare each of the command's options as a launch argument, and start the processes that it plans."""
    server = Server(command)
    options = server.ask("options")

    def start(context: LaunchContext) -> list[Action]:
        _refuse_unknown(context, launch_file, options)
        processes = server.ask("start", {name: context.launch_configurations[name] for name in options})
        server.watch()
        return [
            Node(**process, output="screen", on_exit=partial(_on_exit, server, process["exec_name"]))
            for process in processes
        ]

    arguments = [
        DeclareLaunchArgument(name, default_value=defaults.get(name, ""), description=meaning)
        for name, meaning in options.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def _refuse_unknown(context: LaunchContext, launch_file: str, known: Mapping[str, Any]) -> None:
    """`ros2 launch` ignores a misspelt argument. When another file includes this one, they may be its own."""
    if not any(Path(word).name == Path(launch_file).name for word in sys.argv):
        return
    for name, separator, _ in (word.partition(":=") for word in context.argv):
        if separator and name not in known:
            raise RuntimeError(f"No such launch argument {name!r}. Choose from: {', '.join(known)}.")


def _on_exit(server: Server, name: str, event: ProcessExited, context: LaunchContext) -> Action | None:
    """`ros2 launch` exits with 0 whatever its children do, unless a handler raises."""
    if not context.is_shutdown and server.ask("exited", name, event.returncode):
        return Shutdown(reason=f"{name} finished")
    return None
