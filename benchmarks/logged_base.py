"""One simulated base. At each beat it prints the monotonic time, its last command and its speed."""

import math
import sys
import time
from pathlib import Path

from pe_core.play import wire
from pe_deploy.fleet import Fleet
from pe_deploy.mock_hardware.base import Flaws
from pe_env_node.mock_hardware.stage import Stage
from pe_ros import wiring
from pe_ros.node import open_node
from pe_ros.real_time import beats

if __name__ == "__main__":
    fleet, name = Fleet(Path(sys.argv[1])), sys.argv[2]
    with open_node("base", f"/{name}") as node:
        stage = Stage(node, fleet, [name], sim="builtin", flaws=Flaws(), seed=0, shown=False)
        (driver,), last = stage.drivers.values(), {"command": (0.0, 0.0)}
        wiring.cmd_vel(fleet.robot(name)).subscribe(
            node, lambda message: last.update(command=wire.read_command(fleet.game, message))
        )
        for now_s in beats(node):
            stage.step(now_s)
            speed = math.hypot(driver.base.body.vx, driver.base.body.vy)
            print("beat", time.monotonic(), math.hypot(*last["command"]), speed, flush=True)
