"""Any game as a BenchMARL task, and an experiment's policy as an ONNX file."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarl.environments import TaskClass
from benchmarl.experiment import Experiment
from torchrl.data import Composite

from pe_core.errors import unknown
from pe_core.game import Game
from pe_core.games.registry import load_game
from pe_core.sim.adapters import torchrl
from pe_core.sim.adapters.torchrl import TorchRLEnv


class Task(TaskClass):
    """The arguments are those of `TorchRLEnv`."""

    def __init__(
        self,
        game: str | Path | Game,
        *,
        opponents: dict[str, str] | None = None,
        reward_scale: float = 1.0,
        **fields: Any,
    ) -> None:
        self.game = load_game(game).replace(**fields)
        super().__init__(self.game.name, {"opponents": opponents, "reward_scale": reward_scale})

    def get_env_fun(self, num_envs: int, seed: int | None, device: Any, **_: Any) -> Callable[[], TorchRLEnv]:
        return partial(TorchRLEnv, self.game, num_envs, seed or 0, device=device, **self.config)

    def supports_continuous_actions(self) -> bool:
        return not self.game.action_space.choices

    def supports_discrete_actions(self) -> bool:
        return bool(self.game.action_space.choices)

    def max_steps(self, _: TorchRLEnv) -> int:
        return math.ceil(self.game.max_ticks / self.game.decision_ticks)

    def group_map(self, env: TorchRLEnv) -> dict[str, list[str]]:
        return env.group_map

    def observation_spec(self, env: TorchRLEnv) -> Composite:
        return env.full_observation_spec_unbatched.clone()

    def action_spec(self, env: TorchRLEnv) -> Composite:
        return env.full_action_spec_unbatched

    def _nothing(self, _: TorchRLEnv) -> None:
        """There is no global state, action mask, info or video."""

    state_spec = action_mask_spec = info_spec = has_render = _nothing

    @staticmethod
    def env_name() -> str:
        return "pe"


def export_onnx(experiment: Experiment, path: str | Path, team: str | None = None) -> None:
    """Write the policy of `team`, or of the first team that learned."""
    team = team or next(iter(experiment.group_map))
    if team not in experiment.group_map:
        raise unknown("team that learned", team, experiment.group_map)
    policy = experiment.algorithm.get_policy_for_loss(team)
    torchrl.export_onnx(policy, experiment.task.game, team, path)
