"""Draws episodes from above: one after another in a GIF, or side by side in a still picture."""

from collections.abc import Sequence
from pathlib import Path

from pe_core.errors import unknown
from pe_core.game import Game
from pe_core.outputs import check_output, output_path
from pe_core.state import Array

SUFFIXES = (".gif", ".png", ".svg", ".pdf")


def check_destination(path: Path, *, force: bool) -> None:
    """Refuse now a picture that could not be written after the run, or that would replace another file."""
    if path.suffix.lower() not in SUFFIXES:
        raise unknown("picture format", path.suffix, SUFFIXES)
    check_output(path, force=force)


def draw(game: Game, paths: Sequence[Array], titles: Sequence[str], destination: Path) -> None:
    """Each path is one episode's x, y and yaw: (ticks, bodies, 3)."""
    from pe_core.sim.adapters import rendering

    episodes = list(zip(paths, titles, strict=False))
    with output_path(destination) as scratch:
        if destination.suffix.lower() == ".gif":
            rendering.save_animation(game, episodes, scratch)
        else:
            rendering.save_still(game, episodes, scratch)
