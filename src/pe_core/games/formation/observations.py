"""What a robot of `formation` observes: every robot's state, or its own and what it senses around it."""

from pe_core.games.formation.settings import FAR_STEPS, MOVES, NEAR_STEPS, FormationSettings
from pe_core.geometry import clip, limit_length, next_nearest
from pe_core.state import Array, Bodies
from pe_core.terms import Layout, feature_block, numbered

_STATE = ("position.x", "position.y", "velocity.x", "velocity.y", "goal.x", "goal.y", "arrived")
_ROOMS = numbered("move", len(MOVES), "obstacle_gap", "teammate_gap", "team_room_near", "team_room_far")


def _states(game: FormationSettings, _team: str) -> Layout:
    return Layout(scalars=(*_STATE, *numbered("teammate", 0 if game.sensing else game.agents - 1, *_STATE)))


def _shape(game: FormationSettings, _team: str) -> Layout:
    mates = numbered("teammate", game.agents - 1, "position.x", "position.y")
    return Layout(
        scalars=("to_goal.x", "to_goal.y", "to_slot.x", "to_slot.y", *mates, "worst_slot_error")
        * game.sensing
    )


class FormationObservations(FormationSettings):
    """Places are in half arenas, and velocities in steps a tick."""

    @feature_block(_states)
    def states(self, view: Bodies, me: int, _: Array, out: Array) -> None:
        """Its own first."""
        for k in range(1 if self.sensing else self.agents):
            who = (me + k) % self.agents
            body, goal = view[who], view[self.agents + who]
            out[7 * k], out[7 * k + 1] = 2.0 * body.x / self.width, 2.0 * body.y / self.height
            out[7 * k + 2], out[7 * k + 3] = body.vx / body.top_speed, body.vy / body.top_speed
            out[7 * k + 4], out[7 * k + 5] = 2.0 * goal.x / self.width, 2.0 * goal.y / self.height
            out[7 * k + 6] = self.arrived(view, who)

    @feature_block(_shape)
    def in_shape(self, view: Bodies, me: int, _: Array, out: Array) -> None:
        if not self.sensing:
            return
        own, goal, centre, mate = view[me], view[self.agents + me], self.centroid(view), -1
        out[0], out[1] = limit_length(2.0 * (goal.x - own.x), 2.0 * (goal.y - own.y), 2.0)
        x, y = self.to_slot(view, me, centre)
        out[2], out[3] = limit_length(x / self.step, y / self.step, 3.0)
        for k in range(2, self.agents + 1):
            mate = next_nearest(view, me, 0, self.agents, mate)
            out[2 * k], out[2 * k + 1] = limit_length(view[mate].x - own.x, view[mate].y - own.y, 1.5)
        out[-1] = min(self.worst_slot_error(view, centre) / self.slot_distance, 3.0) - 1.0

    @feature_block(lambda game, _: Layout(scalars=_ROOMS * game.sensing))
    def room_by_move(self, view: Bodies, me: int, _: Array, out: Array) -> None:
        centre = self.centroid(view)
        for move in range(len(MOVES) * self.sensing):
            solid, mates = self.gaps(view, me, move)
            out[4 * move], out[4 * move + 1] = clip(4.0 * solid, 2.0) - 2.0, mates - 2.0
            out[4 * move + 2] = 3.0 * (self.team_room(view, centre, move, NEAR_STEPS) - 1.0)
            out[4 * move + 3] = 3.0 * (self.team_room(view, centre, move, FAR_STEPS) - 1.0)
