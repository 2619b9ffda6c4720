"""What a craft of `shadow` observes. Others are relative to it: its nearest opponent, then the pursuers."""

from pe_core.games.shadow import airspace
from pe_core.games.shadow.settings import ShadowSettings
from pe_core.geometry import distance, next_nearest, wall_gap
from pe_core.state import Array, Bodies
from pe_core.terms import Layout, feature_block, numbered

_NEARNESS = tuple(f"{who}{what}_nearness" for who in ("", "opponent_0.") for what in ("obstacle", "boundary"))


def _others(game: ShadowSettings, team: str, part: str) -> tuple[str, ...]:
    if team == "pursuer":
        return f"opponent_0.{part}", *numbered("teammate", game.pursuers - 1, part)
    return numbered("opponent", game.pursuers, part)


class ShadowObservations(ShadowSettings):
    """Lengths are in watching ranges."""

    def next_other(self, view: Bodies, me: int, after: int) -> int:
        """The craft that is listed after another, or first after -1."""
        if me < self.pursuers and after < 0:
            return self.pursuers
        return next_nearest(view, me, 0, self.pursuers, after if after < self.pursuers else -1)

    @feature_block(Layout(("position", "acceleration")))
    def own_state(self, view: Bodies, me: int, out: Array, _: Array) -> None:
        own = view[me]
        out[0], out[1], out[2], out[3] = 2.0 * own.x / self.width, 2.0 * own.y / self.width, own.ax, own.ay

    @feature_block(lambda game, team: Layout(_others(game, team, "position")))
    def offsets(self, view: Bodies, me: int, out: Array, _: Array) -> None:
        own, index, scale = view[me], -1, self.watch_range
        for k in range(self.pursuers):
            index = self.next_other(view, me, index)
            out[2 * k], out[2 * k + 1] = (view[index].x - own.x) / scale, (view[index].y - own.y) / scale

    @feature_block(lambda _, team: Layout(("opponent_0.acceleration",) * (team == "pursuer")))
    def evader_acceleration(self, view: Bodies, me: int, out: Array, _: Array) -> None:
        if me < self.pursuers:
            out[0], out[1] = view[self.pursuers].ax, view[self.pursuers].ay

    @feature_block(lambda game, team: Layout(("velocity", *_others(game, team, "velocity")) * game.aids))
    def velocities(self, view: Bodies, me: int, out: Array, _: Array) -> None:
        if self.aids:
            own, index = view[me], -1
            out[0], out[1] = own.vx / own.top_speed, own.vy / own.top_speed
            for k in range(1, self.pursuers + 1):
                index = self.next_other(view, me, index)
                out[2 * k], out[2 * k + 1] = view[index].vx - own.vx, view[index].vy - own.vy

    @feature_block(lambda game, _: Layout(_NEARNESS * game.aids))
    def nearness(self, view: Bodies, me: int, out: Array, _: Array) -> None:
        if self.aids:
            out[0], out[1], out[2], out[3] = airspace.nearness(self, view[me])
            out[4], out[5], out[6], out[7] = airspace.nearness(self, view[self.next_other(view, me, -1)])

    @feature_block(Layout(scalars=("collision", "obstacle", "boundary")))
    def breaches(self, view: Bodies, me: int, _: Array, out: Array) -> None:
        out[0], out[1], out[2] = self.flags(view, me)

    def flags(self, view: Bodies, me: int) -> tuple[bool, bool, bool]:
        """Whether a craft is too near another, an obstacle, and the boundary."""
        own = view[me]
        return (
            distance(own, view[next_nearest(view, me, 0, self.robots, -1)]) < self.separation,
            airspace.nearest_obstacle(self, own.x, own.y)[0] < self.clearance,
            wall_gap(own, self.width, self.height) + own.radius < self.clearance,
        )
