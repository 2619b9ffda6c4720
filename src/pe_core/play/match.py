"""The referee's logic for one episode at a time, over any world and with no ROS."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from operator import attrgetter

import numpy as np

from pe_core.game import Game
from pe_core.play import steps
from pe_core.sensing.tracks import sense
from pe_core.state import RUNNING, Array, Body, Drive, Episode, Pair

Advance = Callable[[list[Body], list[Pair]], None]
"""A world's physics: advance one tick under each robot's command, and write the bodies' new state."""

_values = attrgetter(*(field.name for field in fields(Body)))  # `copy` takes five times as long


class Match:
    """Plays the same episodes as the batched simulator does for the same seed."""

    def __init__(self, game: Game, seed: int, advance: Advance | None = None) -> None:
        """Without `advance`, the game's built-in physics moves the bodies."""
        self.game = game
        self.seed = seed
        self.bodies = game.bodies()
        self.drives = [Drive() for _ in range(game.robots)]
        self.episode = Episode()
        self._advance = advance

    @property
    def running(self) -> bool:
        """Whether the episode has no outcome yet."""
        return self.episode.outcome == RUNNING

    @property
    def seconds(self) -> float:
        """The time played in this episode."""
        return round(self.episode.tick * self.game.tick_s, 9)

    def begin(self, index: int) -> None:
        """Put the bodies at the start of episode `index`."""
        steps.begin_episode(self.game, self.episode, self.bodies, self.drives, self.seed, index)

    def tracks(self, robot: int) -> dict[str, Body]:
        """What a robot senses now, by name. It draws noise, so call it once a tick for each robot."""
        viewer, drive = self.bodies[robot], self.drives[robot]
        return {
            name: track
            for name, body in zip(self.game.body_names, self.bodies, strict=True)
            if sense(body, viewer, drive, self.game.reach, track := Body(*_values(body)))
        }

    def step(self, commands: Sequence[Pair]) -> Array:
        """Play one tick. Returns its reward terms, (robots, terms)."""
        self._move(commands)
        terms = np.zeros((self.game.robots, self.game.term_count))
        steps.end_tick(self.game, self.episode, self.bodies, self.drives, terms)
        return terms

    def brake(self) -> int:
        """After the outcome, send zeros until all are at rest, counting contacts. Returns the ticks taken."""
        ticks = 0
        while not steps.at_rest(self.game, self.bodies, self.drives, ticks):
            self._move([(0.0, 0.0)] * self.game.robots)
            steps.count_contacts(self.game, self.episode, self.bodies, self.drives)
            ticks += 1
        return ticks

    def _move(self, commands: Sequence[Pair]) -> None:
        for robot, command in enumerate(commands):
            steps.send(
                self.game, self.bodies, self.drives, robot, *self.game.limit(self.bodies[robot], *command)
            )
        if self._advance is None:
            self.game.move(self.bodies, self.drives)
        else:
            self._advance(self.bodies, [(drive.command_0, drive.command_1) for drive in self.drives])
