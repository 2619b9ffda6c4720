"""Clearances: the room that was left before the game would have counted a contact."""

from dataclasses import dataclass, replace

import numpy as np

from pe_analysis.bag.metrics.motion import Motion, least
from pe_analysis.bag.timeline.events import Episode
from pe_analysis.bag.timeline.recording import Recording
from pe_core.game import Game
from pe_core.games.chase import Chase
from pe_core.games.drive.rules import DriveGame
from pe_core.games.escort import Escort
from pe_core.games.formation import Formation
from pe_core.games.seek import Seek
from pe_core.games.shadow import Shadow
from pe_core.games.tag import Tag
from pe_core.state import Array

KINDS = ("robot", "obstacle", "wall")
_ROUNDING_M = 1e-4
_NEAREST_CELLS = 4  # by their centres, among which is the nearest by its edge


@dataclass(frozen=True)
class Contacts:
    """The distances from a robot's centre at which a game counts a contact; NaN where it counts none."""

    robot: Array
    """(robots, robots), to the other's centre."""
    obstacle: Array | float
    wall: Array | float
    swept: bool = False
    """Whether the whole of each step counts, and not only its end."""
    removes: bool = False
    """Whether a robot that is absent from its own tracks is out of the game."""
    guessed: bool = False


def contacts_of(game: Game) -> Contacts:
    """Bodies touch at their edges, unless the game's rules say otherwise."""
    radii = np.array([body.radius for body in game.bodies()[: game.robots]])
    edges = Contacts(radii + radii[:, None], radii, radii if game.arena.walled else np.nan)
    everyone, teams = np.ones_like(edges.robot), np.array([*map(game.team_of, range(game.robots))])
    match game:
        case DriveGame():
            return replace(edges, wall=radii)
        case Tag():
            return replace(edges, robot=np.where(teams == teams[:, None], edges.robot, np.nan))
        case Chase():
            return replace(edges, robot=np.nan * everyone)
        case Formation():
            return replace(edges, wall=radii, swept=True)
        case Shadow():
            return Contacts(game.separation * everyone, game.clearance, game.clearance)
        case Escort():
            return replace(edges, robot=game.crash_distance * everyone, removes=True)
    return replace(edges, guessed=True)


class Clearances:
    """The least of each kind, in metres: negative past a contact, and None where nothing can be touched."""

    def __init__(self, recording: Recording, motion: Motion) -> None:
        self._recording = recording
        self._motion, self._at = motion, motion.x + 1j * motion.y
        if game := motion.game:
            self._contacts, self._shapes = contacts_of(game), game.shapes()
            self._radii = [body.radius for body in game.bodies()[game.robots :]]
            if self._contacts.removes:
                self._at = np.where(motion.in_play(), self._at, np.nan)

    def of(self, episode: Episode | None) -> dict[str, float | None]:
        """In an episode, until all are at rest; or in the whole of a bag that has none."""
        if not (game := self._motion.game):
            return dict.fromkeys(KINDS)
        contacts = self._contacts
        at = self._at[self._motion.span(episode.start_s, episode.end_s) if episode else slice(None)]
        before = np.concatenate([at[:1], at[:-1]]) if contacts.swept else at
        a, b = np.triu_indices(game.robots, 1)
        solids = [
            self._to_edge(before - complex(*place), at - complex(*place), index) - contacts.obstacle
            for index, *place in self._motion.scenery.get(episode.number if episode else 0, ())
            if self._shapes[index].solid
        ]
        gaps = (
            _to_segment(0.0, before[:, a] - before[:, b], at[:, a] - at[:, b]) - contacts.robot[a, b],
            np.array(solids),
            self._to_wall(game, episode.number if episode else 0, at) - contacts.wall,
        )
        found = dict(zip(KINDS, map(least, gaps), strict=True))
        if contacts.guessed and episode and episode.success is not None and not episode.contacts:
            # Bodies that overlapped with no contact are not solid in this game.
            return {kind: None if gap and gap < -_ROUNDING_M else gap for kind, gap in found.items()}
        return found

    def _to_wall(self, game: Game, episode: int, at: Array) -> Array:
        """On a map, that is to the nearest solid cell."""
        if not isinstance(game, Seek):
            return np.minimum(game.width / 2 - abs(at.real), game.height / 2 - abs(at.imag))
        from scipy.spatial import KDTree

        chart = self._recording.game_of(episode).charts(episode)
        solid = chart.clearance == 0
        inner = np.logical_and.reduce([np.roll(solid, way, axis) for way in (-1, 1) for axis in (0, 1)])
        centres = (np.argwhere(solid & ~inner)[:, ::-1] + 0.5) * chart.resolution + (chart.x, chart.y)
        points = np.stack([at.real, at.imag], -1)
        near = centres[KDTree(centres).query(np.nan_to_num(points), _NEAREST_CELLS)[1]]
        beyond = (abs(near - points[:, :, None]) - chart.resolution / 2).clip(0)
        return np.linalg.norm(beyond, axis=-1).min(-1)

    def _to_edge(self, start: Array, end: Array, index: int) -> Array:
        """From steps, as x + iy about a body's position."""
        if not (outline := self._shapes[index].outline):
            return _to_segment(0.0, start, end) - self._radii[index]
        corners, start, end = np.array(outline) @ (1, 1j), start[..., None], end[..., None]
        to_sides = _to_segment(end, corners, np.roll(corners, -1))
        return np.minimum(to_sides, _to_segment(corners, start, end)).min(-1)


def _to_segment(point: Array | float, start: Array, end: Array) -> Array:
    way, offset = end - start, point - start
    along = (offset * way.conj()).real / np.maximum(abs(way) ** 2, 1e-30)
    return abs(offset - along.clip(0, 1) * way)
