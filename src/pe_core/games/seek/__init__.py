"""The game `seek`."""

from pe_core.games.seek.rules import Seek

__all__ = ["Seek"]
