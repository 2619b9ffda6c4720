"""This project's entries."""

from collections.abc import Callable
from itertools import cycle, islice
from typing import Any

import numpy as np

import pe_core
from contestants import rules

_RACE_STEPS = 400_000


def steps() -> float:
    def prepare(envs: int) -> Callable[[], int]:
        env, random = pe_core.make(rules.GAME, envs), np.random.default_rng(0)
        teams = env.game.teams.items()
        draws = [
            {t: random.uniform(-1, 1, (envs, len(own), 2)).astype("f4") for t, own in teams}
            for _ in range(30)
        ]
        steps = (env.step(actions) for actions in cycle(draws))
        return lambda: sum(len(step.success) for step in islice(steps, 30))  # each is held during the next

    return rules.best_rate(prepare, rules.STEP_ENVS)


def trainer(
    settings: dict[str, Any], game: str = rules.GAME, **choices: Any
) -> tuple[Any, Callable[..., int]]:
    """The learner, and one turn of `pe train`'s loop, without its validation and checkpoints."""
    from pe_trainer.algorithms.learner import Learner
    from pe_trainer.runs.collector import Collector
    from pe_trainer.runs.plan import make_plan

    plan = make_plan(game, [f"algo.{key}={value}" for key, value in settings.items()], **choices)
    collector, learner = Collector(plan), Learner(plan.game, plan.team, plan.algo, plan.settings, plan.seed)

    def turn(progress: float = 0.0) -> int:
        learner.learn(collector.collect(learner, progress)[0], progress)
        return plan.settings.envs

    return learner, turn


def maddpg() -> float:
    def prepare(envs: int) -> Callable[[], int]:
        settings = {"envs": envs, "batch": rules.MADDPG_BATCH, "steps_per_update": rules.FRAMES_PER_UPDATE}
        learner, turn = trainer(settings | {"rival": "null"}, algo="maddpg", preset="published")
        while not learner.updates:
            turn()
        return turn

    return rules.best_rate(prepare, (100, 1000))


def mappo() -> float:
    settings = {
        "envs": rules.MAPPO_ENVS,
        "rollout_steps": rules.MAPPO_ROLLOUT,
        "batch": rules.MAPPO_BATCH,
        "epochs": rules.MAPPO_EPOCHS,
    }
    _, turn = trainer(settings, algo="mappo", preset="published", opponent="random")
    return rules.rate(lambda: sum(turn() for _ in range(rules.MAPPO_ROLLOUT // rules.MAPPO_ENVS)))


def race(seed: int, limit_s: float, **settings: Any) -> dict[str, Any]:
    learner, turn = trainer(settings, opponent=rules.OPPONENT, seed=seed)
    clock = rules.Race(limit_s)
    while not clock.is_over(learner.policy):
        turn(learner.steps / _RACE_STEPS)
    return clock.result()


def race_untaught(seed: int, limit_s: float) -> dict[str, Any]:
    return race(seed, limit_s, imitation_steps=0)


if __name__ == "__main__":
    rules.serve({work.__name__: work for work in (steps, maddpg, mappo, race, race_untaught)})
