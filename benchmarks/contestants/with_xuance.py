"""XuanCe's MADDPG. It steps environments one by one, so only its updates are timed, and frames come free."""

from typing import Any

import xuance
from xuance.environment import REGISTRY_MULTI_AGENT_ENV, RawMultiAgentEnv, make_envs
from xuance.torch.agents import MADDPG_Agents

import pe_core
from contestants import rules


class Tag(RawMultiAgentEnv):
    """This project's PettingZoo environment, in XuanCe's form."""

    def __init__(self, _: Any) -> None:
        super().__init__()
        self.env = pe_core.parallel_env(rules.GAME)
        self.agents, self.max_episode_steps = self.env.possible_agents, 30
        self.num_agents = len(self.agents)
        self.observation_space = {agent: self.env.observation_space(agent) for agent in self.agents}
        self.action_space = {agent: self.env.action_space(agent) for agent in self.agents}
        self.state_space = self.observation_space[self.agents[0]]

    def reset(self) -> Any:
        return self.env.reset()[0], {}

    def step(self, actions: Any) -> Any:
        obs, reward, terminated, truncated, _ = self.env.step(actions)
        return obs, reward, terminated, any(truncated.values()), {}

    def state(self) -> Any:
        return self.state_space.sample()

    def avail_actions(self) -> None:
        pass

    def render(self, *_: Any) -> None:
        pass

    def close(self) -> None:
        pass


def maddpg() -> float:
    REGISTRY_MULTI_AGENT_ENV["tag"] = Tag
    config = xuance.get_arguments("maddpg", "mpe", "simple_spread_v3")
    vars(config).update(
        env_name="tag",
        render=False,
        use_parameter_sharing=False,
        actor_hidden_size=[rules.WIDTH] * 2,
        critic_hidden_size=[rules.WIDTH] * 2,
        activation="relu",
        activation_action="tanh",
        batch_size=rules.MADDPG_BATCH,
        start_training=10**9,
    )
    envs = make_envs(config)
    envs.reset()
    agents = MADDPG_Agents(config, envs)
    agents.train(2 * rules.MADDPG_BATCH // config.parallels)
    return rules.rate(lambda: agents.train_epochs(1) and rules.FRAMES_PER_UPDATE)


if __name__ == "__main__":
    rules.serve({"maddpg": maddpg})
