"""The arena and its bodies, on Matplotlib axes. It needs no display."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from PIL import Image

from pe_core.game import Game
from pe_core.palette import body_colours
from pe_core.state import Array

Episodes = Sequence[tuple[Array, str]]
"""Each episode's x, y and yaw, (ticks, bodies, 3), and its title."""

_PANEL_INCHES = 3.8
_COLUMNS = 3
_FRAMES_PER_LONGEST_EPISODE = 100
_FRAME_MS = 60
_LAST_FRAME_MS = 1200
_GIF_COLOURS = 32


class ArenaView:
    """Shows an episode up to some tick: where each body is, and where each robot has been."""

    def __init__(self, axes: Axes, game: Game) -> None:
        self._game = game
        axes.set(xlim=(-game.width / 2, game.width / 2), ylim=(-game.height / 2, game.height / 2))
        axes.set(aspect="equal", xticks=[], yticks=[], facecolor="#f7f7f4")
        colours = body_colours(game)
        self._trails = [
            axes.plot([], [], color=colour, alpha=0.5, lw=1.3)[0] for colour in colours[: game.robots]
        ]
        self._discs = [
            Circle((0, 0), body.radius, color=c, zorder=3)
            for body, c in zip(game.bodies(), colours, strict=True)
        ]
        for disc in self._discs:
            axes.add_patch(disc)
        headed = game.robots * (game.model != "point_mass")
        self._noses = [axes.plot([], [], color="white", lw=1.6, zorder=4)[0] for _ in range(headed)]
        self._title = axes.set_title(" ", fontsize=10)
        handles = [self._discs[members[0]] for members in game.teams.values()]
        axes.legend(
            handles,
            game.teams,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            ncols=len(handles),
            frameon=False,
        )
        self.artists: list[Artist] = [*self._trails, *self._discs, *self._noses, self._title]

    def show(self, path: Array, title: str) -> None:
        self._title.set_text(title)
        for disc, (x, y, _) in zip(self._discs, path[-1], strict=True):
            disc.set_center((x, y))
        for robot, trail in enumerate(self._trails):
            trail.set_data(path[:, robot, 0], path[:, robot, 1])
        for nose, disc, (x, y, yaw) in zip(self._noses, self._discs, path[-1], strict=False):
            nose.set_data(
                [x, x + 0.8 * disc.radius * math.cos(yaw)], [y, y + 0.8 * disc.radius * math.sin(yaw)]
            )


def save_still(game: Game, episodes: Episodes, destination: Path) -> None:
    columns = min(len(episodes), _COLUMNS)
    rows = math.ceil(len(episodes) / columns)
    figure = Figure(figsize=(columns * _PANEL_INCHES, rows * _PANEL_INCHES), layout="constrained")
    for panel, (path, title) in enumerate(episodes, 1):
        ArenaView(figure.add_subplot(rows, columns, panel), game).show(path, title)
    figure.savefig(destination)


def save_animation(game: Game, episodes: Episodes, destination: Path) -> None:
    pictures, durations_ms = zip(*_frames(game, episodes), strict=True)
    # One palette for all frames lets the file hold only what changes between them.
    palette = pictures[-1].quantize(_GIF_COLOURS, Image.Quantize.FASTOCTREE)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    first.save(destination, save_all=True, append_images=rest, duration=durations_ms, loop=0)


def _frames(game: Game, episodes: Episodes) -> Iterator[tuple[Image.Image, int]]:
    figure = Figure(figsize=(_PANEL_INCHES, 1.1 * _PANEL_INCHES), dpi=100)
    canvas = FigureCanvasAgg(figure)
    view = ArenaView(figure.add_axes((0.03, 0.08, 0.94, 0.85)), game)
    for artist in view.artists:
        artist.set_animated(True)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    stride = math.ceil(game.max_ticks / _FRAMES_PER_LONGEST_EPISODE)
    for path, title in episodes:
        last = len(path) - 1
        for tick in (*range(0, last, stride), last):
            view.show(path[: tick + 1], title if tick == last else f"{tick * game.tick_s:4.1f} s")
            canvas.restore_region(background)
            for artist in view.artists:
                figure.draw_artist(artist)
            picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
            yield picture, _LAST_FRAME_MS if tick == last else _FRAME_MS
