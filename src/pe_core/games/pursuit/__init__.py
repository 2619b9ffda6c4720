"""The game `pursuit`."""

from pe_core.games.pursuit.rules import Pursuit

__all__ = ["Pursuit"]
