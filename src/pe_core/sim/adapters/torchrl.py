"""The batched simulator as a TorchRL environment, and a TorchRL policy as an ONNX file."""

import json
import warnings
from collections.abc import Callable, Mapping
from copy import deepcopy
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from tensordict import TensorDict
from torchrl.data import Bounded, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase, ExplorationType, set_exploration_type

from pe_core.errors import PeError
from pe_core.files import atomic_path
from pe_core.game import Game
from pe_core.policies.actor import Controller
from pe_core.policies.onnx import OnnxPolicy
from pe_core.policies.players import Script, load_player
from pe_core.policies.policy import METADATA_KEY, POLICY_FORMAT, contract
from pe_core.sim.env import make
from pe_core.state import Array

TOLERANCE = 1e-3
_SAMPLES = 256


class TorchRLEnv(EnvBase):
    """Each team that learns is a group, with `observation`, `action` and `reward` by (envs, agents)."""

    def __init__(
        self,
        game: str | Path | Game,
        num_envs: int = 1,
        seed: int = 0,
        *,
        opponents: Mapping[str, str] | None = None,
        reward_scale: float = 1.0,
        device: Any = "cpu",
        **fields: Any,
    ) -> None:
        """`opponents` maps teams to any POLICY. Other keywords override the game's fields."""
        super().__init__(batch_size=[num_envs], device=device)
        self._env, self._reward_scale = make(game, num_envs, seed, **fields), reward_scale
        self.game = game = self._env.game
        self._opponents: dict[str, Controller] = {}
        for team, spec in (opponents or {}).items():
            player = load_player(game, game.check_team(team), spec)
            if isinstance(player, Script):
                self._env.script(team, spec)
            else:
                self._opponents[team] = Controller(player, num_envs, range(len(game.teams[team])))
        self.group_map = {
            team: [game.robot_names[k] for k in members]
            for team, members in game.teams.items()
            if team not in (opponents or {})
        }
        if not self.group_map:
            raise PeError("Every team is an opponent, so there is none to learn.")
        self._set_seed(seed)

        space = game.action_space
        self.observation_spec = self._spec("observation", lambda t, at: Unbounded((*at, game.features[t])))
        self.reward_spec = self._spec("reward", lambda _, at: Unbounded((*at, 1)))
        self.action_spec = self._spec(
            "action",
            lambda _, at: (
                Categorical(space.choices, at) if space.choices else Bounded(-1, 1, (*at, space.size))
            ),
        )
        flags = {
            key: Categorical(2, (num_envs, 1), dtype=torch.bool)
            for key in ("done", "terminated", "truncated")
        }
        self.done_spec = Composite(flags, shape=[num_envs])

    def _spec(self, key: str, leaf: Callable[[str, tuple[int, int]], Any]) -> Composite:
        shapes = {team: (self._env.num_envs, len(names)) for team, names in self.group_map.items()}
        specs = {team: Composite({key: leaf(team, shape)}, shape=shape) for team, shape in shapes.items()}
        return Composite(specs, shape=self.batch_size)

    def _set_seed(self, seed: int | None) -> None:
        self._obs, self._starting = self._env.reset(seed), np.ones(self._env.num_envs, bool)

    def _reset(self, data: TensorDict | None, **_: Any) -> TensorDict:
        """The simulator has restarted finished episodes itself, so only those under way are cut short."""
        asked = None if data is None else data.get("_reset", None)
        cut = ~self._starting & (True if asked is None else asked.cpu().numpy().ravel())
        if cut.any():
            saved, obs = self._env.state_dict(), self._env.reset()
            self._env.load_state_dict(_where(cut, self._env.state_dict(), saved))
            self._obs, self._starting = _where(cut, obs, self._obs), self._starting | cut
        return self._pack(self._obs)

    def _step(self, data: TensorDict) -> TensorDict:
        actions = {team: data[team, "action"].numpy(force=True) for team in self.group_map}
        for team, opponent in self._opponents.items():
            opponent.reset(self._starting)
            actions[team] = opponent.act(self._obs[team])
        step = self._env.step(actions)
        self._obs, self._starting = step.obs, step.terminated | step.truncated
        result = self._pack(step.final_obs)
        for team in self.group_map:
            result[team, "reward"] = torch.from_numpy(self._reward_scale * step.reward[team][..., None])
        flags = {"done": self._starting, "terminated": step.terminated, "truncated": step.truncated}
        return result.update({key: torch.tensor(flag[:, None]) for key, flag in flags.items()})

    def _pack(self, obs: dict[str, Array]) -> TensorDict:
        groups = {
            t: TensorDict(observation=torch.tensor(obs[t]), batch_size=obs[t].shape[:2])
            for t in self.group_map
        }
        return TensorDict(groups, self.batch_size, self.device)


def _where(envs: Array, these: dict[str, Array], others: dict[str, Array]) -> dict[str, Array]:
    return {key: np.where(envs, these[key].T, others[key].T).T for key in these}


class _Deterministic(torch.nn.Module):
    """A policy over TensorDicts, as a function from one team's observations to its likeliest actions."""

    def __init__(self, policy: torch.nn.Module, team: str) -> None:
        super().__init__()
        # As no submodule, its weights are traced as constants. The exporter cannot list TensorDict's.
        self.policy, self.team = deepcopy(policy).cpu().requires_grad_(False).__call__, team

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        envs, agents = map(int, obs.shape[:2])
        data = TensorDict({self.team: TensorDict(observation=obs, batch_size=[envs, agents])}, [envs])
        with set_exploration_type(ExplorationType.DETERMINISTIC):
            action = self.policy(data)[self.team, "action"].float()
        return action if action.ndim == obs.ndim else action[..., None]


def export_onnx(policy: torch.nn.Module, game: Game, team: str, path: str | Path) -> None:
    """Write a feed-forward policy as a file that plays wherever ours do, if it acts alike."""
    module, file = _Deterministic(policy, team), BytesIO()
    shape = _SAMPLES, len(game.teams[team]), game.features[team]
    obs = torch.from_numpy(np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32))
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer's doubts, which the check below settles
        try:
            expected = module(obs).numpy()
        except (KeyError, AssertionError) as error:
            raise PeError(f"Only a policy that needs nothing but observations is exported: {error}") from None
        names = {"input_names": ["observation"], "output_names": ["action"]}
        axes = {name: {0: "envs"} for name in ("observation", "action")}
        torch.onnx.export(module, (obs[:2],), file, dynamo=False, dynamic_axes=axes, **names)  # type: ignore[arg-type]
    model = onnx.load_from_string(file.getvalue())
    about = {"format": POLICY_FORMAT, **contract(game, team), "game": game.to_dict()}
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(about)})
    with atomic_path(Path(path)) as scratch:
        scratch.write_bytes(model.SerializeToString())
        gap = np.quantile(abs(OnnxPolicy(scratch).act(obs.numpy()) - expected), 0.99)  # ties may tip
        if not gap <= TOLERANCE:
            raise PeError(f"The ONNX model's actions differ from the policy's by {gap:g}.")
