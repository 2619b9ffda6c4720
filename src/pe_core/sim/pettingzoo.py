"""Every game under PettingZoo's parallel API."""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.sim.env import Env, make
from pe_core.state import Array


class ParallelGame(ParallelEnv):
    """One episode at a time. Agents are the robots of the teams that no script plays."""

    def __init__(self, env: Env, teams: list[str]) -> None:
        """`env` holds one environment."""
        game = env.game
        self.metadata = {"name": game.name, "render_modes": []}
        self.render_mode = None
        self._env = env
        self._teams = {team: [game.robot_names[k] for k in game.teams[team]] for team in teams}
        self._next_start: dict[str, Array] | None = None
        self.possible_agents = [name for names in self._teams.values() for name in names]
        self.agents: list[str] = []
        self.action_spaces = {
            name: Discrete(game.action_space.choices)
            if game.action_space.choices
            else Box(-1.0, 1.0, (game.action_space.size,))
            for name in self.possible_agents
        }
        self.observation_spaces = {
            name: Box(-np.inf, np.inf, (game.features[team],)) for team in teams for name in self._teams[team]
        }

    def observation_space(self, agent: str) -> Box:
        """See `game.layout` for the features."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Box | Discrete:
        """See `game.action_meaning`."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:  # noqa: ARG002
        """Start the first episode of `seed`, or without one the next episode."""
        start = self._env.reset(seed) if seed is not None else self._next_start or self._env.reset()
        self._next_start = None
        self.agents = list(self.possible_agents)
        return self._by_agent(start), {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """One decision of every agent. Each info says whether the first team has succeeded."""
        if not self.agents or actions.keys() != set(self.agents):
            raise PeError(f"Call reset, then step with one action for each of {self.possible_agents}.")
        step = self._env.step(
            {team: np.array([[actions[n] for n in names]]) for team, names in self._teams.items()}
        )
        agents = self.agents
        if step.terminated[0] or step.truncated[0]:
            self.agents, self._next_start = [], step.obs
        return (
            self._by_agent(step.final_obs),
            {agent: float(reward) for agent, reward in self._by_agent(step.reward).items()},
            dict.fromkeys(agents, bool(step.terminated[0])),
            dict.fromkeys(agents, bool(step.truncated[0])),
            {agent: {"success": bool(step.success[0])} for agent in agents},
        )

    def _by_agent(self, by_team: dict[str, Array]) -> dict[str, Any]:
        return {
            name: by_team[team][0, k] for team, names in self._teams.items() for k, name in enumerate(names)
        }


def parallel_env(
    game: str | Path | Game, *, scripts: dict[str, str] | None = None, **fields: Any
) -> ParallelGame:
    """A PettingZoo environment. The arguments are those of `make`."""
    env = make(game, 1, scripts=scripts, **fields)
    return ParallelGame(env, [team for team in env.game.teams if team not in (scripts or {})])
