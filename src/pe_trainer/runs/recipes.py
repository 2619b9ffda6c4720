"""How each family of games is trained, where that differs from the settings' defaults."""

from dataclasses import dataclass, field
from typing import Any

from pe_core.game import Game

Fields = dict[str, Any]


@dataclass(frozen=True)
class Recipe:
    """One preset of one family of games."""

    algo: str = "matd3"
    """The default algorithm."""
    game: Fields = field(default_factory=dict)
    settings: Fields = field(default_factory=dict)
    by_learner: dict[str, Fields] = field(default_factory=dict)
    """Further settings for `actor-critic`, `ppo`, `q` or `fuzzy` alone."""
    pool: dict[str, float] | None = None
    """The first team's opponents. They are named, so the other team cannot use them."""
    live: dict[str, Fields] = field(default_factory=dict)
    """As `by_learner`, for when transitions come from topics."""

    def settings_of(self, learner: str) -> Fields:
        """All that it sets for one kind of learner."""
        return self.settings | self.by_learner.get(learner, {})

    def applied_to(self, game: Game) -> Game:
        """The game with this recipe's fields, except those that already differ from their defaults."""
        declared = type(game).model_fields
        return game.replace(**{k: v for k, v in self.game.items() if getattr(game, k) == declared[k].default})


_SCRIPTS_ONLY = {"pool": {"scripts": 1.0}}
_RECIPES = {
    ("tag", "tuned"): Recipe("mappo"),
    ("pursuit", "tuned"): Recipe(
        "mappo",
        settings={"pool": {"ladder": 1.0}, "imitation_steps": 60_000, "review_every": 200_000},
        by_learner={
            "ppo": {"hidden": (128, 128), "gamma": 0.97, "exploration": 0.2, "actor_lr": 7e-4}
            | {"epochs": 2, "gae_lambda": 0.85}
        },
        # With an update for every transition, a quicker actor chases its critics' errors.
        live={
            "actor-critic": {
                "actor_lr": 2e-4,
                "critic_lr": 1e-3,
                "tau": 0.005,
                "saturation": 0.01,
                "n_step": 6,
            }
        },
    ),
    ("shadow", "tuned"): Recipe(
        "matd3",
        {"match_weight": 2.0, "distance_weight": 1.2, "penalty_weight": 1.0},
        _SCRIPTS_ONLY
        | {"central": False, "gamma": 0.92, "exploration": 0.2, "critic_hidden": (64, 64)}
        | {"imitation_steps": 50_000, "review_episodes": 200},
        {"actor-critic": {"actor_lr": 3e-4, "critic_lead": 500, "anchor": 0.3}},
        {"random": 0.4, "potential": 0.1, "lookahead": 0.1, "jink": 0.4},
    ),
    ("shadow", "published"): Recipe(
        "p3c-maddpg",
        {"aids": False, "safety_filter": False},
        {"envs": 5, "episodes": 150, "rival": None, "actor_lr": 1e-3, "critic_lr": 2e-3, "batch": 128}
        | {"buffer": 8000, "warmup_steps": 4000, "steps_per_update": 10, "exploration": 0.3}
        | {"review_every": 2400, "review_episodes": 5},
    ),
    ("chase", "tuned"): Recipe(
        "fuzzy-dqn",
        {"capture_reward": 5.0},
        _SCRIPTS_ONLY | {"hidden": (32, 32), "critic_hidden": (64, 64), "review_every": 20_000},
        {
            "actor-critic": {"actor_lr": 3e-3, "saturation": 1e-5},
            "fuzzy": {"envs": 64, "actor_lr": 0.01, "review_episodes": 1000},
        },
    ),
    ("chase", "published"): Recipe(
        "fuzzy-dqn",
        settings={"envs": 1, "episodes": 100, "max_gradient": None}
        | {"review_every": 2000, "review_episodes": 20},
        pool={"dodge": 1.0},
    ),
    ("formation", "tuned"): Recipe(
        "mappo",
        {"progress_reward": 0.5, "collision_reward": -15.0, "arrival_reward": 6.0}
        | {"broken_reward": 0.0, "stray_reward": -0.03},
        {"central": False, "reward_scale": 1.0, "hidden": (128, 64), "imitation_steps": 100_000},
        {
            "ppo": {"exploration": 1.0, "gamma": 0.99, "gae_lambda": 0.92, "saturation": 0.0},
            "actor-critic": {"exploration": 1.0},
        },
    ),
    ("formation", "published"): Recipe(
        "guided-dqn",
        {"sensing": False, "map": 1, "late_obstacles": 2, "late_episode": 1200},
        {"envs": 16, "episodes": 2000, "actor_lr": 1e-3, "critic_lr": 1e-3, "batch": 128, "buffer": 50_000}
        | {"warmup_steps": 5000, "steps_per_update": 16, "review_every": 5000, "review_episodes": 50},
        {"ppo": {"exploration": 1.0}, "actor-critic": {"exploration": 1.0}},
    ),
    ("escort", "tuned"): Recipe(
        "balanced-ppo",
        settings={"central": False, "gamma": 0.98, "exploration": 0.15, "imitation_steps": 100_000},
    ),
    ("escort", "published"): Recipe(
        "balanced-ppo",
        {"aids": False},
        {"envs": 128, "episodes": None, "hidden": (256,) * 4, "critic_hidden": (256,) * 4}
        | {"rollout_steps": 12_800, "batch": 1024, "epochs": 4, "actor_lr": 3e-4}
        | {"review_every": 12_800, "review_episodes": 50},
    ),
}


def recipe_for(game: Game | None, preset: str) -> Recipe:
    """An empty one, if the game's family has none."""
    return _RECIPES.get((game.rules if game else "", preset), Recipe())
