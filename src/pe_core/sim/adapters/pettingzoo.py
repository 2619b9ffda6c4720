"""Every game under PettingZoo's parallel API."""

import secrets
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.utils import EzPickle
from pettingzoo import ParallelEnv

from pe_core.dice import MAX_SEED
from pe_core.errors import PeError, unknown
from pe_core.game import Game
from pe_core.sim.env import ENDLESS, Step, make
from pe_core.state import Array

RENDER_MODES = ("human", "rgb_array")


class ParallelGame(ParallelEnv, EzPickle):
    """One episode at a time. Agents are the robots of the teams that no script plays."""

    def __init__(
        self,
        game: str | Path | Game,
        *,
        scripts: dict[str, str] | None = None,
        seed: int | None = None,
        render_mode: str | None = None,
        **fields: Any,
    ) -> None:
        """The arguments are those of `make`. With no seed, here or at a reset, its episodes are its own."""
        EzPickle.__init__(self, game, scripts=scripts, seed=seed, render_mode=render_mode, **fields)
        if render_mode not in (None, *RENDER_MODES):
            raise unknown("render mode", str(render_mode), RENDER_MODES)
        seed = secrets.randbelow(MAX_SEED) if seed is None else seed
        self._env = make(game, 1, seed, scripts=scripts, **fields)
        self.game = game = self._env.game
        self.metadata = {
            "name": game.name,
            "render_modes": list(RENDER_MODES),
            "render_fps": 1 / (game.tick_s * game.decision_ticks),
        }
        self.render_mode = render_mode
        teams = [team for team in game.teams if team not in (scripts or {})]
        self._teams = {team: [game.robot_names[k] for k in game.teams[team]] for team in teams}
        self._path: list[Array] = []
        self._viewer: Any = None
        self.possible_agents = [name for names in self._teams.values() for name in names]
        self.agents: list[str] = []
        space = game.action_space
        self.action_spaces = {
            name: Discrete(space.choices) if space.choices else Box(-1.0, 1.0, (space.size,))
            for name in self.possible_agents
        }
        self.observation_spaces = {
            name: Box(-np.inf, np.inf, (game.features[team],)) for team in teams for name in self._teams[team]
        }
        self.state_space = Box(-np.inf, np.inf, self.state().shape)

    def observation_space(self, agent: str) -> Box:
        """See `game.layout` for the features."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Box | Discrete:
        """See `game.action_meaning`."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:  # noqa: ARG002
        """Start the first episode of `seed`, or without one the next episode."""
        self._env.episode_limit = ENDLESS
        start = self._env.reset(seed)
        self._env.episode_limit = 0  # so that an episode's end stays there to be seen
        self.agents, self._path = list(self.possible_agents), []
        if self.render_mode:
            self._seeded = self.game.for_seed(self._env.seed)
            self._floor = self._seeded.floor(int(self._env.state.episodes["index"][0]))
        self._note_poses()
        return self._by_agent(start), {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """One decision of every agent."""
        if not self.agents or actions.keys() != set(self.agents):
            raise PeError(f"Call reset, then step with one action for each of {self.possible_agents}.")
        chosen: Any = {team: [[actions[n] for n in names]] for team, names in self._teams.items()}
        step = self._env.step(chosen)
        agents = self.agents
        if step.terminated[0] or step.truncated[0]:
            self.agents = []
        self._note_poses()
        return (
            self._by_agent(step.final_obs),
            {agent: float(reward) for agent, reward in self._by_agent(step.reward).items()},
            dict.fromkeys(agents, bool(step.terminated[0])),
            dict.fromkeys(agents, bool(step.truncated[0])),
            {agent: self._info(step, terms) for agent, terms in self._by_agent(step.terms).items()},
        )

    def state(self) -> Array:
        """The truth: each body's x, y, cos and sin of yaw, vx, vy and turn; then the share of time used."""
        bodies, used = self._env.state.bodies[0], self._env.state.episodes["tick"] / self.game.max_ticks
        parts = [bodies["x"], bodies["y"], np.cos(bodies["yaw"]), np.sin(bodies["yaw"])]
        parts += [bodies["vx"], bodies["vy"], bodies["turn"]]
        return np.append(np.stack(parts, axis=1), used).astype(np.float32)

    def render(self) -> Array | None:
        """The episode so far from above: in a window, or as (height, width, 3) bytes."""
        if not (self.render_mode and self._path):
            raise PeError(f"To render, give a render_mode ({' or '.join(RENDER_MODES)}), and call reset.")
        from pe_core.sim.adapters.rendering import Played, Viewer

        self._viewer = self._viewer or Viewer(self.game, window=self.render_mode == "human")
        state, game = self._env.state, self._seeded
        episode, mind = state.episodes[0], game.mind()
        mind.episode = int(episode["index"])
        belief, title = game.belief(0, mind, state.memories[0, 0]), f"{episode['tick'] * game.tick_s:.1f} s"
        return self._viewer.show(Played(np.array(self._path), title, self._floor, [belief]))

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._viewer:
            self._viewer = self._viewer.close()

    def _note_poses(self) -> None:
        if self.render_mode:
            self._path.append(np.stack([self._env.state.bodies[0][key] for key in ("x", "y", "yaw")], 1))
        if self.render_mode == "human":
            self.render()

    def _info(self, step: Step, terms: Array) -> dict[str, Any]:
        return {
            **{key: getattr(step, key)[0].item() for key in ("success", "rival_success", "contacts")},
            "ticks": int(step.ticks[0]),
            "terms": dict(zip(map(str, self.game.reward_terms), terms.tolist(), strict=True)),
            **dict(zip(self.game.measures, step.measures[0].tolist(), strict=True)),
        }

    def _by_agent(self, by_team: dict[str, Array]) -> dict[str, Any]:
        return {
            name: by_team[team][0, k] for team, names in self._teams.items() for k, name in enumerate(names)
        }


parallel_env = ParallelGame
"""The name by which PettingZoo's users look for it."""
