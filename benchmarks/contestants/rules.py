"""The work that every contestant does, and the clock that times it: the wall's."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

GAME = "tag-wide"
WIDTH = 64
"""Actors and critics have two ReLU layers of this width."""

STEP_ENVS = (256, 512, 1024, 2048, 4096, 8192)
MADDPG_BATCH, FRAMES_PER_UPDATE = 1024, 100
MAPPO_ENVS, MAPPO_ROLLOUT, MAPPO_BATCH, MAPPO_EPOCHS = 256, 8192, 1024, 4
TARGET, OPPONENT = 0.8325, "lookahead"

TIMED_S = 2.0
_TEST_SEED = 77
_TEST_EPISODES = (500, 4000)


def rate(work: Callable[[], int], seconds: float = TIMED_S) -> float:
    """`work` returns how much it did. Its first two calls, which may compile, are not timed."""
    work()
    work()
    done, began = 0, time.perf_counter()
    while (took := time.perf_counter() - began) < seconds:
        done += work()
    return done / took


def best_rate(prepare: Callable[[int], Callable[[], int]], sizes: Iterable[int]) -> float:
    """The rate at the best of these numbers of environments."""
    return max(rate(prepare(size), TIMED_S / 2) for size in sizes)


class Race:
    """Training time until the pursuers reach `TARGET`. The clock stops while they are tested."""

    def __init__(self, limit_s: float) -> None:
        self.seconds, self.best = 0.0, 0.0
        self._limit_s, self._test_at = limit_s, 0.0
        self._resumed = time.perf_counter()

    def is_over(self, actor: Callable[[], Any]) -> bool:
        """Call it often. It tests after each further 5% of the time, and confirms a pass on more episodes."""
        from pe_core import load_game, load_player
        from pe_core.sim.evaluation import score

        self.seconds += time.perf_counter() - self._resumed
        if self.seconds >= self._test_at:
            game = load_game(GAME)
            evader = load_player(game, "evader", OPPONENT)
            for episodes in _TEST_EPISODES:
                success = score(game, "pursuer", actor(), evader, episodes, _TEST_SEED).success.mean()
                if success < TARGET:
                    break
            self.best, self._test_at = max(self.best, float(success)), 1.05 * self.seconds + 0.1
        self._resumed = time.perf_counter()
        return self.best >= TARGET or self.seconds >= self._limit_s

    def result(self) -> dict[str, Any]:
        return {"value": self.seconds, "stopped": self.best < TARGET, "success": self.best}


def serve(works: Mapping[str, Callable[..., Any]]) -> None:
    """The command line is WORK SEED LIMIT_S. Only a race takes the last two. The last line is JSON."""
    name, seed, limit_s = sys.argv[1:]
    result = works[name](int(seed), float(limit_s)) if name.startswith("race") else {"value": works[name]()}
    print(f"\n{json.dumps(result)}")
