"""What the referee needs of a world, and the built-in one."""

from typing import Any, Protocol

from pe_core.game import Game
from pe_core.maps.floor import Floor
from pe_core.play.match import Advance
from pe_core.state import Bodies
from pe_deploy.mock_hardware.lidar import caster
from pe_deploy.mock_hardware.sensors import Look


class World(Protocol):
    """Moves the bodies. The rules, the sensing and the robots' flaws are the same in every world."""

    @property
    def advance(self) -> Advance | None:
        """One tick of physics, or None for the game's own."""

    def build(self, floor: Floor, walls: Floor) -> None:
        """Put up a map, in place of the last one. `walls` are what lidars see of it."""

    def look(self, bodies: Bodies) -> Look:
        """What each robot's lidar would find now."""

    def place(self, bodies: Bodies) -> None:
        """Put every body where an episode starts, at rest."""


class BuiltinWorld:
    """The physics of the batched simulator, which keeps no state beyond the bodies."""

    advance = None

    def __init__(self, game: Any) -> None:
        self._game = game
        self._walls: Floor | None = None

    def build(self, floor: Floor, walls: Floor) -> None:  # noqa: ARG002
        self._walls = walls

    def look(self, bodies: Bodies) -> Look:
        casts = [caster(self._game, self._walls, bodies, robot) for robot in range(self._game.robots)]
        return lambda: casts

    def place(self, bodies: Bodies) -> None:
        pass


def open_world(sim: str, game: Game, *, shown: bool, scans: bool = False) -> World:
    if sim == "builtin":
        return BuiltinWorld(game)
    from pe_env_node.gazebo.world import GazeboWorld

    return GazeboWorld(game, shown=shown, scans=scans)
