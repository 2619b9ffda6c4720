"""Differential-drive robots find and catch an evader in a floor plan."""

from functools import cached_property
from typing import Any, ClassVar

from pe_core.dice import uniform
from pe_core.errors import PeError
from pe_core.games.drive.settings import CONTACT_GAP
from pe_core.games.seek.scripts import TABLE, WEIGHTS, best_move
from pe_core.games.seek.state import MOVES
from pe_core.games.seek.steering import SeekSteering
from pe_core.geometry import FAR, distance, push_apart, unit
from pe_core.maps.chart import Chart, nearest_solid, path_length, place_of, position
from pe_core.robots import unicycle
from pe_core.spaces import Discrete, Space
from pe_core.state import RUNNING, SUCCESS, Array, Bodies, Body, Dice, Drives, Episode, Pair

SEPARATION = 1
"""The note that holds the last tick's `separation`."""
LAYOUT_DRAWS, DRAWS_PER_ROBOT = 100, 50
VARIED_MESSAGE_LOSS = 3.0
"""Under `vary`, a robot loses this many times as many more messages as it misses more detections."""


class Seek(SeekSteering):
    """Three differential-drive robots find a faster one in a floor plan, and catch it."""

    rules: ClassVar[str] = "seek"
    action_space: ClassVar[Space] = Discrete(MOVES)
    scripts: ClassVar[dict[str, tuple[str, ...]]] = {team: tuple(own) for team, own in WEIGHTS.items()}
    reward_terms: ClassVar[tuple[str, ...]] = ("capture", "approach")

    def action_meaning(self, team: str) -> list[str]:  # noqa: ARG002
        return ["a move at this many times 45 degrees from x; 8 to stay; 9 to charge"]

    def misplaced(self) -> str:
        """A map must leave room to start."""
        if self.stored_map:
            self.start(Episode(), self.bodies(), [self.drive() for _ in range(self.robots)])
        return ""

    @cached_property
    def script_weights(self) -> list[list[float]]:
        return TABLE

    @cached_property
    def pursuer_scripts(self) -> int:
        return len(WEIGHTS["pursuer"])

    def script(self, player: int, view: Bodies, me: int, mind: Any) -> Pair:  # noqa: ARG002
        return float(
            best_move(self.script_weights[player + self.pursuer_scripts * (me >= self.pursuers)], mind)
        ), 0.0

    def start(self, episode: Episode, bodies: Bodies, drives: Any) -> None:
        """Anywhere in the playing area, with each evader `start_distance` by path from each pursuer."""
        chart, draws = self.charts(episode.index), 0
        while not self.on_marks and not self.scatter(chart, bodies, episode.dice):
            draws += 1
            if draws == LAYOUT_DRAWS:
                raise PeError("The map has no room to play: widen `region`, or lower start_distance.")
        self.set_out(episode, bodies, drives)
        for me in range(self.robots):
            drive, bodies[me].caught = drives[me], 0.0
            drive.by_lidar = True
            drive.message_ticks = round((self.message_delay_s + drive.delay_s - self.delay_s) / self.tick_s)
            drive.message_loss = self.message_loss + VARIED_MESSAGE_LOSS * (
                drive.track_loss - self.track_loss
            )
        episode.notes[SEPARATION] = self.separation(chart, bodies)

    def separation(self, chart: Chart, bodies: Bodies) -> float:
        """The mean path from a pursuer to the nearest evader that is still free."""
        total = 0.0
        for me in range(self.pursuers):
            place, least = place_of(chart, bodies[me].x, bodies[me].y), FAR
            for evader in range(self.pursuers, self.robots):
                if not bodies[evader].caught:
                    least = min(
                        least, path_length(chart, place_of(chart, bodies[evader].x, bodies[evader].y), place)
                    )
            total += least if least < FAR else 0.0
        return total / self.pursuers

    def scatter(self, chart: Chart, bodies: Bodies, dice: Dice) -> bool:
        for me in range(self.robots - 1, -1, -1):
            free, draws = False, 0
            while not free:
                draws += 1
                if draws > DRAWS_PER_ROBOT:
                    return False
                place, free = int(uniform(dice, 0.0, 1.0) * len(chart.places)), True
                bodies[me].x, bodies[me].y = position(chart, place)
                for other in range(me + 1, self.robots):
                    by_path = path_length(chart, place, place_of(chart, bodies[other].x, bodies[other].y))
                    free = free and distance(bodies[me], bodies[other]) > 2.0 * self.room
                    free = free and (by_path >= self.start_distance or not me < self.pursuers <= other)
        return True

    def move(self, bodies: Bodies, drives: Drives) -> None:
        """Roll, then undo any overlap with a robot or the map."""
        chart = self.charts(drives[0].episode)
        for me in range(self.robots):
            body, drive = bodies[me], drives[me]
            unicycle.roll(body, drive.command_0, drive.command_1, self.accel, self.turn_accel, self.tick_s)
            for other in range(me):
                push_apart(body, bodies[other], 0.5)
            apart, x, y = nearest_solid(chart, body.x, body.y, body.radius)
            if apart < body.radius:
                x, y = (
                    unit(body.x - x, body.y - y) if apart > 0.0 else unit(drive.from_x - x, drive.from_y - y)
                )
                body.x, body.y = body.x + (body.radius - apart) * x, body.y + (body.radius - apart) * y

    def limit(self, body: Body, first: float, second: float) -> Pair:
        """An evader that is caught stays where it is, whatever its node sends."""
        return (0.0, 0.0) if body.caught else super().limit(body, first, second)

    def touches(self, bodies: Bodies, drives: Drives, me: int) -> bool:
        """Judged on the true poses alone, so alike in every world."""
        own = bodies[me]
        apart = nearest_solid(self.charts(drives[me].episode), own.x, own.y, own.radius + CONTACT_GAP)[0]
        for other in range(self.robots):
            if other != me:
                apart = min(apart, distance(own, bodies[other]) - bodies[other].radius)
        return apart - own.radius < CONTACT_GAP

    def judge(self, episode: Episode, bodies: Bodies, drives: Drives, terms: Array) -> int:  # noqa: ARG002
        """A capture is a near approach in line of sight."""
        chart, left, least = self.charts(episode.index), 0, FAR
        gain = self.approach_reward * (episode.notes[SEPARATION] - self.separation(chart, bodies))
        for me in range(self.robots):
            terms[me, self.column.approach] += gain if me < self.pursuers else -gain
        for evader in range(self.pursuers, self.robots):
            for me in range(self.pursuers):
                reach = self.capture_reach(bodies[me], bodies[evader])
                if not bodies[evader].caught and distance(bodies[me], bodies[evader]) - reach < least:
                    least, episode.notes[0] = distance(bodies[me], bodies[evader]) - reach, reach
                if not bodies[evader].caught and self.sees(chart, bodies[me], bodies[evader], reach):
                    bodies[evader].caught = 1.0
                    terms[evader, self.column.capture] -= self.capture_reward
                    for pursuer in range(self.pursuers):
                        terms[pursuer, self.column.capture] += self.capture_reward
            left += not bodies[evader].caught
        episode.notes[SEPARATION] = self.separation(chart, bodies)
        return RUNNING if left else SUCCESS
