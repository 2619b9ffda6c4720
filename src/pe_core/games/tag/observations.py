"""What a player of `tag` observes: its own state, then all others relative to it, nearest first."""

from pe_core.games.hunt.rules import Hunt
from pe_core.kernel import kernel
from pe_core.state import Array, Bodies
from pe_core.terms import Layout, feature_block, numbered


class TagObservations(Hunt):
    """Vectors are along the arena's axes."""

    @feature_block(Layout(("position", "velocity")))
    def own_state(self, view: Bodies, me: int, vectors: Array, _: Array) -> None:
        vectors[0], vectors[1], vectors[2], vectors[3] = view[me].x, view[me].y, view[me].vx, view[me].vy

    @feature_block(lambda game, team: _moving("opponent", game.robots - len(game.teams[team])))
    def near_opponents(self, view: Bodies, me: int, vectors: Array, _: Array) -> None:
        _list_by_distance(view, me, self.other_side(me), vectors, True)

    @feature_block(lambda game, team: _moving("teammate", len(game.teams[team]) - 1))
    def near_teammates(self, view: Bodies, me: int, vectors: Array, _: Array) -> None:
        _list_by_distance(view, me, self.own_side(me), vectors, True)

    @feature_block(lambda game, _: Layout(numbered("obstacle", game.all_obstacles, "position")))
    def near_obstacles(self, view: Bodies, me: int, vectors: Array, _: Array) -> None:
        _list_by_distance(view, me, (self.robots, self.robots + self.all_obstacles), vectors, False)


def _moving(kind: str, count: int) -> Layout:
    return Layout(numbered(kind, count, "position", "velocity"))


@kernel
def _list_by_distance(view: Bodies, me: int, group: tuple[int, int], out: Array, moving: bool) -> None:
    """Write a range of bodies, nearest first.

    Each one's place is counted, where a search would take branches that the processor cannot foresee.
    """
    own = view[me]
    x, y, vx, vy = own.x, own.y, own.vx, own.vy
    for index in range(group[0], group[1]):
        if index != me:
            body = view[index]
            dx, dy = body.x - x, body.y - y
            span, nearer = dx * dx + dy * dy, 0
            for other in range(group[0], group[1]):
                if other != index and other != me:
                    ex, ey = view[other].x - x, view[other].y - y
                    nearer += ex * ex + ey * ey <= span if other < index else ex * ex + ey * ey < span
            place = (4 if moving else 2) * nearer
            out[place], out[place + 1] = dx, dy
            if moving:
                out[place + 2], out[place + 3] = body.vx - vx, body.vy - vy
