"""The settings of each learner, and the algorithms, which are presets of them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from pe_core.config import Config
from pe_core.errors import unknown
from pe_core.lens import LensName

CO_TRAINED, PAST, SCRIPTS = "co-trained", "past", "scripts"
Widths = Annotated[tuple[Annotated[int, Field(ge=1, le=2048)], ...], Field(min_length=1, max_length=8)]


class Settings(Config):
    """What all learners share. A step is one decision in one environment."""

    envs: int = Field(256, ge=1, le=65536, description="Environments stepped together.")
    device: Literal["cpu", "cuda"] = Field("cpu", description="Where the networks and the replay are.")
    hidden: Widths = Field((64, 64), description="The actor's hidden layers.")
    critic_hidden: Widths = Field((128, 128), description="Each critic's hidden layers.")
    bfloat16: bool = Field(True, description="Hidden layers learn in it, on a CPU that has it natively.")
    lens: LensName = Field("sight", description="The change of frame ahead of the networks.")
    shared: bool = Field(
        True, description="One actor and critic for the team, rather than one for each agent."
    )
    central: bool = Field(True, description="Critics see the whole team, rather than their own agent.")
    decoupled: bool = Field(True, description="An individual reward goes to its agent alone, not the team.")
    reward_scale: float = Field(0.1, gt=0, description="Multiplies rewards before learning.")
    gamma: float = Field(0.95, gt=0, lt=1, description="The discount for one decision.")
    actor_lr: float = Field(1e-3, gt=0, description="Adam's rate for actors.")
    critic_lr: float = Field(2e-3, gt=0, description="Adam's rate for critics.")
    final_lr: float = Field(0.1, gt=0, le=1, description="The share of those rates left at the run's end.")
    max_gradient: float | None = Field(None, gt=0, description="Clips the norm of each network's gradient.")
    saturation: float = Field(1e-3, ge=0, description="The cost of the actor's squared output before tanh.")
    exploration: float = Field(0.3, gt=0, le=10, description="The standard deviation of action noise.")
    batch: int = Field(256, ge=1, le=65536, description="Transitions in one update.")
    imitation_steps: int = Field(20_000, ge=0, description="Steps in which the game's teacher is imitated.")
    critic_lead: int = Field(300, ge=0, description="Updates of the critics alone, before the actor moves.")
    pool: dict[str, Annotated[float, Field(ge=0)]] = Field(
        {SCRIPTS: 0.6, CO_TRAINED: 0.25, PAST: 0.15},
        description="Each opponent's share of the environments: `scripts`, `co-trained`, `past` or a POLICY.",
    )
    rival: str | None = Field(
        None, description="The co-trained opponent's algorithm; null for these settings."
    )
    past_every: int = Field(50_000, ge=1, description="Steps between versions kept of that opponent.")
    episodes: int | None = Field(None, ge=1, description="Ends the run after this many episodes.")
    review_every: int = Field(50_000, ge=1, description="Steps between validations, at first.")
    review_episodes: int = Field(400, ge=1, le=100_000, description="Validation episodes for each opponent.")


class ActorCriticSettings(Settings):
    """The deterministic actor-critic learner."""

    critics: int = Field(2, ge=1, le=8, description="Critics for each value. The target takes the least.")
    actor_delay: int = Field(2, ge=1, description="Critic updates for each update of actors and targets.")
    tau: float = Field(0.02, gt=0, le=1, description="How far the targets move each time.")
    target_noise: float = Field(0.1, ge=0, description="The standard deviation of noise on target actions.")
    anchor: float = Field(
        0.0, ge=0, description="The cost of leaving the first actor's actions. It fades over the run."
    )
    n_step: int = Field(3, ge=1, le=32, description="Decisions of real reward in a target.")
    buffer: int = Field(300_000, ge=1, le=20_000_000, description="Transitions kept for replay.")
    warmup_steps: int = Field(2_000, ge=1, description="Transitions stored before the first update.")
    steps_per_update: float = Field(64, gt=0, description="Steps collected for each update.")
    prioritised: float = Field(0.0, ge=0, le=1, description="The share of the run with rank-based replay.")
    alpha: float = Field(0.6, ge=0, le=1, description="A transition's priority is (1 / rank) ^ alpha.")
    beta: float = Field(0.5, ge=0, le=1, description="The exponent of the importance weights.")


class PpoSettings(Settings):
    """The proximal policy learner."""

    rollout_steps: int = Field(8192, ge=1, le=4_000_000, description="Steps collected for each iteration.")
    epochs: int = Field(3, ge=1, description="Passes over each rollout.")
    clip: float = Field(0.2, gt=0, description="How far a probability ratio may move.")
    gae_lambda: float = Field(0.9, ge=0, le=1, description="The decay of the advantage estimate.")


_PAPER: dict[str, Any] = {
    "envs": 100,
    "hidden": (64, 64),
    "critic_hidden": (64, 64),
    "lens": "none",
    "shared": False,
    "reward_scale": 1.0,
    "gamma": 0.95,
    "actor_lr": 0.01,
    "critic_lr": 0.01,
    "final_lr": 1.0,
    "max_gradient": 0.5,
    "exploration": 0.5,
    "batch": 1024,
    "imitation_steps": 0,
    "critic_lead": 0,
    "pool": {CO_TRAINED: 1.0},
    "rival": "ddpg",
    "episodes": 60_000,
    "review_every": 20_000,
}
_PAPER_REPLAY = {"tau": 0.01, "target_noise": 0.0, "n_step": 1, "buffer": 1_000_000, "steps_per_update": 100}
_FAMILY: dict[str, dict[str, Any]] = {
    "ddpg": {"central": False, "critics": 1, "actor_delay": 1},
    "maddpg": {"critics": 1, "actor_delay": 1},
    "matd3": {},
    "per-matd3": {"prioritised": 0.5, "decoupled": False},
    "deper-matd3": {"prioritised": 0.5},
}
_PPO_TUNED = {
    "batch": 1024,
    "critic_lead": 48,
    "actor_lr": 1e-3,
    "max_gradient": 1.0,
    "review_every": 100_000,
}
_PPO_PAPER = {"actor_lr": 7e-4, "critic_lr": 7e-4, "max_gradient": 10.0, "shared": True, "gamma": 0.99}
_PPO_PAPER |= {"rollout_steps": 3200, "batch": 3200, "epochs": 10, "gae_lambda": 0.95}
_LIVE: dict[str, Any] = {
    "imitation_steps": 0,
    "buffer": 100_000,
    "warmup_steps": 500,
    "steps_per_update": 1,
    "rollout_steps": 1024,
    "batch": 128,
    "review_every": 2000,
    "review_episodes": 200,
}
_FINE_TUNING: dict[str, Any] = {"actor_lr": 1e-4, "exploration": 0.1, "critic_lead": 1000, "anchor": 1.0}

PRESETS = ("tuned", "published")
ALGORITHMS = (*_FAMILY, "mappo")
DEFAULT_ALGORITHM = "matd3"


def settings_for(
    algo: str,
    preset: str = "tuned",
    changes: Mapping[str, Any] | None = None,
    *,
    live: bool = False,
    fine_tuning: bool = False,
) -> Settings:
    """An algorithm's preset, with some fields changed.

    The tuned preset differs when transitions come `live`, one at a time, and when `fine_tuning` a policy.
    """
    if algo not in ALGORITHMS:
        raise unknown("algorithm", algo, ALGORITHMS)
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    kind = PpoSettings if algo == "mappo" else ActorCriticSettings
    if preset == "published":
        values = _PAPER | (_PPO_PAPER if algo == "mappo" else _PAPER_REPLAY)
    else:
        values = (_PPO_TUNED if algo == "mappo" else {}) | (_LIVE if live else {})
        values |= _FINE_TUNING if fine_tuning else {}
    values = {key: value for key, value in values.items() if key in kind.model_fields}
    return kind.checked({**values, **_FAMILY.get(algo, {}), **(changes or {})})
