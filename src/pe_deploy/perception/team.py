"""What a robot tells its teammates, and the tracks that it makes of what it sees and is told."""

import random

from pe_core.games.seek import Seek
from pe_core.play.wire import NS_PER_S, Tracks
from pe_core.state import Body
from pe_deploy.perception.perception import Perception

FRESH_NS = NS_PER_S // 4
"""On the clock, a teammate's last message counts for this long."""
LOST_SLACK = 1.0
"""The slack that a lost robot tells, with which the filter lets it go nowhere (m)."""
_KEPT = 20


class Team:
    """A message holds its sender's pose, and then its sightings.

    In lock-step each message counts for one tick, and has the game's delay and loss.
    """

    def __init__(self, game: Seek, robot: int, *, lock_step_seed: str | None = None) -> None:
        self._game, self._name, self._sees_all = game, game.robot_names[robot], robot >= game.pursuers
        self.mates = (
            [] if self._sees_all else [n for n in game.robot_names[: game.pursuers] if n != self._name]
        )
        self._heard: dict[str, dict[int, Tracks]] = {name: {} for name in self.mates}
        self._delay_ns, self._fresh_ns, self._loss = 0, FRESH_NS, 0.0
        self._dice = random.Random(lock_step_seed)
        if lock_step_seed:
            ticks = max(round(game.message_delay_s / game.tick_s), 1)
            self._delay_ns, self._fresh_ns = ticks * round(game.tick_s * NS_PER_S), 0
            self._loss = game.message_loss

    def hear(self, stamp_ns: int, message: Tracks) -> None:
        if (heard := self._heard.get(next(iter(message), ""))) is not None:
            heard[stamp_ns] = message
            if len(heard) > _KEPT:
                del heard[next(iter(heard))]

    def has_heard(self, stamp_ns: int) -> bool:
        """Whether every teammate's message of that stamp has come."""
        return all(stamp_ns in heard for heard in self._heard.values())

    def message(self, eyes: Perception, now_s: float) -> dict[str, Body]:
        """A robot that has never found itself can only repeat where it was said to be."""
        own = eyes.own(now_s) if eyes.locator and eyes.locator.origin else None
        own = own or Body(*(getattr(eyes.reported.get(self._name, Body()), key) for key in ("x", "y", "yaw")))
        if eyes.locator and eyes.locator.problem:
            own.slack = LOST_SLACK
        return {self._name: own, **eyes.sightings(now_s)}

    def tracks(self, stamp_ns: int, message: Tracks, reported: Tracks) -> dict[str, Body]:
        """`message` is its own. An evader knows every reported pose; a pursuer, those of caught evaders."""
        tracks: dict[str, Body] = {}
        for heard in self._heard.values():
            fresh = [at_ns for at_ns in heard if abs(at_ns + self._delay_ns - stamp_ns) <= self._fresh_ns]
            if self._dice.random() >= self._loss and fresh:
                tracks |= {
                    name: body for name, body in heard[max(fresh)].items() if name in self._game.robot_names
                }
        known = {name: body for name, body in reported.items() if self._sees_all or body.caught}
        own = message[self._name]
        own.caught = known[self._name].caught if self._name in known else 0.0
        return {**tracks, **message, **known, self._name: own}
