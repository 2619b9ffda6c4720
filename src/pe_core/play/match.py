"""The referee's logic for one episode at a time, over any world and with no ROS."""

from collections.abc import Callable, Sequence

import numpy as np

from pe_core.errors import unknown
from pe_core.game import Game
from pe_core.play import steps
from pe_core.state import RUNNING, UNSEEN, Array, Body, Episode, Pair

Advance = Callable[[list[Body], list[Pair]], None]
"""A world's physics: advance one tick under each robot's command, and write the bodies' new state."""


class Match:
    """Plays the same episodes as the batched simulator does for the same seed."""

    def __init__(self, game: Game, seed: int, advance: Advance | None = None) -> None:
        """Without `advance`, the game's built-in physics moves the bodies."""
        self.game = game.for_seed(seed)
        self.seed = seed
        self.bodies = game.bodies()
        self.drives = [game.drive() for _ in range(game.robots)]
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

    @property
    def measures(self) -> dict[str, float]:
        """The game's measures of this episode so far."""
        return dict(zip(self.game.measures, self.episode.notes, strict=False))

    def begin(self, index: int) -> None:
        """Put the bodies at the start of episode `index`."""
        steps.begin_episode(self.game, self.episode, self.bodies, self.drives, self.seed, index)

    def all_tracks(self) -> list[dict[str, Body]]:
        """What each robot senses now, by name. It draws noise, so call it once a tick."""
        game, found = self.game, []
        game.report(self.episode, self.bodies, self.drives)
        for robot in range(game.robots):
            tracks = {name: Body(age_s=UNSEEN) for name in game.track_names}
            game.sense(self.episode, self.bodies, self.drives, robot, list(tracks.values()))
            found.append({name: track for name, track in tracks.items() if track.age_s < UNSEEN})
        return found

    def messages(self) -> list[list[str]]:
        """After `all_tracks`: whose reported poses each robot tells its teammates, its own first."""
        told = (self.game.tells(self.episode, self.drives, robot) for robot in range(self.game.robots))
        return [[self.game.robot_names[robot] for robot in each] for each in told]

    def step(self, commands: Sequence[Sequence[float]]) -> Array:
        """Play one tick, with 2 or 3 numbers for each robot. Returns its reward terms, (robots, terms)."""
        self._move(commands)
        self.game.localise(self.bodies, self.drives)
        return self.judge()

    def judge(self) -> Array:
        """End a tick in which the bodies have moved. Returns its reward terms."""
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

    def _move(self, commands: Sequence[Sequence[float]]) -> None:
        for robot, (first, second, *third) in enumerate(commands):
            limited = self.game.limit(self.bodies[robot], first, second)
            steps.send(self.game, self.bodies, self.drives, robot, (*limited, sum(third)))
        if self._advance is None:
            self.game.move(self.bodies, self.drives)
        else:
            self._advance(self.bodies, [(drive.command_0, drive.command_1) for drive in self.drives])


def has_fixed_start(game: Game) -> bool:
    """Whether every episode starts from the same poses. Then they are no sample of a game's starts."""
    match, starts = Match(game, 0), set()
    for index in range(16):
        match.begin(index)
        starts.add(tuple((body.x, body.y, body.yaw) for body in match.bodies))
        if len(starts) > 1:
            return False
    return True


def check_robots(game: Game, names: Sequence[str]) -> None:
    for name in names:
        if name not in game.robot_names:
            raise unknown("robot", name, game.robot_names)
