"""AgileRL's MADDPG and replay buffer, on this project's batched simulator."""

from typing import Any

import numpy as np
import torch
from agilerl.algorithms import MADDPG
from agilerl.components.data import MultiAgentTransition, transition_to_tensordict
from agilerl.components.replay_buffer import ReplayBuffer
from agilerl.networks import ContinuousQNetwork, DeterministicActor
from gymnasium.spaces import Box, Dict

import pe_core
from contestants import rules

ENVS = 1000
NAMES = ("a", "b", "c", "evader")  # with no common prefix, so that each gets networks of its own


def by_agent(by_team: dict[str, Any]) -> dict[str, Any]:
    return dict(zip(NAMES, (own for part in by_team.values() for own in part.swapaxes(0, 1)), strict=True))


def maddpg() -> float:
    env, memory = pe_core.make(rules.GAME, ENVS), ReplayBuffer(1_000_000)
    obs = by_agent(env.reset())
    seen = [Box(-np.inf, np.inf, own.shape[1:]) for own in obs.values()]
    acts = [Box(-1, 1, (2,)) for _ in NAMES]
    # Its networks always have an encoder and a head. These sizes give as many weights as two plain layers.
    layer = {"hidden_size": [rules.WIDTH], "layer_norm": False}
    actors = [
        DeterministicActor(
            own, act, encoder_config=dict(layer), head_config=dict(layer), latent_dim=rules.WIDTH // 2
        )
        for own, act in zip(seen, acts, strict=True)
    ]
    joint = Dict(dict(zip(NAMES, seen, strict=True))), Box(-1, 1, (2 * len(NAMES),))
    critics = [ContinuousQNetwork(*joint, head_config=dict(layer), latent_dim=rules.WIDTH) for _ in NAMES]
    learner = MADDPG(
        seen,
        acts,
        list(NAMES),
        O_U_noise=False,
        vect_noise_dim=ENVS,
        actor_networks=actors,
        critic_networks=critics,
        batch_size=rules.MADDPG_BATCH,
    )

    def work() -> int:
        action = learner.get_action(obs)[1]
        both = np.stack([action[name] for name in NAMES], 1)
        step = env.step({"pursuer": both[:, :3], "evader": both[:, 3:]})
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
