"""Finds the Python bindings of gz-sim 8, 9 or 10, whose module names differ."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from pe_core.errors import PeError

# In import order: gz.sim returns gz.math's types, and cannot until that is loaded.
_RELEASES = (
    ("gz.math8", "gz.sim9", "gz.transport14", "gz.msgs11"),
    ("gz.math7", "gz.sim8", "gz.transport13", "gz.msgs10"),
    ("gz.math", "gz.sim", "gz.transport", "gz.msgs"),
)
_MESSAGES = {
    "twist": "Twist",
    "entity": "Entity",
    "entity_factory": "EntityFactory",
    "boolean": "Boolean",
    "laserscan": "LaserScan",
}
_REMEDY = (
    "Install gz-sim9-python, gz-transport14-python, gz-msgs11-python and gz-math8-python from conda-forge "
    "(`make setup` does), or ros-jazzy-gz-sim-vendor 0.0.13 or later beside ROS 2 Jazzy; or use --sim builtin"
)


class Bindings(NamedTuple):
    """The modules, and the message types, of a single Gazebo release."""

    math: Any
    sim: Any
    transport: Any
    twist: Any
    entity: Any
    entity_factory: Any
    boolean: Any
    laserscan: Any


def find() -> tuple[str, ...]:
    """The module names of an installed release. Nothing is loaded."""
    if not find_spec("gz"):
        raise PeError(f"Gazebo's Python bindings are not installed. {_REMEDY}")
    missing = {release: [name for name in release if not find_spec(name)] for release in _RELEASES}
    release = min(_RELEASES, key=lambda release: len(missing[release]))
    if missing[release]:
        raise PeError(f"Gazebo's Python bindings lack {', '.join(missing[release])}. {_REMEDY}")
    return release


def load() -> Bindings:
    *modules, messages = find()
    try:
        math, sim, transport = (import_module(name) for name in modules)
        types = (getattr(import_module(f"{messages}.{file}_pb2"), name) for file, name in _MESSAGES.items())
        return Bindings(math, sim, transport, *types)
    except ImportError as error:
        raise PeError(f"Gazebo's Python bindings do not load: {error}. {_REMEDY}") from None
