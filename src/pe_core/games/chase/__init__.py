"""The game `chase`."""

from pe_core.games.chase.rules import Chase

__all__ = ["Chase"]
