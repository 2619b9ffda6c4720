"""The settings of each learner, and the algorithms, which are presets of them."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from pe_core.config import Config
from pe_core.errors import PeError, unknown
from pe_core.game import Game
from pe_core.policies.heads import suits
from pe_core.policies.transforms import LensName
from pe_trainer.runs.recipes import recipe_for

CO_TRAINED, PAST, SCRIPTS, LADDER = "co-trained", "past", "scripts", "ladder"
Widths = Annotated[tuple[Annotated[int, Field(ge=1, le=2048)], ...], Field(min_length=1, max_length=8)]


class Settings(Config):
    """What all learners share. A step is one decision in one environment."""

    family: ClassVar[str]
    envs: int = Field(256, ge=1, le=65536, description="Environments stepped together.")
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Where the networks and the replay are; `auto` for the faster."
    )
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
    exploration: float = Field(
        0.3, gt=0, le=10, description="The standard deviation of action noise; among choices, a temperature."
    )
    batch: int = Field(256, ge=1, le=65536, description="Transitions in one update.")
    imitation_steps: int = Field(20_000, ge=0, description="Steps in which the game's teacher is imitated.")
    critic_lead: int = Field(300, ge=0, description="Updates of the critics alone, before the actor moves.")
    pool: dict[str, Annotated[float, Field(ge=0)]] = Field(
        {LADDER: 0.6, CO_TRAINED: 0.25, PAST: 0.15},
        description="Shares of the environments for `scripts`, `ladder`, `co-trained`, `past` or a POLICY.",
    )
    rival: str | None = Field(
        None, description="The co-trained opponent's algorithm; null for these settings."
    )
    past_every: int = Field(50_000, ge=1, description="Steps between versions kept of that opponent.")
    episodes: int | None = Field(None, ge=1, description="Ends the run after this many episodes.")
    review_every: int = Field(50_000, ge=1, description="Steps between validations, at first.")
    review_episodes: int = Field(400, ge=1, le=100_000, description="Validation episodes for each opponent.")


class ReplaySettings(Settings):
    """The learners that replay their experience."""

    n_step: int = Field(3, ge=1, le=32, description="Decisions of real reward in a target.")
    buffer: int = Field(300_000, ge=1, le=20_000_000, description="Transitions kept for replay.")
    warmup_steps: int = Field(2_000, ge=1, description="Transitions stored before the first update.")
    steps_per_update: float = Field(64, gt=0, description="Steps collected for each update.")
    prioritised: float = Field(0.0, ge=0, le=1, description="The share of the run with prioritised replay.")
    alpha: float = Field(0.6, ge=0, le=1, description="The exponent of a transition's priority.")
    beta: float = Field(0.5, ge=0, le=1, description="The exponent of the importance weights.")
    final_beta: float | None = Field(None, ge=0, le=1, description="What beta rises to, if it does.")
    priority: Literal["rank", "size", "per-agent"] = Field(
        "rank", description="By the TD error's `rank`, its `size`, or its size `per-agent`."
    )


class ActorCriticSettings(ReplaySettings):
    """The deterministic actor-critic learner."""

    family: ClassVar[str] = "actor-critic"
    critics: int = Field(2, ge=1, le=8, description="Critics for each value. The target takes the least.")
    averaged: bool = Field(False, description="It takes their mean instead, and actors follow a random one.")
    actor_delay: int = Field(2, ge=1, description="Critic updates for each update of actors and targets.")
    tau: float = Field(0.02, gt=0, le=1, description="How far the targets move each time.")
    target_noise: float = Field(0.1, ge=0, description="The standard deviation of noise on target actions.")
    anchor: float = Field(
        0.0, ge=0, description="The cost of leaving the first actor's actions. It fades over the run."
    )


class PpoSettings(Settings):
    """The proximal policy learner."""

    family: ClassVar[str] = "ppo"
    rollout_steps: int = Field(8192, ge=1, le=4_000_000, description="Steps collected for each iteration.")
    epochs: int = Field(3, ge=1, description="Passes over each rollout.")
    clip: float = Field(0.2, gt=0, description="How far a probability ratio may move.")
    gae_lambda: float = Field(0.9, ge=0, le=1, description="The decay of the advantage estimate.")


class RolePpoSettings(PpoSettings):
    """PPO with a policy for each role, and an adaptive KL penalty in place of the clip."""

    shared: Literal[False] = Field(False, description="Only agents of one role share networks.")
    kl_target: float = Field(0.02, gt=0, description="How far a role's policy should move in an iteration.")
    staged: bool = Field(False, description="Learn the common reward first, with the role head frozen.")
    level_window: int = Field(4, ge=1, description="Iterations over which its return must have levelled off.")
    last_stage_one: float = Field(0.3, ge=0, le=1, description="The most of the run that this may take.")
    swing: float = Field(0.0, ge=0, lt=1, description="The share by which the KL targets swing at first.")
    swing_period: float = Field(8, gt=0, description="Iterations in one swing there and back.")


class QSettings(ReplaySettings):
    """The Q-learner. `actor_lr` is the Q-network's rate, and `critic_lr` the guide's."""

    family: ClassVar[str] = "q"
    central: Literal[False] = Field(False, description="Each agent learns its own return.")
    copy_every: int = Field(200, ge=1, description="Updates between copies to the target network.")
    first_q: float = Field(0.1, description="Where the Q-values start.")
    first_greed: float = Field(0.1, ge=0, le=1, description="The chance of a greedy move at first.")
    greedy_from: float = Field(0.5, gt=0, le=1, description="The share of the run after which it is 1.")
    guide_updates: int = Field(0, ge=0, description="Updates of the reward's predictor; 0 for none.")


class FuzzySettings(Settings):
    """The fuzzy learners, which learn from each step as it comes."""

    family: ClassVar[str] = "fuzzy"
    device: Literal["cpu"] = Field("cpu", description="The rules are too small for another.")
    lens: Literal["none"] = Field("none", description="The rules read the observation itself.")
    imitation_steps: Literal[0] = Field(0, description="The rules are not imitated.")
    rules: Literal["networks", "table", "evolution"] = Field("table", description="What makes their picks.")
    levels: int = Field(7, ge=2, le=256, description="Evenly spaced actions that a rule picks from.")
    epsilon: float = Field(0.3, ge=0, le=1, description="The chance that a rule picks at random.")
    q_step: float = Field(0.3, gt=0, le=1, description="How far a value is moved towards its target.")
    trace: float = Field(0.0, ge=0, le=1, description="Lambda, the decay of a table's eligibility traces.")
    population: int = Field(20, ge=2, le=100_000, description="Rule sets that evolution keeps.")
    mutation: float = Field(0.1, ge=0, le=1, description="The chance that a child's pick is drawn anew.")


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
_MADDPG = {"critics": 1, "actor_delay": 1}
_PROPORTIONAL = {"prioritised": 1.0, "priority": "per-agent", "beta": 0.4, "final_beta": 1.0}
_DQN = {"imitation_steps": 0, "exploration": 0.02}
_GUIDED = {"guide_updates": 1000, "prioritised": 1.0, "priority": "size", "beta": 0.0, "final_beta": 1.0}
_FUZZY = {"lens": "none", "gamma": 0.9, "reward_scale": 1.0, "hidden": (10, 10, 10), "imitation_steps": 0}
_FAMILY: dict[str, tuple[type[Settings], dict[str, Any]]] = {
    "ddpg": (ActorCriticSettings, _MADDPG | {"central": False}),
    "maddpg": (ActorCriticSettings, _MADDPG),
    "matd3": (ActorCriticSettings, {}),
    "per-matd3": (ActorCriticSettings, {"prioritised": 0.5, "decoupled": False}),
    "deper-matd3": (ActorCriticSettings, {"prioritised": 0.5}),
    "per-maddpg": (ActorCriticSettings, _MADDPG | _PROPORTIONAL),
    "p3c-maddpg": (ActorCriticSettings, _MADDPG | _PROPORTIONAL | {"critics": 3, "averaged": True}),
    "mappo": (PpoSettings, {}),
    "ippo": (RolePpoSettings, {"shared": False, "central": False}),
    "balanced-ppo": (RolePpoSettings, {"shared": False, "central": False, "staged": True, "swing": 0.8}),
    "double-dqn": (QSettings, _DQN | {"central": False, "n_step": 1}),
    "guided-dqn": (QSettings, _DQN | _GUIDED | {"central": False, "n_step": 3}),
    "fuzzy-dqn": (FuzzySettings, _FUZZY | {"rules": "networks"}),
    "fuzzy-q": (FuzzySettings, _FUZZY),
    "fuzzy-q-lambda": (FuzzySettings, _FUZZY | {"trace": 0.7}),
    "fuzzy-ga": (FuzzySettings, _FUZZY | {"rules": "evolution"}),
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
_PPO_FINE_TUNING = {"critic_lead": 100}
"""PPO's clip keeps its steps small already. At a gentler rate it does not adapt to a changed robot."""

