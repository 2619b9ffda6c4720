"""What an agent of `escort` observes. One that is out observes zeros."""

from dataclasses import replace

from pe_core.games.escort.settings import EscortSettings
from pe_core.geometry import distance, limit_length, next_nearest
from pe_core.state import UNSEEN, Array, Bodies
from pe_core.terms import Layout, feature_block, numbered

_AIDS = Layout(
    ("way", "partner", "nearest_agent", "nearest_sentinel", "next_sentinel"), ("is_runner", "goal_nearness")
)


class EscortObservations(EscortSettings):
    """Places are in fields, from the south-west corner."""

    def layout(self, team: str) -> Layout:
        return replace(super().layout(team), axis="way")

    def observe(self, view: Bodies, me: int, out: Array) -> None:
        if view[me].age_s < UNSEEN:
            super().observe(view, me, out)

    @feature_block(Layout(scalars=("position.x", "position.y")))
    def own_place(self, view: Bodies, me: int, _: Array, scalars: Array) -> None:
        scalars[0], scalars[1] = view[me].x / self.width + 0.5, view[me].y / self.height + 0.5

    @feature_block(lambda game, _: Layout(scalars=numbered("other", game.robots - 1, "x", "y", "in")))
    def others(self, view: Bodies, me: int, _: Array, scalars: Array) -> None:
        """Their offsets, and whether they are in."""
        for k in range(self.robots - 1):
            own, other = view[me], view[k + (k >= me)]
            if other.age_s < UNSEEN:
                scalars[3 * k], scalars[3 * k + 1] = (
                    (other.x - own.x) / self.width,
                    (other.y - own.y) / self.height,
                )
                scalars[3 * k + 2] = 1.0

    @feature_block(
        lambda game, _: Layout(
            scalars=(*numbered("goal", 1, *"xy"), *numbered("sentinel", game.sentinels, *"xy"))
        )
    )
    def found(self, view: Bodies, _me: int, _: Array, scalars: Array) -> None:
        """The goal and the sentinels. What is not found reads -1."""
        for k in range(1 + self.sentinels):
            body = view[self.robots + k]
            scalars[2 * k] = body.x / self.width + 0.5 if body.age_s < UNSEEN else -1.0
            scalars[2 * k + 1] = body.y / self.height + 0.5 if body.age_s < UNSEEN else -1.0

    @feature_block(lambda game, _: _AIDS if game.aids else Layout())
    def close_up(self, view: Bodies, me: int, vectors: Array, scalars: Array) -> None:
        if not self.aids:
            return
        own, goal, stop = view[me], view[self.robots], self.robots + 1 + self.sentinels
        sentinel, partner = next_nearest(view, me, self.robots + 1, stop, -1), self.partner(view, me)
        second = next_nearest(view, me, self.robots + 1, stop, sentinel) if sentinel >= 0 else -1
        vectors[0], vectors[1] = self.way(view, me)
        if partner >= 0:
            x, y = view[partner].x - own.x, view[partner].y - own.y
            vectors[2], vectors[3] = limit_length(x / self.step, y / self.step, 3.0)
        vectors[4], vectors[5] = self.nearness(
            view, me, next_nearest(view, me, 0, self.robots, -1), self.step
        )
        vectors[6], vectors[7] = self.nearness(view, me, sentinel, self.tag_range)
        vectors[8], vectors[9] = self.nearness(view, me, second, self.tag_range)
        scalars[0] = 1.0 if me < self.runners else -1.0
        scalars[1] = 2.0 / (1.0 + distance(own, goal) / self.tag_range) if goal.age_s < UNSEEN else 0.0
