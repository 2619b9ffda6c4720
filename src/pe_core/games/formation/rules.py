"""Robots form up and cross a field of square obstacles in shape, after Yu, Du and Ou."""

from typing import ClassVar

from pe_core.game import Arena
from pe_core.games.formation.observations import FormationObservations
from pe_core.games.formation.settings import FAR_STEPS, MOVES, NEAR_STEPS
from pe_core.geometry import FAR, distance, length, unit
from pe_core.robots.models import WAYPOINT_DRIVE, RobotModel
from pe_core.spaces import Discrete, Space
from pe_core.state import FAILURE, RUNNING, SUCCESS, Array, Bodies, Drives, Episode, Mind, Pair
from pe_core.terms import Reward

IN_SHAPE, FORMED = range(2)
CONTACT_GAP = 0.005


class Formation(FormationObservations):
    """Robots form up, cross a field of obstacles in shape, and reach their own goals."""

    rules: ClassVar[str] = "formation"
    robot: ClassVar[RobotModel] = WAYPOINT_DRIVE
    scripts: ClassVar[dict[str, tuple[str, ...]]] = {"agent": ("structure",)}
    reward_terms: ClassVar[tuple[str, ...]] = (
        Reward("collision", individual=True),
        Reward("broken", individual=True),
        Reward("arrival", individual=True),
        Reward("progress", individual=True),
    )
    measures: ClassVar[tuple[str, ...]] = ("share_in_shape",)
    arena: ClassVar[Arena] = Arena()
    action_space: ClassVar[Space] = Discrete(len(MOVES))

    def action_meaning(self, team: str) -> list[str]:  # noqa: ARG002
        """One of eight moves."""
        return [f"a step of {self.step:g} m, at this many times 45 degrees from x"]

    def for_training(self) -> "Formation":
        """With the late obstacles left out at first."""
        return self.replace(training=True)

    def script(self, player: int, view: Bodies, me: int, mind: Mind) -> Pair:  # noqa: ARG002
        """A virtual structure: all pick the same roomy heading, and each the safe move nearest its slot."""
        own, goal, centre = view[me], view[self.agents + me], self.centroid(view)
        x, y = goal.x - own.x, goal.y - own.y
        if length(x, y) > NEAR_STEPS * self.slot_distance:
            heading = MOVES[self.heading(view, centre)]
            pace = self.step if self.worst_slot_error(view, centre) < 2.0 * self.slot_distance else 0.0
            x, y = self.to_slot(view, me, centre)
            x, y = x + 1.5 * pace * heading[0], y + 1.5 * pace * heading[1]
        x, y = unit(x, y)
        best, best_score = 0, -FAR
        for move in range(len(MOVES)):
            solid, mates = self.gaps(view, me, move)
            score = (
                x * MOVES[move][0]
                + y * MOVES[move][1]
                + 40.0 * min(solid - 0.1, 0.0)
                + 4.0 * min(mates - 1.0, 0.0)
            )
            if score > best_score:
                best, best_score = move, score
        return float(best), 0.0

    def heading(self, view: Bodies, centre: Pair) -> int:
        """The move that best trades the way to the goals against room for the formation."""
        x, y = unit(
            0.5 * (self.width - self.corner) - centre[0], 0.5 * (self.height - self.corner) - centre[1]
        )
        best, best_score = 0, -FAR
        for move in range(len(MOVES)):
            room = self.team_room(view, centre, move, NEAR_STEPS) + 0.5 * self.team_room(
                view, centre, move, FAR_STEPS
            )
            score = x * MOVES[move][0] + y * MOVES[move][1] + 1.5 * room
            if score > best_score:
                best, best_score = move, score
        return best

    def command(self, view: Bodies, me: int, mind: Mind) -> Pair:
        """The chosen move, unless the robot has arrived."""
        speed, move = 0.0 if self.arrived(view, me) else view[me].top_speed, MOVES[int(mind.action[0])]
        return speed * move[0], speed * move[1]

    def touches(self, bodies: Bodies, drives: Drives, me: int) -> bool:
        """Whether a robot met a wall, an obstacle or a teammate anywhere along its step."""
        own, x, y = bodies[me], drives[me].from_x, drives[me].from_y
        gap = self.room(bodies, x, y, own.x - x, own.y - y) - own.radius
        for other in range(self.agents):
            if other != me:
                gap = min(gap, self.passing(bodies, drives, me, other) - 2.0 * own.radius)
        return gap < CONTACT_GAP

    def judge(self, episode: Episode, bodies: Bodies, drives: Drives, terms: Array) -> int:
        """A collision fails. Success is for robots that have formed, and have all arrived."""
        notes, centre = episode.notes, self.centroid(bodies)
        in_shape = self.worst_slot_error(bodies, centre) <= self.slot_distance
        notes[IN_SHAPE] += (in_shape - notes[IN_SHAPE]) / episode.tick
        notes[FORMED] = max(notes[FORMED], 1.0 * in_shape)
        arrivals = 0
        for me in range(self.agents):
            own, goal, drive = bodies[me], bodies[self.agents + me], drives[me]
            before, arrived = length(drive.from_x - goal.x, drive.from_y - goal.y), self.arrived(bodies, me)
            x, y = self.to_slot(bodies, me, centre)
            terms[me, self.column.collision] += self.collision_reward * drive.touching
            terms[me, self.column.broken] += (self.stray_reward + self.broken_reward * notes[FORMED]) * (
                length(x, y) > self.slot_distance
            )
            terms[me, self.column.arrival] += self.arrival_reward * (arrived and before > self.goal_distance)
            terms[me, self.column.progress] += self.progress_reward * (before - distance(own, goal))
            arrivals += arrived
        if episode.contacts:
            return FAILURE
        if arrivals < self.agents:
            return RUNNING
        return SUCCESS if notes[FORMED] else FAILURE
