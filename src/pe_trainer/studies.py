"""Each paper's comparison: what is trained, for how long, and what the paper reported."""

from dataclasses import dataclass, field

from pe_trainer.plan import Budget


@dataclass(frozen=True)
class Study:
    """Every method is trained on the game with the same budget, once for each seed."""

    game: str
    source: str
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
}
