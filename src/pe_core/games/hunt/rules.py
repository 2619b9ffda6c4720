"""What `tag` and `pursuit` share: collisions, rewards and the choice of script."""

import math
from typing import ClassVar

from pe_core.games.hunt import scripts
from pe_core.games.hunt.settings import HuntSettings
from pe_core.games.wander import HEADINGS, wander
from pe_core.geometry import FAR, distance, hold_in_walls, length, next_nearest, push_apart, widest_gap
from pe_core.state import Array, Bodies, Drives, Mind, Pair
from pe_core.terms import Reward

PURE, LEAD, JANOSOV, VORONOI = range(4)
RANDOM, POTENTIAL, LOOKAHEAD = range(3)


class Hunt(HuntSettings):
    """The first capture of any evader ends the episode. Subclasses give the bodies and the physics."""

    scripts: ClassVar[dict[str, tuple[str, ...]]] = {
        "pursuer": ("pure", "lead", "janosov", "voronoi"),
        "evader": ("random", "potential", "lookahead"),
    }
    reward_terms: ClassVar[tuple[str, ...]] = (
        "capture",
        "distance",
        Reward("obstacle", individual=True),
        Reward("teammate", individual=True),
    )

    def collide(self, bodies: Bodies, drives: Drives, across_teams: bool) -> None:
        """Push robots out of each other, of obstacles and of walls, and note the overlaps."""
        for me in range(self.robots):
            for other in range(me + 1, self.robots if across_teams else self.own_side(me)[1]):
                depth = push_apart(bodies[me], bodies[other], 0.5)
                drives[me].robot_overlap += depth * depth
                drives[other].robot_overlap += depth * depth
            for other in range(self.robots, self.robots + self.all_obstacles):
                depth = push_apart(bodies[me], bodies[other], 1.0)
                drives[me].obstacle_overlap += depth * depth
            hold_in_walls(bodies[me], self.width, self.height)

    def pay_tick(self, bodies: Bodies, drives: Drives, terms: Array) -> None:
        """The rewards of a tick with no capture."""
        least, target = FAR, self.pursuers
        for evader in range(self.pursuers, self.robots):
            for pursuer in range(self.pursuers):
                apart = distance(bodies[pursuer], bodies[evader])
                if apart < least:
                    least, target = apart, evader
        for me in range(self.pursuers * (self.approach_reward != 0.0)):
            before = length(drives[me].from_x - bodies[target].x, drives[me].from_y - bodies[target].y)
            gain = before - distance(bodies[me], bodies[target])
            terms[me, self.column.distance] += self.approach_reward * gain
        for me in range(self.robots):
            terms[me, self.column.distance] += self.distance_reward * (
                -least if me < self.pursuers else least
            )
            terms[me, self.column.obstacle] -= self.overlap_reward * drives[me].obstacle_overlap
            terms[me, self.column.teammate] -= self.overlap_reward * drives[me].robot_overlap

    def pay_capture(self, bodies: Bodies, evader: int, terms: Array) -> None:
        """The rewards of a capture: more for pursuers who stand evenly around the evader."""
        excess = widest_gap(bodies, self.pursuers, evader) - math.tau / self.pursuers
        for me in range(self.robots):
            won = self.capture_reward - self.encircle_reward * excess
            terms[me, self.column.capture] += won if me < self.pursuers else -self.capture_reward

    def nearest_opponent(self, view: Bodies, me: int) -> int:
        """Among those that are known, or -1."""
        first, stop = self.other_side(me)
        return next_nearest(view, me, first, stop, -1)

    def aim(self, player: int, view: Bodies, me: int, mind: Mind) -> Pair:
        """The direction in which a scripted player wants to go. With no opponent in sight it wanders."""
        target = self.nearest_opponent(view, me)
        if target < 0 or (me >= self.pursuers and player == RANDOM):
            return wander(mind, self.wander_s, self.tick_s)
        if me >= self.pursuers:
            return scripts.potential(self, view, me) if player == POTENTIAL else self.lookahead(view, me)
        apart = distance(view[me], view[target])
        if player == JANOSOV:
            return scripts.detour(self, view, me, scripts.janosov(self, view, me, target), apart)
        if player == VORONOI:
            return scripts.detour(self, view, me, scripts.voronoi(self, view, me, target), apart)
        return scripts.lead(view[me], view[target], 0.5 if player == LEAD else 0.0)

    def lookahead(self, view: Bodies, me: int) -> Pair:
        """The best of 16 directions by `outlook`."""
        best, best_score = 0, -FAR
        for heading in range(len(HEADINGS)):
            score = self.outlook(view, me, heading)
            if score > best_score:
                best, best_score = heading, score
        return HEADINGS[best]

    def outlook(self, view: Bodies, me: int, heading: int) -> float:
        """How safe the evader would be if it kept to one of `HEADINGS`."""
        raise NotImplementedError
