"""The arena and its bodies, on Matplotlib axes. It needs no display."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from importlib import import_module
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, Polygon
from PIL import Image

from pe_core.game import Game
from pe_core.games.palette import SOLID, TEAMS, body_colours
from pe_core.maps.floor import Floor
from pe_core.sensing.sight import belief_image, belief_side, sight_outline
from pe_core.state import Array


class Played(NamedTuple):
    """An episode, or its beginning."""

    path: Array
    """x, y and yaw: (ticks, bodies, 3)."""
    title: str
    floor: Floor | None = None
    beliefs: Sequence[tuple[Array, Array] | None] = ()
    """The first robot's, for the same ticks: see `Game.belief`."""
    row_ticks: int = 1
    """The ticks from one row of the path to the next."""
    scans: Sequence[Sequence[tuple[float, float]]] = ()
    """The points of the first robot's lidar, for the same ticks."""

    def until(self, tick: int, title: str) -> "Played":
        ticks = slice(tick + 1)
        return self._replace(
            path=self.path[ticks], title=title, beliefs=self.beliefs[ticks], scans=self.scans[ticks]
        )


Episodes = Sequence[Played | tuple[Array, str]]

_PANEL_INCHES = 3.8
_FRAME_AXES = (0.03, 0.08, 0.94, 0.85)
_COLUMNS = 3
_FRAMES_PER_LONGEST_EPISODE = 100
_FRAME_MS = 60
_LAST_FRAME_MS = 1200
_GIF_COLOURS = 96
_ZONE_ALPHA = 0.25
_SIGHT_ALPHA = 0.14
_SCAN = "#12c48b"
_BELIEF_COLOURS = ListedColormap([(*TEAMS[1], level / 255) for level in range(256)])


def extent_of(floor: Floor, cell: int = 1) -> tuple[float, float, float, float]:
    """Left, right, bottom and top, of an image of a floor that has `cell` of its cells to a pixel's side."""
    height, width = (math.ceil(cells / cell) * cell * floor.resolution for cells in floor.solid.shape)
    return floor.x, floor.x + width, floor.y, floor.y + height


class ArenaView:
    """Shows an episode up to some tick: where each body is, and where each robot has been."""

    def __init__(self, axes: Axes, game: Game, episode: Played) -> None:
        """It frames the map; or on an open, empty plane the paths; or else the arena."""
        middle, half, floor = np.zeros(2), np.array([game.width, game.height]) / 2, episode.floor
        if floor:
            edges = np.reshape(extent_of(floor), (2, 2))
            middle, half = edges.mean(1), 0.51 * np.ptp(edges, axis=1).max()
        elif not game.arena.walled and not game.shapes():
            places = episode.path[..., :2].reshape(-1, 2)
            middle, half = (places.min(0) + places.max(0)) / 2, 0.55 * np.ptp(places, axis=0).max() + 0.5
        self._search = floor and _SearchView(axes, game, floor, scanned=bool(episode.scans))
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
        ends = accumulate(game.role_sizes.values())
        key = {role: self._discs[end - 1] for role, end in zip(game.role_sizes, ends, strict=True)}
        key |= self._search.key if self._search else {}
        spacing = (
            {"fontsize": 9, "columnspacing": 0.7, "handlelength": 1, "handletextpad": 0.4} if floor else {}
        )
        axes.legend(
            key.values(),
            key,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            ncols=len(key),
            frameon=False,
            **spacing,
        )
        beneath = self._search.artists if self._search else []
        self.artists: list[Artist] = [*beneath, *self._trails, *patches, *self._noses, self._title]

    def show(self, episode: Played) -> None:
        path = episode.path
        self._title.set_text(episode.title)
        if self._search:
            self._search.show(episode)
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


class _SearchView:
    """The first robot's belief, what each robot sees, and over them the walls."""

    def __init__(self, axes: Axes, game: Game, floor: Floor, *, scanned: bool) -> None:
        self._floor, colours = floor, body_colours(game)
        extent = extent_of(floor, belief_side(floor))
        self._belief = axes.imshow(
            [[0]], _BELIEF_COLOURS, vmin=0, vmax=255, origin="lower", extent=extent, interpolation="nearest"
        )
        self._sights = {
            (robot, reach): axes.fill(0, 0, color=colours[robot], alpha=_SIGHT_ALPHA, lw=0)[0]
            for robot in range(game.robots)
            if (reach := game.sight_range(robot))
        }
        solid = ListedColormap([(*SOLID, 0.0), SOLID])
        walls = axes.imshow(
            floor.solid,
            solid,
            origin="lower",
            extent=extent_of(floor),
            zorder=1.5,
            interpolation_stage="rgba",
        )
        axes.set_frame_on(False)
        (self._scan,) = axes.plot([], [], ".", color=_SCAN, markersize=2.5, zorder=3.5)
        self.artists = [self._belief, *self._sights.values(), walls, self._scan]
        self.key: dict[str, Any] = {
            "in sight": Patch(color=colours[0], alpha=2 * _SIGHT_ALPHA, lw=0),
            "belief": Patch(color=TEAMS[1], alpha=0.4, lw=0),
        } | ({"scan": self._scan} if scanned else {})

    def show(self, episode: Played) -> None:
        if episode.scans:
            self._scan.set_data(np.reshape(episode.scans[-1], (-1, 2)).T)
        if episode.beliefs and (belief := episode.beliefs[-1]):
            self._belief.set_data(belief_image(self._floor, belief))
        for (robot, reach), sight in self._sights.items():
            x, y, _ = episode.path[-1, robot]
            sight.set_xy(sight_outline(self._floor, x, y, reach, 240))


