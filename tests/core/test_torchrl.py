import numpy as np
import pytest
import torch
from benchmarl.algorithms import MaddpgConfig, MappoConfig, QmixConfig
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import GruConfig, MlpConfig
from tensordict import TensorDict
from torchrl.envs.utils import check_env_specs

from pe_core import PeError, evaluate, load_game, load_player, make
from pe_core.games.registry import PRESETS
from pe_core.sim.adapters.benchmarl import Task, export_onnx
from pe_core.sim.adapters.torchrl import TorchRLEnv

MLP = MlpConfig([32, 32], torch.nn.Linear, torch.nn.ReLU)


@pytest.fixture
def experiment(tmp_path):
    def experiment(task, algorithm, model=MLP, **settings):
        config = ExperimentConfig.get_from_yaml()
        vars(config).update(save_folder=tmp_path, loggers=[], create_json=False, evaluation=False, **settings)
        return Experiment(task, algorithm.get_from_yaml(), model, 0, config, MLP)

    return experiment


@pytest.mark.parametrize("name", PRESETS)
def test_every_game_passes_torchrls_own_check(name):
    check_env_specs(TorchRLEnv(name, 3))


def test_a_rollout_is_the_simulators_across_restarts():
    played = TorchRLEnv("tag", 4, 7, opponents={"evader": "potential"}).rollout(70, break_when_any_done=False)
    env = make("tag", 4, 7, scripts={"evader": "potential"})
    obs = env.reset()
    for data in played.unbind(1):
        assert (data["pursuer", "observation"].numpy() == obs["pursuer"]).all()
        step, after = env.step({"pursuer": data["pursuer", "action"].numpy()}), data["next"]
        assert (after["pursuer", "observation"].numpy() == step.final_obs["pursuer"]).all()
        assert (after["pursuer", "reward"].numpy()[..., 0] == step.reward["pursuer"]).all()
        assert (after["truncated"].numpy()[:, 0] == step.truncated).all()
        obs = step.obs
    assert played["next", "done"].sum() >= 8


def test_a_reset_cuts_short_only_the_episodes_that_it_names():
    env = TorchRLEnv("tag", 2, opponents={"evader": "learned"})
    env.rollout(1)
    env.reset(TensorDict(_reset=torch.tensor([[True], [False]]), batch_size=[2]))
    assert env._env.state.episodes["tick"].tolist() == [0, 1]


@pytest.mark.parametrize(("game", "algorithm"), [("tag", MaddpgConfig), ("formation", QmixConfig)])
def test_unshared_and_discrete_policies_come_back(experiment, tmp_path, game, algorithm):
    made = experiment(Task(game), algorithm, share_policy_params=False)
    export_onnx(made, tmp_path / "policy.onnx")  # which compares it with the policy in torch
    team, game = next(iter(made.group_map)), load_game(game)
    player, obs = load_player(game, team, str(tmp_path / "policy.onnx")), make(game, 9).reset()[team]
    assert player.act(obs).shape == (*obs.shape[:2], game.action_space.size)
    assert np.allclose(player.act(obs[:, 1], member=1), player.act(obs)[:, 1], atol=1e-5)


def test_a_recurrent_policy_is_not_exported_as_if_it_had_no_memory(experiment, tmp_path):
    with pytest.raises(PeError, match="nothing but observations"):
        export_onnx(experiment(Task("tag"), MappoConfig, GruConfig.get_from_yaml()), tmp_path / "policy.onnx")


def test_benchmarl_learns_on_our_game_and_its_policy_plays_here(experiment, tmp_path):
    sizes = {"n_envs_per_worker": 256, "collected_frames_per_batch": 4096, "minibatch_size": 1024}
    settings = {f"on_policy_{key}": size for key, size in (sizes | {"n_minibatch_iters": 4}).items()}
    task = Task("tag", opponents={"evader": "random"}, reward_scale=0.1)
    made = experiment(task, MappoConfig, lr=5e-3, gamma=0.9, max_n_frames=20 * 4096, **settings)
    export_onnx(made, tmp_path / "before.onnx")
    made.run()
    export_onnx(made, tmp_path / "after.onnx")
    before, after = (
        evaluate(task.game, str(tmp_path / name), "random", episodes=500)["success_rate"]
        for name in ("before.onnx", "after.onnx")
    )
    assert after > before + 0.2