PRESETS = ("tuned", "published")
ALGORITHMS = tuple(_FAMILY)


def algorithms_for(game: Game, team: str, *, live: bool = False) -> list[str]:
    """Those that can give the team's kind of action. A `live` transition lacks a fuzzy rule's picks."""
    fits = {QSettings: game.action_space.choices > 0, FuzzySettings: suits("fuzzy", game, team) and not live}
    return [algo for algo, (kind, _) in _FAMILY.items() if fits.get(kind, True)]


def default_algorithm(game: Game, team: str, preset: str, *, live: bool, scarce: bool) -> str:
    """The game's own, if it fits. Only a learner with replay makes the most of `scarce` transitions."""
    algo = recipe_for(game, preset).algo
    wasteful = scarce and not issubclass(_FAMILY[algo][0], ReplaySettings)
    return algo if algo in algorithms_for(game, team, live=live) and not wasteful else "matd3"


def check_algorithm(algo: str, game: Game, team: str, *, live: bool = False) -> None:
    """Refuse one that cannot train the team, and list those that can."""
    fitting = algorithms_for(game, team, live=live)
    if algo not in ALGORITHMS:
        raise unknown("algorithm", algo, fitting)
    if algo not in fitting:
        needs = (
            "a choice among moves"
            if _FAMILY[algo][0] is QSettings
            else "a lone robot with one action and a few features, in the batched simulator"
        )
        raise PeError(
            f"{algo} needs {needs}, so it cannot train the {team} of '{game.name}' here."
            f" These can: {', '.join(fitting)}."
        )


def settings_for(
    algo: str,
    preset: str = "tuned",
    changes: Mapping[str, Any] | None = None,
    *,
    game: Game | None = None,
    live: bool = False,
    fine_tuning: bool = False,
) -> Settings:
    """An algorithm's preset, as the `game` has it, with some fields changed.

    The tuned preset differs when transitions come `live`, one at a time, and when `fine_tuning` a policy.
    """
    if algo not in ALGORITHMS:
        raise unknown("algorithm", algo, ALGORITHMS)
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    kind, own = _FAMILY[algo]
    ppo, recipe = kind.family == "ppo", recipe_for(game, preset).settings_of(kind.family)
    if preset == "published":
        values = _PAPER | (_PPO_PAPER if ppo else _PAPER_REPLAY) | recipe
    else:
        values = (_PPO_TUNED if ppo else {}) | recipe
        if live:
            values |= _LIVE | recipe_for(game, preset).live.get(kind.family, {})
        if fine_tuning:
            values |= _PPO_FINE_TUNING if ppo and not live else _FINE_TUNING
    values = {key: value for key, value in values.items() if key in kind.model_fields}
    return kind.checked({**values, **own, **(changes or {})})
