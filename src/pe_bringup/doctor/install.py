"""Checks what is installed. It imports none of it, so that it can report whatever is missing."""

import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from importlib.metadata import distributions, version
from importlib.util import find_spec

from pe_bringup.doctor.finding import Finding, Verdict
from pe_core.errors import PeError

_ON_A_ROBOT = ("filelock", "numpy", "psutil", "pydantic", "ruamel", "safetensors", "transforms3d")
_BY_USE = {
    "pe train": ("torch", "numba"),
    "arena.map": ("bytecode", "joblib", "numba", "scipy"),
    "pe bag": ("mcap", "rosbags", "scipy"),
    "pe export": ("onnx", "onnxruntime"),
}
_MESSAGES = ("diagnostic", "geometry", "nav", "rosgraph", "sensor", "std", "visualization")
_LOAD_ROS = "; ".join(
    [
        "import rclpy.node, rclpy.utilities, std_srvs.srv",
        *(f"import {package}_msgs.msg" for package in _MESSAGES),
        "print(rclpy.utilities.get_rmw_implementation_identifier())",
    ]
)

_finding = partial(Finding, "install")


def examine() -> Iterator[Finding]:
    yield _finding(Verdict.OK, f"pe {version('pe_bringup')}, on Python {platform.python_version()}")
    if missing := [name for name in _ON_A_ROBOT if not find_spec(name)]:
        yield _finding(Verdict.FAIL, f"no {', '.join(missing)}. Run: pip install -r requirements-robot.txt")
        return
    try:
        yield _examine_ros()
    except PeError as error:
        yield _finding(Verdict.FAIL, str(error))
    for use, names in _BY_USE.items():
        if missing := [name for name in names if not find_spec(name)]:
            yield _finding(Verdict.NOTE, f"no {', '.join(missing)}. For `{use}` run: pip install .")
        else:
            yield _finding(Verdict.OK, ", ".join(f"{name} {version(name)}" for name in names))
    yield _examine_gazebo()


def _examine_ros() -> Finding:
    from pe_bringup import isolation

    isolation.require_rclpy()
    domain, sourced = isolation.user_domain(os.environ), os.environ.get("ROS_DISTRO")
    if sourced and any(distributions(name="ros-wheels-bootstrapper")):
        raise PeError(
            f"ROS 2 {sourced} is sourced, and the extra `ros` brings a second ROS 2. For real robots, "
            "install pe without that extra. To simulate, use a shell in which no ROS is sourced."
        )
    loaded = subprocess.run([sys.executable, "-c", _LOAD_ROS], capture_output=True, text=True, check=False)
    if loaded.returncode:
        cause = loaded.stderr.strip().rpartition("\n")[2]
        raise PeError(f"ROS 2 does not load: {cause}\nCheck RMW_IMPLEMENTATION, and run `rosdep install`.")
    return _finding(Verdict.OK, f"ROS 2 {sourced or 'from pip'}, {loaded.stdout.strip()}, domain {domain}")


def _examine_gazebo() -> Finding:
    from pe_env_node.gazebo import bindings, renderer

    try:
        release = bindings.find()[1]
        renderer.check()
        return _finding(Verdict.OK, f"Gazebo, as {release}, and a renderer for its lidars")
    except PeError as error:
        return _finding(Verdict.NOTE, str(error))
