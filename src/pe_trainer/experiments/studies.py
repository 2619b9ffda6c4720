"""Each paper's comparison: what is trained, for how long, and what the paper reported."""

from dataclasses import dataclass, field, replace
from typing import Any

from pe_trainer.runs.plan import Budget


@dataclass(frozen=True)
class Study:
    """Every method is trained on the game with the same budget, once for each seed."""

    game: str
    source: str
    """The paper, or nothing for a sweep."""
    published: dict[str, str]
    """The methods to run, each with the paper's result."""
    budget: Budget
    preset: str = "published"
    overrides: tuple[str, ...] = ()
    test_episodes: int = 800
    curves: dict[str, str] = field(
        default_factory=lambda: {
            "reward/total": "Episode reward in training, mean over agents",
            "train/success": "Success in training",
            "validation/worst": "Success against the worst rung",
        }
    )
    """Columns of a run's curves to plot, with their titles."""
    along: dict[str, str] = field(default_factory=dict)
    """The column that a curve is plotted against, where that is not the budget's."""
    metrics: tuple[str, ...] = ()
    """Further columns of the table, from `pe_trainer.experiments.metrics`."""
    example: dict[str, Any] = field(default_factory=dict)
    """The game's fields in the episode that is drawn."""


_RETURN = {"reward/total": "Episode reward in training"}
_FORMATION = Study(
    game="formation",
    source="Yu, Du and Ou",
    published={
        "guided-dqn": "converges by episode 1,250",
        "double-dqn": "later, worse",
        "maddpg": "later, worse",
    },
    budget=Budget(steps=200_000),
    test_episodes=200,
    curves=_RETURN
    | {
        "loss/summed_q": "Summed Q",
        "train/steps": "Steps per episode",
        "train/success": "Success in training",
    },
    metrics=("return", "summed_q", "steps", "episodes"),
)


STUDIES = {
    "tag": Study(
        game="tag",
        source="Xue, Ye and Li (2023)",
        published={
            "ddpg": "",
            "maddpg": "67.125% in 136 min",
            "matd3": "73.625% in 284 min",
            "per-matd3": "73.625%",
            "deper-matd3": "83.25% in 236 min",
        },
        budget=Budget(episodes=60_000),
    ),
    "shadow": Study(
        game="shadow",
        source="Gao, Xiao and He (2023)",
        published={
            "p3c-maddpg": "converges 11.7% sooner, target Q 6.06% lower",
            "per-maddpg": "converges in about 60 episodes",
            "maddpg": "slower, and breaks constraints",
        },
        budget=Budget(steps=36_000),  # 150 whole episodes
        test_episodes=50,
        curves=_RETURN | {"loss/target_q": "Target Q"},
        along={"reward/total": "episodes", "loss/target_q": "updates"},
        metrics=("return", "settled", "target_q", "overestimate", "in_band", "breaches"),
        example={"time_limit_s": 180},
    ),
    "chase": Study(
        game="chase",
        source="Liu, Ye, Yue, Dong and Zhang",
        published={
            "fuzzy-dqn": "learns quickly, captures soon",
            "fuzzy-q": "learns slowly",
            "fuzzy-q-lambda": "captures later",
            "fuzzy-ga": "learns slowly",
        },
        budget=Budget(steps=20_000),  # about 100 episodes
        test_episodes=200,
        curves={
            "train/steps": "Steps per episode in training",
            "validation/worst": "Capture of the worst rung",
        },
        metrics=("capture_s", "episodes"),
        example={"start_x": 5, "start_y": 5, "start_spread": 0},
    ),
    "formation": _FORMATION,
    "formation-6": replace(
        _FORMATION,
        game="formation-6",
        published=_FORMATION.published | {"guided-dqn": "converges by episode 1,100"},
    ),
    "escort": Study(
        game="escort",
        source="Fei, Huo and Li",
        published={"balanced-ppo": "solved in about 30 iterations", "ippo": "unsolved after 100"},
        budget=Budget(steps=320_000),  # 100 iterations, far smaller than the paper's 128 workers made
        overrides=(
            *("algo.hidden=[64, 64]", "algo.critic_hidden=[64, 64]", "algo.actor_lr=7e-4"),
            *("algo.envs=32", "algo.rollout_steps=3200", "algo.batch=800"),
        ),
        test_episodes=200,
        curves={"role/runner": "Runners' return", "role/shielder": "Shielders' return"}
        | {"train/success": "Success in training"},
        metrics=("return",),
    ),
}
