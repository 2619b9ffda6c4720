"""Chooses one of the Fast DDS profiles in `profiles/`, and starts ROS with it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from pe_core.errors import PeError

_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_KILTED_RCLPY = 9  # from which the second variable is read, and the first gets a warning


def profile(name: str) -> dict[str, str]:
    """The environment variable that selects it."""
    variable = _VARIABLES[int(version("rclpy").split(".")[0]) >= _KILTED_RCLPY]
    return {variable: str(Path(__file__).with_name("profiles") / f"{name}.xml")}


def ensure_profile() -> None:
    """Give this process the `network` profile, unless a launcher or the user has chosen one.

    A discovery server shows a plain client only what matches its own topics, and pe checks the whole graph.
    """
    if os.environ.get("ROS_DISCOVERY_SERVER"):
        os.environ["ROS_SUPER_CLIENT"] = "True"
    if not any(map(os.environ.get, _VARIABLES)):
        os.environ.update(profile("network"))


@contextmanager
def running_ros() -> Iterator[None]:
    """Start rclpy with that profile, and leave the signals alone."""
    import rclpy

    ensure_profile()
    try:
        rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    except (RuntimeError, ValueError) as error:
        raise PeError(f"ROS cannot start: {error}") from None
    try:
        yield
    finally:
        rclpy.shutdown()
