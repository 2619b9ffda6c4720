"""The game `formation`."""

from pe_core.games.formation.rules import Formation

__all__ = ["Formation"]
