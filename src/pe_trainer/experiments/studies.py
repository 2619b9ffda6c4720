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
    """The methods to run, each with the paper's result. The others are compared with the first."""
    budget: Budget
    preset: str = "published"
    overrides: tuple[str, ...] = ()
    """With the preset, the study's design: the same for every method, and chosen on seed 100."""
    own_overrides: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By algorithm, for settings that the others do not have."""
    ablations: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Those of the methods that are an algorithm with one mechanism off: its name, then the overrides."""
    papers_budget: tuple[str, float] | None = None
    """A column of the curves, and its value when the paper's runs ended."""
    threshold: float = 0.8
    """The success in validation whose first step is reported."""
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


def _overrides(game: str = "", algo: str = "") -> tuple[str, ...]:
    return *game.split(), *(f"algo.{pair}" for pair in algo.split())


_VALIDATION = {"validation/worst": "Success in validation"}
_TAG_METHODS = {"deper-matd3": "83.25%", "per-matd3": "73.625%", "matd3": "73.625%", "maddpg": "67.125%"}
_FORMATION_GAME = (
    "body_radius=0.002 obstacles=2 obstacle_side=0.3 obstacle_gap=0.4 late_obstacles=1 time_limit_s=40"
    " goal_distance=0.25 slot_distance=0.8 progress_reward=0.5 width=3.2 height=3.2 corner=1.2"
    " formation_radius=0.45"
)
_FORMATION = Study(
    game="formation",
    source="Yu, Du and Ou",
    published={
        "guided-dqn": "converges by episode 1,250",
        "double-dqn": "later, worse",
        "maddpg": "later, worse",
        "no guide": "",
    },
    budget=Budget(steps=80_000),
    overrides=_overrides(
        _FORMATION_GAME, "shared=true envs=32 gamma=0.9 actor_lr=0.003 critic_lr=0.003 final_lr=0.1"
    ),
    own_overrides=dict.fromkeys(
        ("guided-dqn", "double-dqn"), _overrides(algo="greedy_from=0.3 copy_every=100")
    ),
    ablations={"no guide": ("guided-dqn", "algo.guide_updates=0")},
    papers_budget=("episodes", 2000),
    test_episodes=400,
    curves=_VALIDATION | {"loss/summed_q": "Summed Q", "train/steps": "Steps per episode"},
    metrics=("summed_q", "episodes"),
)

STUDIES = {
    "tag": Study(
        game="tag",
        source="Xue, Ye and Li (2023)",
        published=_TAG_METHODS | {"ddpg": ""},
        budget=Budget(episodes=60_000),
    ),
    "tag-wide": Study(
        game="tag-wide",
        source="",
        published=dict.fromkeys(_TAG_METHODS, ""),
        budget=Budget(steps=120_000),
        preset="tuned",
        overrides=(
            *_overrides(algo="shared=false critic_hidden=[64,64] batch=128 steps_per_update=40"),
            *("algo.actor_lr=0.003", "algo.critic_lr=0.004", "algo.pool={ladder: 1}"),
        ),
        test_episodes=400,
    ),
    "shadow": Study(
        game="shadow",
        source="Gao, Xiao and He (2023)",
        published={
            "p3c-maddpg": "converges 11.7% sooner, target Q 6.06% lower",
            "per-maddpg": "converges in about 60 episodes",
            "maddpg": "slower, and breaks constraints",
        },
        budget=Budget(steps=60_000),
        overrides=_overrides(
            "aids=true safety_filter=true decision_ticks=4 evader_speed=1.2 jink_speed=1.2",
            "shared=true lens=sight critic=pooled envs=64 steps_per_update=24 buffer=16000 warmup_steps=8000"
            " gamma=0.9 n_step=3 tau=0.02 reward_scale=0.3 exploration=0.2 final_lr=0.1 reviews=20"
            " review_episodes=30",
        ),
        papers_budget=("episodes", 150),
        test_episodes=200,
        curves=_VALIDATION | {"reward/total": "Episode reward in training", "loss/target_q": "Target Q"},
        along={"reward/total": "episodes", "loss/target_q": "updates"},
        metrics=("settled", "target_q", "overestimate", "in_band", "breaches"),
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
        budget=Budget(steps=20_000),
        overrides=("algo.held_out=[random, flee]", "algo.review_episodes=50"),
        papers_budget=("episodes", 100),
        test_episodes=200,
        curves={
            "train/steps": "Steps per episode in training",
            "validation/worst": "Capture of the worst rung",
        },
        metrics=("episodes",),
        example={"start_x": 5, "start_y": 5, "start_spread": 0},
    ),
    "formation": _FORMATION,
    "formation-6": replace(
        _FORMATION,
        game="formation-6",
        published={
            "guided-dqn": "converges by episode 1,100",
            "double-dqn": "later, worse",
            "maddpg": "later, worse",
        },
        budget=Budget(steps=100_000),
        ablations={},
    ),
    "escort": Study(
        game="escort",
        source="Fei, Huo and Li",
        published={"balanced-ppo": "solved in about 30 iterations", "ippo": "unsolved after 100"}
        | {"no stages": "", "no pendulum": ""},
        budget=Budget(steps=320_000),
        preset="tuned",
        overrides=_overrides(
            "step=2 time_limit_s=200 ring=14 out_reward=-3",
            "rollout_steps=3200 batch=400 gamma=0.96 actor_lr=0.002 noise_lr=0.003 exploration=0.3",
        ),
        ablations={
            "no stages": ("balanced-ppo", "algo.staged=false"),
            "no pendulum": ("balanced-ppo", "algo.swing=0"),
        },
        papers_budget=("env_steps", 100 * 3200),
        test_episodes=400,
        curves=_VALIDATION | {"role/runner": "Runners' return", "role/shielder": "Shielders' return"},
    ),
}
