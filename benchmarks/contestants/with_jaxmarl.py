"""JaxMARL's own three-against-one tag, inside one jitted scan.

Its package holds no learner, and the MAPPO in its repository is recurrent for this game. So this is a
feed-forward MAPPO in the same manner: Flax and Optax, with collection and updates compiled together.
"""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import jaxmarl
import optax

from contestants import rules

ENV = jaxmarl.make("MPE_simple_tag_v3", action_type="Continuous")
ACTIONS, NOISE, GAMMA, DECAY, CLIP = 5, 0.5, 0.99, 0.95, 0.2


def start(envs: int) -> tuple[Any, Any]:
    return jax.vmap(ENV.reset)(jax.random.split(jax.random.key(0), envs))


def steps() -> float:
    def prepare(envs: int) -> Callable[[], int]:
        draws = {agent: jax.random.uniform(jax.random.key(1), (30, envs, ACTIONS)) for agent in ENV.agents}
        keys, state = jax.random.split(jax.random.key(2), (30, envs)), start(envs)[1]

        def step(state: Any, given: Any) -> Any:
            obs, state, reward, done, _ = jax.vmap(ENV.step)(given[0], state, given[1])
            return state, (obs, reward, done)

        play = jax.jit(lambda state, given: jax.lax.scan(step, state, given))
        return lambda: jax.block_until_ready(play(state, (keys, draws))) and 30 * envs

    return rules.best_rate(prepare, rules.STEP_ENVS)


def network(outputs: int) -> nn.Module:
    return nn.Sequential([nn.Dense(rules.WIDTH), nn.relu, nn.Dense(rules.WIDTH), nn.relu, nn.Dense(outputs)])


ACTOR, CRITIC = network(ACTIONS), network(1)
ADAM = optax.chain(optax.clip_by_global_norm(10.0), optax.adam(7e-4))


def seen_by_team(obs: Any) -> Any:
    return jnp.stack([obs[agent] for agent in ENV.adversaries], 1)


def value_of(weights: Any, seen: Any) -> Any:
    return CRITIC.apply(weights[1], seen.reshape(len(seen), -1))[:, 0]


def log_density(mean: Any, action: Any) -> Any:
    return -0.5 * jnp.square((action - mean) / NOISE).sum(-1)


def loss(weights: Any, seen: Any, action: Any, before: Any, gain: Any, returns: Any) -> Any:
    ratio = jnp.exp(log_density(jnp.tanh(ACTOR.apply(weights[0], seen)), action) - before)
    clipped = jnp.minimum(ratio * gain[:, None], ratio.clip(1 - CLIP, 1 + CLIP) * gain[:, None])
    return jnp.square(value_of(weights, seen) - returns).mean() - clipped.mean()


@jax.jit
def iterate(weights: Any, moments: Any, world: Any, key: Any) -> Any:
    def collect(world: Any, key: Any) -> Any:
        seen, keys = seen_by_team(world[0]), jax.random.split(key, 3)
        mean = jnp.tanh(ACTOR.apply(weights[0], seen))
        action = mean + NOISE * jax.random.normal(keys[0], mean.shape)
        actions = {agent: action[:, k] for k, agent in enumerate(ENV.adversaries)}
        actions[ENV.good_agents[0]] = jax.random.uniform(keys[1], (len(seen), ACTIONS))
        obs, state, reward, done, _ = jax.vmap(ENV.step)(
            jax.random.split(keys[2], len(seen)), world[1], actions
        )
        outcome = value_of(weights, seen), reward[ENV.adversaries[0]], done["__all__"]
        return (obs, state), ((seen, action, log_density(mean, action)), outcome)

    def look_back(later: Any, outcome: Any) -> Any:
        value, reward, done = outcome
        gain = reward + GAMMA * ~done * (later[1] + DECAY * later[0]) - value
        return (gain, value), gain

    def update(learned: Any, rows: Any) -> Any:
        changes, moments = ADAM.update(jax.grad(loss)(learned[0], *(part[rows] for part in data)), learned[1])
        return (optax.apply_updates(learned[0], changes), moments), None

    key, playing, shuffling = jax.random.split(key, 3)
    world, (choices, outcomes) = jax.lax.scan(
        collect, world, jax.random.split(playing, rules.MAPPO_ROLLOUT // rules.MAPPO_ENVS)
    )
    last = value_of(weights, seen_by_team(world[0]))
    gain = jax.lax.scan(look_back, (jnp.zeros_like(last), last), outcomes, reverse=True)[1]
    parts = (*choices, (gain - gain.mean()) / (gain.std() + 1e-8), gain + outcomes[0])
    data = [part.reshape(-1, *part.shape[2:]) for part in parts]
    orders = jax.vmap(lambda key: jax.random.permutation(key, rules.MAPPO_ROLLOUT))(
        jax.random.split(shuffling, rules.MAPPO_EPOCHS)
    )
    return *jax.lax.scan(update, (weights, moments), orders.reshape(-1, rules.MAPPO_BATCH))[0], world, key


def mappo() -> float:
    world, key = start(rules.MAPPO_ENVS), jax.random.key(3)
    seen = seen_by_team(world[0])
    weights = ACTOR.init(key, seen), CRITIC.init(key, seen.reshape(len(seen), -1))
    carried = [weights, ADAM.init(weights), world, key]

    def work() -> int:
        carried[:] = jax.block_until_ready(iterate(*carried))
        return rules.MAPPO_ROLLOUT

    return rules.rate(work)


if __name__ == "__main__":
    rules.serve({"steps": steps, "mappo": mappo})