class Viewer:
    """Shows an episode as it is played: in a window, or as pixels."""

    def __init__(self, game: Game, *, window: bool) -> None:
        self._game, self._pyplot = game, import_module("matplotlib.pyplot") if window else None
        self._figure = (self._pyplot.figure if self._pyplot else Figure)(figsize=(4.0, 4.48), dpi=100)

    def show(self, episode: Played) -> Array | None:
        """Without a window, it returns (height, width, 3) bytes."""
        self._figure.clear()
        ArenaView(self._figure.add_axes(_FRAME_AXES), self._game, episode).show(episode)
        if self._pyplot:
            return self._pyplot.pause(0.001)
        canvas = FigureCanvasAgg(self._figure)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())[..., :3].copy()

    def close(self) -> None:
        if self._pyplot:
            self._pyplot.close(self._figure)


def save_still(game: Game, episodes: Episodes, destination: Path) -> None:
    """An episode on a map has two panels, since by its end there is little left to believe."""
    played = [Played(*episode) for episode in episodes]
    panels = [each for episode in played for each in [*_searching(game, episode), episode]]
    columns = min(len(panels), _COLUMNS + (len(panels) > len(played)))
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(columns * _PANEL_INCHES, rows * _PANEL_INCHES), layout="compressed")
    for number, panel in enumerate(panels, 1):
        ArenaView(figure.add_subplot(rows, columns, number), game, panel).show(panel)
    figure.savefig(destination)


def _searching(game: Game, episode: Played) -> list[Played]:
    """The episode until halfway through the time in which its first robot was unsure."""
    unsure = [tick for tick, belief in enumerate(episode.beliefs) if belief and belief[1].max() < 0.5] or [0]
    tick = unsure[len(unsure) // 2]
    return [episode.until(tick, f"{episode.title.partition(':')[0]}, at {tick * game.tick_s:.1f} s")] * bool(
        episode.beliefs
    )


def save_approach(game: Game, episodes: Episodes, destination: Path) -> None:
    """The distance and the bearing from the first robot to the last, for paths of one row a decision."""
    figure = Figure(figsize=(2 * _PANEL_INCHES + 1, 0.8 * _PANEL_INCHES), layout="constrained")
    distance, bearing = figure.subplots(1, 2)
    for path, title, *_ in episodes:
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
    """One episode after another, in an MP4 file or else a GIF."""
    played = [Played(*episode) for episode in episodes]
    stride = math.ceil(max(len(episode.path) for episode in played) / _FRAMES_PER_LONGEST_EPISODE)
    frames = (frame for each in played for frame in _frames(game, each, stride))
    (_save_video if destination.suffix.lower() == ".mp4" else _save_gif)(frames, destination)


def _save_video(frames: Iterator[tuple[Image.Image, int]], destination: Path) -> None:
    """H.264 at a steady rate, which every player and browser takes."""
    import av

    with av.open(str(destination), "w") as file:
        stream = file.add_stream(
            "h264", Fraction(1000, _FRAME_MS), options={"crf": "18", "preset": "veryfast"}
        )
        for number, (picture, duration_ms) in enumerate(frames):
            if not number:
                stream.width, stream.height = (side - side % 2 for side in picture.size)
            for _ in range(duration_ms // _FRAME_MS):
                file.mux(stream.encode(av.VideoFrame.from_image(picture)))
        file.mux(stream.encode())


def _save_gif(frames: Iterator[tuple[Image.Image, int]], destination: Path) -> None:
    pictures, durations_ms = zip(*frames, strict=True)
    # One palette for all frames lets the file hold only what changes between them.
    sample = Image.fromarray(np.concatenate([*pictures[:: 1 + len(pictures) // 8], pictures[-1]]))
    palette = sample.quantize(_GIF_COLOURS, Image.Quantize.FASTOCTREE)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    first.save(destination, save_all=True, append_images=rest, duration=durations_ms, loop=0)


def _frames(game: Game, episode: Played, stride: int) -> Iterator[tuple[Image.Image, int]]:
    figure = Figure(figsize=(_PANEL_INCHES, 1.1 * _PANEL_INCHES), dpi=100)
    canvas = FigureCanvasAgg(figure)
    view = ArenaView(figure.add_axes(_FRAME_AXES), game, episode)
    for artist in view.artists:
        artist.set_animated(True)
    canvas.draw()
    background, last = canvas.copy_from_bbox(figure.bbox), len(episode.path) - 1
    for tick in (*range(0, last, stride), last):
        seconds = tick * episode.row_ticks * game.tick_s
        view.show(episode.until(tick, episode.title if tick == last else f"{seconds:4.1f} s"))
        canvas.restore_region(background)
        for artist in view.artists:
            figure.draw_artist(artist)
        picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        yield picture, _LAST_FRAME_MS if tick == last else _FRAME_MS
