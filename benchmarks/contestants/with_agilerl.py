"""AgileRL's MADDPG and replay buffer, on this project's batched simulator."""

from typing import Any

import numpy as np
import torch
from agilerl.algorithms import MADDPG
from agilerl.components.data import MultiAgentTransition, transition_to_tensordict
from agilerl.components.replay_buffer import ReplayBuffer
from gymnasium.spaces import Box

import pe_core
from contestants import rules

ENVS = 1000
NAMES = ("a", "b", "c", "evader")  # with no common prefix, so that each gets networks of its own


def by_agent(by_team: dict[str, Any]) -> dict[str, Any]:
    return dict(zip(NAMES, (own for part in by_team.values() for own in part.swapaxes(0, 1)), strict=True))


def maddpg() -> float:
    env, memory = pe_core.make(rules.GAME, ENVS), ReplayBuffer(1_000_000)
    obs = by_agent(env.reset())
    # Its networks always have an encoder and a head. These are the smallest with two hidden layers of WIDTH.
    layer = {"hidden_size": [rules.WIDTH], "layer_norm": False}
    learner = MADDPG(
        [Box(-np.inf, np.inf, seen.shape[1:]) for seen in obs.values()],
        [Box(-1, 1, (2,)) for _ in NAMES],
        list(NAMES),
        O_U_noise=False,
        vect_noise_dim=ENVS,
        net_config={"latent_dim": 16, "encoder_config": dict(layer), "head_config": dict(layer)},
        batch_size=rules.MADDPG_BATCH,
    )

    def work() -> int:
        action = learner.get_action(obs)[1]
        joint = np.stack([action[name] for name in NAMES], 1)
        step = env.step({"pursuer": joint[:, :3], "evader": joint[:, 3:]})
        ends = dict.fromkeys(NAMES, step.terminated)
        transition = transition_to_tensordict(
            MultiAgentTransition(
                obs=dict(obs),
                action=action,
                reward=by_agent(step.reward),
                next_obs=by_agent(step.final_obs),
                done=ends,
            )
        )
        transition.batch_size = torch.Size([ENVS])
        memory.add(transition)
        obs.update(by_agent(step.obs))
        for _ in range(ENVS // rules.FRAMES_PER_UPDATE * (len(memory) >= rules.MADDPG_BATCH)):
            learner.learn(memory.sample(rules.MADDPG_BATCH))
        return ENVS

    return rules.rate(work)


if __name__ == "__main__":
    rules.serve({"maddpg": maddpg})
