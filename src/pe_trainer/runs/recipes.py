"""What the presets set, for all games and for each family of games. `resolve` lays them over each other."""

from dataclasses import dataclass, field
from typing import Any

from pe_core.game import Game
from pe_core.policies.players import LEARNED
from pe_trainer.algorithms.settings import (
    CO_TRAINED,
    MANY,
    ActorCriticSettings,
    FuzzySettings,
    PpoSettings,
    QSettings,
    ReplaySettings,
    RolePpoSettings,
    Settings,
)

Fields = dict[str, Any]
Layer = dict[type[Settings], Fields]
"""Values by class of settings. An algorithm takes those of each class that its own derives from, in order."""

PRESETS: dict[str, Layer] = {
    "tuned": {
        PpoSettings: {"batch": 1024, "critic_lead": 48, "max_gradient": 1.0, "review_every": 100_000},
    },
    "published": {
        Settings: {
            "envs": 100,
            "critic_hidden": (64, 64),
            "lens": "none",
            "shared": False,
            "reward_scale": 1.0,
        }
        | {"actor_lr": 0.01, "critic_lr": 0.01, "final_lr": 1.0, "max_gradient": 0.5, "exploration": 0.5}
        | {"batch": 1024, "imitation_steps": 0, "critic_lead": 0, "pool": {CO_TRAINED: 1.0}, "rival": "ddpg"}
        | {"episodes": 60_000, "review_every": 20_000},
        ReplaySettings: {"n_step": 1, "buffer": 1_000_000, "steps_per_update": 100},
        ActorCriticSettings: {"tau": 0.01, "target_noise": 0.0},
        PpoSettings: {
            "actor_lr": 7e-4,
            "critic_lr": 7e-4,
            "max_gradient": 10.0,
            "shared": True,
            "gamma": 0.99,
        }
        | {"rollout_steps": 3200, "batch": 3200, "epochs": 10, "gae_lambda": 0.95},
    },
}
FROM_SCRATCH: Layer = {Settings: {"imitation_steps": 0, "critic_lead": 0}}
"""For the tuned preset, when the actor starts from random weights and imitates nothing."""
COMPARED: Layer = {Settings: {"reviews": 25, "review_every": MANY, "review_episodes": 100}}
"""For the runs of a sweep or study, whose curves need many points, and whose best policies are not used."""
LIVE: Layer = {
    Settings: {"batch": 128, "review_every": 2000, "review_episodes": 200},
    ReplaySettings: {"buffer": 100_000, "warmup_steps": 500, "steps_per_update": 1},
    PpoSettings: {"rollout_steps": 1024},
}
"""For the tuned preset, when transitions come from topics, one at a time."""
FINE_TUNING: Layer = {
    Settings: {"actor_lr": 1e-4, "exploration": 0.1, "critic_lead": 1000},
    ActorCriticSettings: {"anchor": 1.0},
}
PPO_FINE_TUNING: Layer = {PpoSettings: {"critic_lead": 100}}
"""PPO's clip keeps its steps small already. At a gentler rate it does not adapt to a changed robot."""

TEACHERS = {
    "tag": {"pursuer": "janosov", "evader": "lookahead"},
    "pursuit": {"pursuer": "janosov", "evader": "lookahead"},
    "shadow": {"pursuer": "station", "evader": "lookahead"},
    "chase": {"pursuer": "pure"},
    "formation": {"agent": "structure"},
    "escort": {"escort": "convoy"},
}
BOOTSTRAPPED = ("chase",)
"""Their rewards would otherwise pay for putting the capture off."""


@dataclass(frozen=True)
class Recipe:
    """One preset of one family of games."""

    algo: str = "matd3"
    """The default algorithm."""
    game: Fields = field(default_factory=dict)
    game_by_algorithm: Layer = field(default_factory=dict, kw_only=True)
    """Further fields of the game, for some kinds of algorithm."""
    settings: Layer = field(default_factory=dict)
    pool: dict[str, float] | None = None
    """The first team's opponents. They are named, so the other team cannot use them."""
    held_out: tuple[str, ...] = ()
    """A rung of each team's ladder that is never met, unless a user's pool names it."""
    from_scratch: Layer = field(default_factory=dict)
    """Further settings for an actor that starts from random weights and imitates nothing."""
    scratch_game: Fields = field(default_factory=dict)
    """Further fields of the game, for such an actor."""
    taught: Layer = field(default_factory=dict)
    """Further settings for an actor that begins by imitating a script."""
    live: Layer = field(default_factory=dict)
    """Further settings for when transitions come from topics."""
    short_sighted: Layer = field(default_factory=dict)
    """Further settings for the first team, when the game differs from its preset only in `sensing_range`."""


