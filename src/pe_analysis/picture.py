"""Draws episodes from above: one after another in a GIF, or side by side in a still picture."""

import os
from collections.abc import Sequence
from pathlib import Path

from pe_core.errors import PeError, unknown
from pe_core.files import atomic_path
from pe_core.game import Game
from pe_core.state import Array

SUFFIXES = (".gif", ".png", ".svg", ".pdf")


def check_destination(path: Path) -> None:
    """Refuse now a picture that could not be written after the run."""
    if path.suffix.lower() not in SUFFIXES:
        raise unknown("picture format", path.suffix, SUFFIXES)
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise PeError(f"Cannot write {path}: {folder} is not a folder that you may write to.")


def draw(game: Game, paths: Sequence[Array], titles: Sequence[str], destination: Path) -> None:
    """Each path is one episode's x, y and yaw: (ticks, bodies, 3)."""
    from pe_core.sim import rendering

    episodes = list(zip(paths, titles, strict=False))
    with atomic_path(destination) as scratch:
        if destination.suffix.lower() == ".gif":
            rendering.save_animation(game, episodes, scratch)
        else:
            rendering.save_still(game, episodes, scratch)
