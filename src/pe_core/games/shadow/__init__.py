"""The game `shadow`."""

from pe_core.games.shadow.rules import Shadow

__all__ = ["Shadow"]
