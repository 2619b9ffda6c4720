"""VMAS's own three-against-one tag."""

from collections.abc import Callable

import torch
import vmas

from contestants import rules


def steps() -> float:
    def prepare(envs: int) -> Callable[[], int]:
        env = vmas.make_env("simple_tag", envs, num_good_agents=1, num_adversaries=3, num_landmarks=2)
        actions = [torch.rand(envs, 2) * 2 - 1 for _ in env.agents]
        return lambda: len(env.step(actions)[2])

    return rules.best_rate(prepare, (*rules.STEP_ENVS, 16384, 32768))


if __name__ == "__main__":
    rules.serve({"steps": steps})
