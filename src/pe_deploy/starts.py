"""Where robots may stand when an episode starts."""

from collections.abc import Iterator

from pe_core.games.pursuit import Pursuit
from pe_core.geometry import distance, wall_gap
from pe_core.state import Bodies

HEAD_START = 0.2
"""An evader starts at least this far outside the capture distance."""


def crowding(game: Pursuit, bodies: Bodies, gap: float) -> Iterator[tuple[int, int | None, str]]:
    """Each robot nearer than `gap` to something: its index, the other robot's if it is one, and why."""
    for me, own in enumerate(bodies[: game.robots]):
        if wall_gap(own, game.width, game.height) < gap:
            yield me, None, f"is not {_by(gap)}inside the arena, whose centre is at x = 0, y = 0"
        for index in (*range(me), *range(game.robots, len(bodies))):
            name, apart = game.body_names[index], distance(own, bodies[index])
            other = index if index < game.robots else None
            if apart < (least := own.radius + bodies[index].radius + gap):
                yield me, other, f"overlaps {name}: their centres are {apart:.2f} m apart, not {least:.2f} m"
            elif index < game.pursuers <= me and apart < (least := game.capture_distance + HEAD_START):
                yield me, other, f"is {apart:.2f} m from {name}, and needs a head start of {least:.2f} m"


def _by(gap: float) -> str:
    return f"{gap:g} m " if gap > 0 else ""
