"""Tag on differential-drive robots, at the size and limits of a TurtleBot3 Burger."""

import math
from typing import ClassVar

from pe_core.games.drive.rules import STEER_S
from pe_core.games.drive.settings import CONTACT_GAP
from pe_core.games.pursuit.observations import PursuitObservations
from pe_core.games.wander import HEADINGS
from pe_core.geometry import FAR, clip, distance, length, wall_gap, wrap
from pe_core.robots import unicycle
from pe_core.state import RUNNING, SUCCESS, UNSEEN, Array, Bodies, Drives, Episode, Mind, Pair

LOOKAHEAD_STEPS = 8
LOOKAHEAD_STEP_S = 1.5
LOOKAHEAD_CLEARANCE = 0.03
LOOKAHEAD_THREAT_SPEED = 0.08


class Pursuit(PursuitObservations):
    """Three differential-drive robots chase a faster one among obstacles."""

    rules: ClassVar[str] = "pursuit"

    def action_meaning(self, team: str) -> list[str]:
        """Forward speed and turn rate."""
        top = self.pursuer_speed if team == "pursuer" else self.evader_speed
        return [f"forward speed from 0 to {top:g} m/s", f"turn rate up to {self.top_turn:g} rad/s"]

    def start(self, episode: Episode, bodies: Bodies, drives: Drives) -> None:
        """Uniform places and headings, or the marks, and each robot's flaws."""
        self.place(bodies, episode.dice)
        self.set_out(episode, bodies, drives)

    def script(self, player: int, view: Bodies, me: int, mind: Mind) -> Pair:
        """Steer to the script's aim."""
        own = view[me]
        x, y = self.aim(player, view, me, mind)
        error = wrap(math.atan2(y, x) - own.yaw)
        speed, turn = unicycle.steer(error, STEER_S, own.top_speed, self.top_turn, self.half_track)
        return 2.0 * speed / own.top_speed - 1.0, turn / self.top_turn

    def outlook(self, view: Bodies, me: int, heading: int) -> float:
        """Steer to the heading and drive on, against pursuers who spread out from where they are."""
        own = view[me]
        x, y, goal = own.x, own.y, math.tau * heading / len(HEADINGS)
        error = wrap(goal - own.yaw)
        keep = self.extent(own) + LOOKAHEAD_CLEARANCE
        limit_x, limit_y = 0.5 * self.width - keep, 0.5 * self.height - keep
        least, total = FAR, 0.0
        for step in range(1, LOOKAHEAD_STEPS + 1):
            speed, (cos, sin) = own.top_speed, HEADINGS[heading]
            if abs(error) > 1e-9:
                speed, turn = unicycle.steer(error, LOOKAHEAD_STEP_S, speed, self.top_turn, self.half_track)
                error -= turn * LOOKAHEAD_STEP_S
                cos, sin = math.cos(goal - error), math.sin(goal - error)
            x, y = x + speed * LOOKAHEAD_STEP_S * cos, y + speed * LOOKAHEAD_STEP_S * sin
            for index in range(self.robots, len(view)):
                other = view[index]
                dx, dy, clear = x - other.x, y - other.y, other.radius + keep
                if 0.0 < dx * dx + dy * dy < clear * clear and other.age_s < UNSEEN:
                    scale = clear / length(dx, dy)
                    x, y = other.x + dx * scale, other.y + dy * scale
            x, y = clip(x, limit_x), clip(y, limit_y)
            nearest = FAR
            for index in range(self.pursuers):
                other = view[index]
                dx, dy = other.x - x, other.y - y
                if dx * dx + dy * dy < nearest and other.age_s < UNSEEN:
                    nearest = dx * dx + dy * dy
            margin = math.sqrt(nearest) - LOOKAHEAD_THREAT_SPEED * LOOKAHEAD_STEP_S * step
            least, total = min(least, margin), total + margin
        edge = 2.0 * max(abs(x) / self.width, abs(y) / self.height)
        return least + 0.1 * total / LOOKAHEAD_STEPS - 0.3 * edge

    def command(self, view: Bodies, me: int, mind: Mind) -> Pair:
        """Scale the action to the wheels, and filter it."""
        top = view[me].top_speed
        speed, turn = 0.5 * (mind.action[0] + 1.0) * top, mind.action[1] * self.top_turn
        speed, turn = unicycle.within_wheels(speed, turn, top, self.half_track)
        return self.filtered(view, me, mind, (speed, turn)) if self.safety_filter else (speed, turn)

    def move(self, bodies: Bodies, drives: Drives) -> None:
        """Roll, then undo any overlap."""
        for me in range(self.robots):
            speed, turn = drives[me].command_0, drives[me].command_1
            unicycle.roll(bodies[me], speed, turn, self.accel, self.turn_accel, self.tick_s)
        self.collide(bodies, drives, True)

    def touches(self, bodies: Bodies, drives: Drives, me: int) -> bool:  # noqa: ARG002
        """Judged on the true poses alone, so alike in every world."""
        own = bodies[me]
        gap = wall_gap(own, self.width, self.height)
        for index in range(len(bodies)):
            if index != me:
                gap = min(gap, distance(own, bodies[index]) - own.radius - bodies[index].radius)
        return gap < CONTACT_GAP

    def judge(self, episode: Episode, bodies: Bodies, drives: Drives, terms: Array) -> int:
        """A capture is a near approach. The capture distance of the pair nearest to one is noted."""
        least, target = FAR, 0
        for evader in range(self.pursuers, self.robots):
            for me in range(self.pursuers):
                reach = self.capture_reach(bodies[me], bodies[evader])
                short = distance(bodies[me], bodies[evader]) - reach
                if least >= 0.0 and short < least:
                    least, target, episode.notes[0] = short, evader, reach
        if least < 0.0:
            self.pay_capture(bodies, target, terms)
            return SUCCESS
        self.pay_tick(bodies, drives, terms)
        return RUNNING
