"""The game `tag`."""

from pe_core.games.tag.rules import Tag

__all__ = ["Tag"]
