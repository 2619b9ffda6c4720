"""The game `escort`."""

from pe_core.games.escort.rules import Escort

__all__ = ["Escort"]
