"""Draws episodes from above: one after another in a GIF or a video, or side by side in a still picture."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pe_core.errors import unknown
from pe_core.game import Game
from pe_core.outputs import check_output, output_path
from pe_core.play.tracker import Tracker
from pe_core.play.wire import Tracks
from pe_core.state import Array

if TYPE_CHECKING:
    from pe_core.sim.adapters.rendering import Played

STILLS = (".png", ".svg", ".pdf")
SUFFIXES = (".gif", ".mp4", *STILLS)


def check_destination(path: Path, *, force: bool, suffixes: Sequence[str] = SUFFIXES) -> None:
    """Refuse now a picture that could not be written after the run, or that would replace another file."""
    if path.suffix.lower() not in suffixes:
        raise unknown("picture format", path.suffix, suffixes)
    check_output(path, force=force)


def draw(
    game: Game,
    paths: Sequence[Array],
    titles: Sequence[str],
    destination: Path,
    tracks: Sequence[Sequence[Tracks]] = (),
    scans: Sequence[Sequence[Sequence[tuple[float, float]]]] = (),
) -> None:
    """The first episodes of a game that has its seed. Each path is x, y and yaw: (ticks, bodies, 3).

    On a map, the first robot's belief is worked out from its `tracks`, by episode and tick.
    Its `scans` are drawn as they are.
    """
    from pe_core.sim.adapters import rendering

    episodes = [
        rendering.Played(
            path,
            title,
            game.floor(number),
            [*_beliefs(game, number, tracks[number])] if tracks else [],
            scans=scans[number] if scans else (),
        )
        for number, (path, title) in enumerate(zip(paths, titles, strict=False))
    ]
    save(game, episodes, destination)


def save(game: Game, episodes: Sequence["Played"], destination: Path) -> None:
    """In the format that the destination's suffix names."""
    from pe_core.sim.adapters import rendering

    with output_path(destination) as scratch:
        if destination.suffix.lower() in STILLS:
            rendering.save_still(game, episodes, scratch)
        else:
            rendering.save_animation(game, episodes, scratch)


def _beliefs(game: Game, episode: int, all_tracks: Sequence[Tracks]) -> Iterator[tuple[Array, Array] | None]:
    tracker, belief = Tracker(game, 0, 0, episode), None
    for tick, tracks in enumerate(all_tracks):
        tracker.update(tracks)
        if tick % game.decision_ticks == 0:
            tracker.observe()
            belief = (own := tracker.belief()) and (own[0], own[1].copy())
        yield belief
