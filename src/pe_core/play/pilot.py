"""One robot's logic, from its own tracks to a safe command, with no ROS and no Numba."""

import cmath
from collections.abc import Mapping
from typing import Any

import numpy as np

from pe_core.dice import gumbel, normal
from pe_core.game import Game
from pe_core.games.drive.rules import STEER_S
from pe_core.geometry import wrap
from pe_core.planar import Planar
from pe_core.play import steps
from pe_core.play.tracker import Tracker
from pe_core.policies.actor import Controller, checked_actions
from pe_core.policies.players import Player, Script
from pe_core.policies.policy import Policy
from pe_core.robots import unicycle
from pe_core.state import Body, Command
from pe_core.transitions import Decision

TRAVEL_SPEED, TRAVEL_TURN = 0.12, 1.2
"""Between episodes, when people may be about (m/s, rad/s)."""
AT_GOAL = 0.04
_DRIVES_WITHIN = 0.7


class Pilot:
    """Remembers tracks, asks its player for actions, and filters each command."""

    player: Player
    _controller: Controller

    def __init__(self, game: Game, robot: int, player: Player, seed: int = 0) -> None:
        """`robot` is an index into `game.robot_names`."""
        self.game, self.robot, self.seed, self.team = game.for_seed(seed), robot, seed, game.team_of(robot)
        self._seat(player)
        self.begin(0)

    def begin(self, episode: int) -> None:
        """Forget all that the last episode left."""
        self.tick = 0
        self.tracker = Tracker(self.game, self.robot, self.seed, episode)
        self._mind = self.tracker.mind
        if not isinstance(self.player, Script):
            self._controller.reset()

    def swap(self, policy: Policy) -> None:
        """Play `policy` from the next decision on. One that does not fit is refused."""
        policy, before = policy.fitted(self.game, self.team), self.player
        if isinstance(before, Policy) and before.network.state_size == policy.network.state_size:
            self.player = self._controller.actor = policy  # it keeps its memory of the episode
        else:
            self._seat(policy)

    def step(self, tracks: Mapping[str, Body]) -> tuple[Command, Decision | None]:
        """One tick: the command, and the decision if one was due."""
        self.tracker.update(tracks)
        mind, script = self._mind, self.player.number if isinstance(self.player, Script) else steps.EXTERNAL
        decision = self._decide() if self.tick % self.game.decision_ticks == 0 else None
        steps.think(self.game, script, self.tracker.view, self.robot, mind)
        if decision is not None and script != steps.EXTERNAL:
            decision.action[:] = mind.action[: len(decision.action)]
        self.tick += 1
        return (mind.command_0, mind.command_1, mind.command_2), decision

    def travel(self, tracks: Mapping[str, Body], goal: Planar) -> Command:
        """One tick between episodes: slowly to the goal, and there to its heading, behind the same filter."""
        game: Any = self.game
        self.tracker.update(tracks)
        view, mind = self.tracker.view, self._mind
        way, yaw = goal.at - complex(view[self.robot].x, view[self.robot].y), view[self.robot].yaw
        there, top = abs(way) < AT_GOAL, min(TRAVEL_SPEED, view[self.robot].top_speed)
        error = wrap((goal.yaw if there else cmath.phase(way)) - yaw)
        speed, turn = unicycle.steer(error, STEER_S, top, min(TRAVEL_TURN, game.top_turn), game.half_track)
        wish = 0.0 if there or abs(error) > _DRIVES_WITHIN else speed, turn
        mind.command_0, mind.command_1 = game.filtered(view, self.robot, mind, wish)
        return mind.command_0, mind.command_1, 0.0

    def _decide(self) -> Decision:
        observation, space, player = self.tracker.observe(), self.game.action_space, self.player
        if isinstance(player, Script):
            return Decision(self.tick, observation, np.zeros(space.size), 0)
        draw, noise = gumbel if space.choices else normal, np.zeros(space.outputs, np.float32)
        if player.exploration > 0.0:
            noise[:] = [player.exploration * draw(self._mind.dice) for _ in noise]
        chosen = self._controller.act(observation[None, None], noise)
        action = checked_actions(chosen, (1, 1, space.size), self.team, space)[0, 0].astype(float)
        steps.hold(self.game, self._mind, action.tolist())
        return Decision(self.tick, observation, action, player.version)

    def _seat(self, player: Player) -> None:
        self.player = player
        if not isinstance(player, Script):
            self._controller = Controller(player, 1, [self.robot - self.game.teams[self.team].start])
