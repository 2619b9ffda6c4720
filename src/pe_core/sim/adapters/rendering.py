"""The arena and its bodies, on Matplotlib axes. It needs no display."""

import math
from collections.abc import Iterator, Sequence
from importlib import import_module
from itertools import accumulate
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon
from PIL import Image

from pe_core.game import Game
from pe_core.games.palette import body_colours
from pe_core.state import Array

Episodes = Sequence[tuple[Array, str]]
"""Each episode's x, y and yaw, (ticks, bodies, 3), and its title."""

_PANEL_INCHES = 3.8
_FRAME_AXES = (0.03, 0.08, 0.94, 0.85)
_COLUMNS = 3
_FRAMES_PER_LONGEST_EPISODE = 100
_FRAME_MS = 60
_LAST_FRAME_MS = 1200
_GIF_COLOURS = 32
_ZONE_ALPHA = 0.25


class ArenaView:
    """Shows an episode up to some tick: where each body is, and where each robot has been."""

    def __init__(self, axes: Axes, game: Game, paths: Sequence[Array] = ()) -> None:
        """On an open, empty plane it frames the `paths`, rather than the arena."""
        middle, half = np.zeros(2), np.array([game.width, game.height]) / 2
        if paths and not game.arena.walled and not game.shapes():
            places = np.concatenate(paths)[..., :2].reshape(-1, 2)
            middle, half = (places.min(0) + places.max(0)) / 2, 0.55 * np.ptp(places, axis=0).max() + 0.5
        (left, bottom), (right, top) = middle - half, middle + half
        axes.set(xlim=(left, right), ylim=(bottom, top))
        axes.set(aspect="equal", xticks=[], yticks=[], facecolor="#f7f7f4")
        colours = body_colours(game)
        self._trails = [
            axes.plot([], [], color=colour, alpha=0.5, lw=1.3)[0] for colour in colours[: game.robots]
        ]
        self._discs = [
            Circle((0, 0), body.radius, color=c, zorder=3)
            for body, c in zip(game.bodies(), colours, strict=True)
        ]
        self._polygons: dict[int, tuple[Polygon, Array]] = {}
        patches: list[Circle | Polygon] = [*self._discs]
        for index, shape in enumerate(game.shapes(), game.robots):
            if shape.outline:
                patches[index] = polygon = Polygon(shape.outline, color=colours[index], zorder=3)
                self._polygons[index] = polygon, np.array(shape.outline)
            if not shape.solid:
                patches[index].set(alpha=_ZONE_ALPHA, zorder=1)
        for patch in patches:
            axes.add_patch(patch)
        headed = game.robots * game.robot.steers
        self._noses = [axes.plot([], [], color="white", lw=1.6, zorder=4)[0] for _ in range(headed)]
        self._title = axes.set_title(" ", fontsize=10)
        handles = [self._discs[end - 1] for end in accumulate(game.role_sizes.values())]
        axes.legend(
            handles,
            game.role_sizes,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            ncols=len(handles),
            frameon=False,
        )
        self.artists: list[Artist] = [*self._trails, *patches, *self._noses, self._title]

    def show(self, path: Array, title: str) -> None:
        self._title.set_text(title)
        for disc, (x, y, _) in zip(self._discs, path[-1], strict=True):
            disc.set_center((x, y))
        for index, (polygon, outline) in self._polygons.items():
            polygon.set_xy(outline + path[-1, index, :2])
        for robot, trail in enumerate(self._trails):
            trail.set_data(path[:, robot, 0], path[:, robot, 1])
        for nose, disc, (x, y, yaw) in zip(self._noses, self._discs, path[-1], strict=False):
            nose.set_data(
                [x, x + 0.8 * disc.radius * math.cos(yaw)], [y, y + 0.8 * disc.radius * math.sin(yaw)]
            )


class Viewer:
    """Shows an episode as it is played: in a window, or as pixels."""

    def __init__(self, game: Game, *, window: bool) -> None:
        self._game, self._pyplot = game, import_module("matplotlib.pyplot") if window else None
        self._figure = (self._pyplot.figure if self._pyplot else Figure)(figsize=(4.0, 4.48), dpi=100)

    def show(self, path: Array, title: str) -> Array | None:
        """Without a window, it returns (height, width, 3) bytes."""
        self._figure.clear()
        ArenaView(self._figure.add_axes(_FRAME_AXES), self._game, [path]).show(path, title)
        if self._pyplot:
            return self._pyplot.pause(0.001)
        canvas = FigureCanvasAgg(self._figure)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())[..., :3].copy()

    def close(self) -> None:
        if self._pyplot:
            self._pyplot.close(self._figure)


def save_still(game: Game, episodes: Episodes, destination: Path) -> None:
    columns = min(len(episodes), _COLUMNS)
    rows = math.ceil(len(episodes) / columns)
    figure = Figure(figsize=(columns * _PANEL_INCHES, rows * _PANEL_INCHES), layout="constrained")
    for panel, (path, title) in enumerate(episodes, 1):
        ArenaView(figure.add_subplot(rows, columns, panel), game, [path]).show(path, title)
    figure.savefig(destination)


def save_approach(game: Game, episodes: Episodes, destination: Path) -> None:
    """The distance and the bearing from the first robot to the last, for paths of one row a decision."""
    figure = Figure(figsize=(2 * _PANEL_INCHES + 1, 0.8 * _PANEL_INCHES), layout="constrained")
    distance, bearing = figure.subplots(1, 2)
    for path, title in episodes:
        own, other = path[:, 0], path[:, game.robots - 1]
        seen = (other - own) @ [1, 1j, 0] * np.exp(-1j * own[:, 2])
        seconds = np.arange(len(path)) * game.tick_s * game.decision_ticks
        distance.plot(seconds, np.abs(seen), label=title)
        bearing.plot(seconds, np.angle(seen))
    distance.set(title="Distance (m)", xlabel="s")
    bearing.set(title="Bearing error (rad)", xlabel="s")
    distance.legend(fontsize=8)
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
    view = ArenaView(figure.add_axes(_FRAME_AXES), game, [path for path, _ in episodes])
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
