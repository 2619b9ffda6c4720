"""What the referee needs of a world, and the built-in one."""

from typing import Protocol

from pe_core.game import Game
from pe_core.maps.floor import Floor
from pe_core.play.match import Advance
from pe_core.state import Bodies


class World(Protocol):
    """Moves the bodies. The rules, the sensing and the robots' flaws are the same in every world."""

    @property
    def advance(self) -> Advance | None:
        """One tick of physics, or None for the game's own."""

    def build(self, floor: Floor) -> None:
        """Put up a map's walls, in place of the last one's."""

    def place(self, bodies: Bodies) -> None:
        """Put every body where an episode starts, at rest."""


class BuiltinWorld:
    """The physics of the batched simulator, which keeps no state beyond the bodies."""

    advance = None

    def build(self, floor: Floor) -> None:
        pass

    def place(self, bodies: Bodies) -> None:
        pass


def open_world(sim: str, game: Game, *, shown: bool) -> World:
    if sim == "builtin":
        return BuiltinWorld()
    from pe_env_node.gazebo.world import GazeboWorld

    return GazeboWorld(game, shown=shown)
