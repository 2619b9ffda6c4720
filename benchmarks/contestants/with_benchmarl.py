"""BenchMARL's learners, on this project's batched simulator."""

import time
from collections.abc import Callable
from contextlib import suppress
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import torch
from benchmarl.algorithms import MaddpgConfig, MappoConfig
from benchmarl.experiment import Callback, Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from tensordict import TensorDict
from torchrl.envs import ExplorationType, set_exploration_type

from contestants import rules
from pe_core.sim.adapters.benchmarl import Task

REWARD_SCALE = 0.1
_QUIET = {"evaluation": False, "render": False, "loggers": [], "create_json": False, "max_n_frames": 10**9}


class Until(Callback):
    """Ends the experiment once `done(experiment)`, which it asks after each collection."""

    def __init__(self, done: Callable[[Experiment], bool]) -> None:
        super().__init__()
        self._done = done

    def on_batch_collected(self, _: TensorDict) -> None:
        if self._done(self.experiment):
            raise StopIteration

    def __getstate__(self) -> dict[str, Any]:
        """BenchMARL pickles its callbacks, to restore a run."""
        return {}


def train(
    algorithm: Any,
    settings: dict[str, Any],
    opponent: str | None,
    done: Any,
    seed: int = 0,
    critic: int = rules.WIDTH,
) -> None:
    config = ExperimentConfig.get_from_yaml()
    models = [MlpConfig([width] * 2, torch.nn.Linear, torch.nn.ReLU) for width in (rules.WIDTH, critic)]
    task = Task(rules.GAME, opponents={"evader": opponent} if opponent else {}, reward_scale=REWARD_SCALE)
    with TemporaryDirectory() as folder, suppress(StopIteration):
        vars(config).update(_QUIET, save_folder=folder, **settings)
        Experiment(task, algorithm, models[0], seed, config, models[1], [Until(done)]).run()


def frames_per_second(algorithm: Any, settings: dict[str, Any], opponent: str | None) -> float:
    marks: list[tuple[float, int]] = []

    def done(experiment: Experiment) -> bool:
        marks.append((time.perf_counter(), experiment.total_frames))
        return len(marks) > 2 and marks[-1][0] - marks[1][0] > rules.TIMED_S

    train(algorithm, settings, opponent, done)
    return (marks[-1][1] - marks[1][1]) / (marks[-1][0] - marks[1][0])


def off_policy(envs: int, frames: int, frames_per_update: int, batch: int) -> dict[str, Any]:
    return {
        "off_policy_n_envs_per_worker": envs,
        "off_policy_collected_frames_per_batch": frames,
        "off_policy_n_optimizer_steps": frames // frames_per_update,
        "off_policy_train_batch_size": batch,
    }


def on_policy(envs: int) -> dict[str, Any]:
    return {
        "on_policy_n_envs_per_worker": envs,
        "on_policy_collected_frames_per_batch": rules.MAPPO_ROLLOUT,
        "on_policy_n_minibatch_iters": rules.MAPPO_EPOCHS,
        "on_policy_minibatch_size": rules.MAPPO_BATCH,
    }


def maddpg() -> float:
    algorithm = MaddpgConfig.get_from_yaml()
    algorithm.share_param_critic = False
    settings = off_policy(1000, 2000, rules.FRAMES_PER_UPDATE, rules.MADDPG_BATCH)
    return frames_per_second(algorithm, settings | {"share_policy_params": False}, None)


def mappo() -> float:
    return frames_per_second(MappoConfig.get_from_yaml(), on_policy(rules.MAPPO_ENVS), "random")


def race_with(algorithm: Any, settings: dict[str, Any], seed: int, limit_s: float) -> dict[str, Any]:
    clocks: list[rules.Race] = []

    def done(experiment: Experiment) -> bool:
        def act(obs: Any) -> Any:
            seen = TensorDict({"observation": torch.tensor(obs)}, obs.shape[:2])
            with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
                return experiment.policy(TensorDict({"pursuer": seen}, len(obs)))["pursuer", "action"].numpy()

        clocks[:] = clocks or [rules.Race(limit_s)]
        return clocks[0].is_over(lambda: SimpleNamespace(act=act))

    train(algorithm, settings | {"gamma": 0.95}, rules.OPPONENT, done, seed, critic=128)
    return clocks[0].result()


def race_maddpg(seed: int, limit_s: float) -> dict[str, Any]:
    """Near this project's tuned settings."""
    noise = {"exploration_eps_init": 0.3, "exploration_eps_end": 0.3, "exploration_anneal_frames": 1}
    settings = off_policy(1024, 2048, 64, 256) | noise | {"lr": 1e-3, "polyak_tau": 0.02}
    return race_with(MaddpgConfig.get_from_yaml(), settings, seed, limit_s)


def race_mappo(seed: int, limit_s: float) -> dict[str, Any]:
    return race_with(MappoConfig.get_from_yaml(), on_policy(1024) | {"lr": 2e-3}, seed, limit_s)


if __name__ == "__main__":
    rules.serve({work.__name__: work for work in (maddpg, mappo, race_maddpg, race_mappo)})