_SCRIPTS_ONLY: Fields = {"pool": {"scripts": 1.0}}
_PURSUIT_CRITICS: Fields = {"critic": "pooled", "critic_hidden": (96, 64), "gamma": 0.97, "n_step": 5}
_PURSUIT_CRITICS |= {"exploration": 0.2, "saturation": 2e-4}
_RECIPES = {
    ("tag", "tuned"): Recipe(
        "mappo",
        held_out=("potential", "lead"),
        from_scratch={
            PpoSettings: {"actor_lr": 3e-3, "critic_lr": 3e-3, "noise_lr": 2e-3, "exploration": 0.5}
            | {"batch": 512, "rollout_steps": 4096, "critic_hidden": (64, 64)}
        },
    ),
    ("pursuit", "tuned"): Recipe(
        "mappo",
        settings={
            Settings: {"pool": {"ladder": 1.0}, "imitation_steps": 60_000, "review_every": 200_000},
            PpoSettings: {"hidden": (128, 128), "gamma": 0.97, "exploration": 0.2, "actor_lr": 7e-4}
            | {"epochs": 2, "gae_lambda": 0.85},
        },
        held_out=("lookahead", "lead"),
        from_scratch={
            PpoSettings: {
                "critic": "pooled",
                "hidden": (64, 64),
                "critic_hidden": (64, 64),
                "saturation": 1e-4,
            }
            | {"exploration": 0.3, "actor_lr": 3e-3, "batch": 512, "rollout_steps": 4096},
            ActorCriticSettings: _PURSUIT_CRITICS,
        },
        taught={ActorCriticSettings: _PURSUIT_CRITICS},
        # Only the nearest pursuer changes the usual reward, and so the others would learn to dawdle.
        scratch_game={"approach_reward": 2.0},
        game_by_algorithm={ActorCriticSettings: {"approach_reward": 2.0}},
        # With an update for every transition, a quicker actor chases its critics' errors.
        live={
            ActorCriticSettings: {"actor_lr": 2e-4, "critic_lr": 1e-3, "tau": 0.005}
            | {"saturation": 0.01, "n_step": 6}
        },
        # A script that sees nothing only wanders. The shipped policy, shown the truth, knows where to go.
        short_sighted={
            PpoSettings: {"expert": LEARNED, "privileged": True, "imitation_steps": 0, "critic_lead": 0}
            | {"actor_lr": 4e-3, "final_lr": 0.03, "batch": 512, "rollout_steps": 4096}
            | {"memory": 32, "sequence": 8}
        },
    ),
    ("seek", "tuned"): Recipe(
        "mappo",
        settings={
            Settings: {"actor": "moves", "hidden": (48, 48), "critic_hidden": (64, 64), "privileged": True}
            | {"gamma": 0.98, "reward_scale": 1.0, "exploration": 1.0, "saturation": 0.0}
            | {"pool": {"ladder": 1.0}, "review_episodes": 200},
            PpoSettings: {
                "critic": "pooled",
                "actor_lr": 3e-3,
                "critic_lr": 3e-3,
                "epochs": 2,
                "critic_lead": 0,
            }
            | {"gae_lambda": 0.85, "entropy_bonus": 0.003, "review_every": 300_000},
        },
        held_out=("roam", "divide"),
    ),
    ("shadow", "tuned"): Recipe(
        "matd3",
        {"match_weight": 2.0, "distance_weight": 1.2, "penalty_weight": 1.0},
        {
            Settings: _SCRIPTS_ONLY
            | {"central": False, "gamma": 0.92, "exploration": 0.2, "critic_hidden": (64, 64)}
            | {"imitation_steps": 50_000, "review_episodes": 200},
            ActorCriticSettings: {"actor_lr": 3e-4, "critic_lead": 500, "anchor": 0.3},
        },
        {"random": 0.5, "lookahead": 0.1, "jink": 0.4},
        held_out=("potential", LEARNED),
        from_scratch={ActorCriticSettings: {"anchor": 0.0}},
    ),
    ("shadow", "published"): Recipe(
        "p3c-maddpg",
        {"aids": False, "safety_filter": False},
        {
            Settings: {"envs": 5, "episodes": 150, "rival": None, "actor_lr": 1e-3, "critic_lr": 2e-3}
            | {"batch": 128, "exploration": 0.3, "review_every": 2400, "review_episodes": 5},
            ReplaySettings: {"buffer": 8000, "warmup_steps": 4000, "steps_per_update": 10},
        },
    ),
    ("chase", "tuned"): Recipe(
        "fuzzy-dqn",
        {"capture_reward": 5.0},
        {
            Settings: _SCRIPTS_ONLY | {"hidden": (32, 32), "critic_hidden": (64, 64), "review_every": 20_000},
            ActorCriticSettings: {"actor_lr": 3e-3, "saturation": 1e-5},
            FuzzySettings: {"envs": 64, "actor_lr": 0.01, "review_episodes": 1000},
        },
        held_out=("flee", LEARNED),
    ),
    ("chase", "published"): Recipe(
        "fuzzy-dqn",
        settings={
            Settings: {"envs": 1, "episodes": 100, "max_gradient": None}
            | {"review_every": 2000, "review_episodes": 20}
        },
        pool={"dodge": 1.0},
    ),
    ("formation", "tuned"): Recipe(
        "mappo",
        {"progress_reward": 0.5, "collision_reward": -15.0, "arrival_reward": 6.0}
        | {"broken_reward": 0.0, "stray_reward": -0.03},
        {
            Settings: {
                "central": False,
                "reward_scale": 1.0,
                "hidden": (128, 64),
                "imitation_steps": 100_000,
            },
            PpoSettings: {"exploration": 1.0, "gamma": 0.99, "gae_lambda": 0.92, "saturation": 0.0},
            ActorCriticSettings: {"exploration": 1.0},
            QSettings: {"gamma": 0.9, "first_greed": 0.8, "greedy_from": 0.3},
        },
        # Q-values tell good moves apart only if the sparse rewards are not far larger than the dense one.
        game_by_algorithm={
            QSettings: {"progress_reward": 1.0, "collision_reward": -2.0, "arrival_reward": 2.0}
        },
    ),
    ("formation", "published"): Recipe(
        "guided-dqn",
        {"sensing": False, "map": 1, "late_obstacles": 2, "late_episode": 1200},
        {
            Settings: {"envs": 16, "episodes": 2000, "actor_lr": 1e-3, "critic_lr": 1e-3, "batch": 128}
            | {"review_every": 5000, "review_episodes": 50},
            ReplaySettings: {"buffer": 50_000, "warmup_steps": 5000, "steps_per_update": 16},
            PpoSettings: {"exploration": 1.0},
            ActorCriticSettings: {"exploration": 1.0},
        },
    ),
    ("escort", "tuned"): Recipe(
        "balanced-ppo",
        settings={
            Settings: {"central": False, "gamma": 0.98, "exploration": 0.15, "imitation_steps": 100_000}
        },
        from_scratch={
            Settings: {"exploration": 0.4},
            PpoSettings: {"envs": 64, "rollout_steps": 4096, "batch": 512, "critic_hidden": (64, 64)},
            RolePpoSettings: {"last_stage_one": 0.1},
        },
    ),
    ("escort", "published"): Recipe(
        "balanced-ppo",
        {"aids": False},
        {
            Settings: {"envs": 128, "episodes": None, "hidden": (256,) * 4, "critic_hidden": (256,) * 4}
            | {"batch": 1024, "actor_lr": 3e-4, "review_every": 12_800, "review_episodes": 50},
            PpoSettings: {"rollout_steps": 12_800, "epochs": 4},
        },
    ),
}


def recipe_for(game: Game, preset: str) -> Recipe:
    """An empty one, if the game's family has none."""
    return _RECIPES.get((game.rules, preset), Recipe())
