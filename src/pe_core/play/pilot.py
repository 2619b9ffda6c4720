"""One robot's logic, from its own tracks to a safe command, with no ROS and no Numba."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pe_core.dice import gumbel, normal
from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.play import steps
from pe_core.policies.actor import Controller, checked_actions
from pe_core.policies.players import Player, Script
from pe_core.policies.policy import Policy
from pe_core.sensing.tracks import coast, copy_track, note_acceleration
from pe_core.state import UNSEEN, Array, Body, Mind, Pair

MAX_STRANGERS = 64
STRANGER_RADIUS = 0.25
"""A track that the game does not name is avoided as an obstacle of this size. Past the limit, the
one unseen for longest is forgotten."""


@dataclass(frozen=True)
class Decision:
    """What a player saw and chose: after exploration, before clipping and the safety filter."""

    tick: int
    observation: Array
    action: Array
    version: int


class Pilot:
    """Remembers tracks, asks its player for actions, and filters each command."""

    def __init__(self, game: Game, robot: int, player: Player, seed: int = 0) -> None:
        """`robot` is an index into `game.robot_names`."""
        self.game = game
        self.robot = robot
        self.seed = seed
        self.team = game.team_of(robot)
        self._mind = Mind()
        self._seat(player)
        self.begin(0)

    def begin(self, episode: int) -> None:
        """Forget all that the last episode left."""
        self.tick = 0
        if not isinstance(self.player, Script):
            self._controller.reset()
        self._view = dict(zip(self.game.body_names, self.game.bodies(), strict=True))
        steps.clear_mind(self._mind, list(self._view.values()), self.robot, self.seed, episode)

    def swap(self, policy: Policy) -> None:
        """Play `policy` from the next decision on. One that does not fit is refused."""
        policy.check_fits(self.game, self.team)
        self._seat(policy)

    def check_room(self, tracks: Mapping[str, Body]) -> None:
        """Refuse tracks with more strangers than it can remember."""
        if len(tracks.keys() - self.game.body_names) > MAX_STRANGERS:
            raise PeError(f"The tracks name more than {MAX_STRANGERS} bodies that the game does not have.")

    def step(self, tracks: Mapping[str, Body]) -> tuple[Pair, Decision | None]:
        """One tick: the command, and the decision if one was due."""
        view, mind = self._remember(tracks), self._mind
        script = self.player.number if isinstance(self.player, Script) else steps.EXTERNAL
        decision = self._decide(view) if self.tick % self.game.decision_ticks == 0 else None
        steps.think(self.game, script, view, self.robot, mind)
        if decision is not None and isinstance(self.player, Script):
            decision.action[:] = (mind.action_0, mind.action_1)[: self.game.action_space.size]
        self.tick += 1
        return (mind.command_0, mind.command_1), decision

    def _remember(self, tracks: Mapping[str, Body]) -> list[Body]:
        for name in sorted(tracks.keys() - self._view.keys()):
            self._view[name] = Body(radius=STRANGER_RADIUS)
        gone = [name for name in list(self._view)[len(self.game.body_names) :] if name not in tracks]
        while gone and len(self._view) > len(self.game.body_names) + MAX_STRANGERS:
            gone.sort(key=lambda name: self._view[name].age_s)
            del self._view[gone.pop()]
        view = list(self._view.values())
        for name, body in self._view.items():
            if name in tracks:
                if body.age_s < UNSEEN:
                    note_acceleration(body, tracks[name].vx, tracks[name].vy, self.game.tick_s)
                copy_track(tracks[name], body)
            elif self.game.coasts:
                coast(body, view[self.robot], self.game.reach, self.game.tick_s)
            else:
                body.age_s = UNSEEN
        return view

    def _decide(self, view: list[Body]) -> Decision:
        observation = np.zeros(self.game.features[self.team], np.float32)
        self.game.observe(view, self.robot, observation)
        space, player = self.game.action_space, self.player
        if isinstance(player, Script):
            return Decision(self.tick, observation, np.zeros(space.size), 0)
        draw, noise = gumbel if space.choices else normal, np.zeros(space.outputs, np.float32)
        if player.exploration > 0.0:
            noise[:] = [player.exploration * draw(self._mind.dice) for _ in noise]
        chosen = self._controller.act(observation[None, None], noise)
        action = checked_actions(chosen, (1, 1, space.size), self.team, space)[0, 0].astype(float)
        steps.hold(self.game, self._mind, float(action[0]), float(action[-1]))
        return Decision(self.tick, observation, action, player.version)

    def _seat(self, player: Player) -> None:
        self.player = player
        if not isinstance(player, Script):
            self._controller = Controller(player, 1, [self.robot - self.game.teams[self.team].start])
