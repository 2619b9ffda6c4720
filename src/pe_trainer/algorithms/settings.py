"""The settings of each kind of algorithm, which `--set algo.KEY=VALUE` changes. They need no torch."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, model_validator

from pe_core.config import Config
from pe_core.errors import PeError, unknown
from pe_core.policies.provenance import LADDER
from pe_core.policies.transforms import Lens

CO_TRAINED, PAST = "co-trained", "past"
TINY, MANY = 1e-12, 10**12
Widths = Annotated[tuple[Annotated[int, Field(ge=1, le=2048)], ...], Field(min_length=1, max_length=8)]


class Settings(Config):
    """What all algorithms share. A step is one decision in one environment."""

    actors: ClassVar[tuple[str, ...]] = ("mlp", "gru", "attention", "moves")
    envs: int = Field(256, ge=1, le=65536, description="Environments stepped together.")
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Where the networks and the replay are; `auto` for the faster."
    )
    simulator: Literal["cpu", "cuda"] = Field(
        "cpu", description="Where the games are played. `cuda` has been compiled, and never run."
    )
    actor: str = Field("mlp", description="The network: `mlp`, `gru`, `attention`, `moves` or module:Class.")
    hidden: Widths = Field((64, 64), description="The actor's hidden layers.")
    memory: int = Field(64, ge=1, le=2048, description="The size of a `gru` actor's state.")
    critic: Literal["concat", "pooled"] = Field(
        "concat", description="A central critic takes its agents side by side, or `pooled` into their mean."
    )
    privileged: bool = Field(False, description="Critics also see the true state, which actors never do.")
    critic_hidden: Widths = Field((128, 128), description="Each critic's hidden layers.")
    bfloat16: bool = Field(True, description="Hidden layers learn in it, on a CPU that has it natively.")
    lens: Lens = Field("sight", description="The observation transform ahead of the networks.")
    shared: bool = Field(
        True, description="One actor and critic for the team, rather than one for each agent."
    )
    central: bool = Field(True, description="Critics see the whole team, rather than their own agent.")
    decoupled: bool = Field(True, description="An individual reward goes to its agent alone, not the team.")
    reward_scale: float = Field(0.1, ge=TINY, le=1e4, description="Multiplies rewards before learning.")
    gamma: float = Field(0.95, ge=TINY, lt=1, description="The discount for one decision.")
    bootstrap: bool = Field(False, description="Value an episode's end as if play went on.")
    actor_lr: float = Field(1e-3, ge=TINY, le=10, description="Adam's rate for actors.")
    critic_lr: float = Field(2e-3, ge=TINY, le=10, description="Adam's rate for critics.")
    final_lr: float = Field(0.1, ge=TINY, le=1, description="The share of those rates left at the run's end.")
    max_gradient: float | None = Field(
        None, ge=TINY, le=1e6, description="Clips the norm of each network's gradient."
    )
    saturation: float = Field(
        1e-3, ge=0, le=1e3, description="The cost of the actor's squared output before tanh."
    )
    exploration: float = Field(
        0.3,
        ge=1e-4,
        le=10,
        description="The standard deviation of action noise; among choices, a temperature.",
    )
    batch: int = Field(256, ge=1, le=65536, description="Transitions in one update.")
    teacher: str | None = Field(None, description="The script that the actor imitates first (DAgger).")
    imitation_steps: int = Field(20_000, ge=0, le=MANY, description="Steps in which it is imitated.")
    critic_lead: int = Field(
        300, ge=0, le=MANY, description="Critic warm-up: updates before the actor moves."
    )
    pool: dict[str, Annotated[float, Field(ge=0, le=1e6)]] = Field(
        {LADDER: 0.6, CO_TRAINED: 0.25, PAST: 0.15},
        description="The league: shares for `scripts`, `ladder`, `co-trained`, `past` or a POLICY.",
    )
    hardness: float = Field(
        1.0, ge=0, le=10, description="How much more often harder opponents are drawn; 0 for fixed shares."
    )
    held_out: tuple[str, ...] = Field((), description="Rungs left out of the pool's groups and validation.")
    rival: str | None = Field(
        None, description="The self-play opponent's algorithm; null for these settings."
    )
    past_every: int = Field(50_000, ge=1, le=MANY, description="Steps between snapshots of that opponent.")
    episodes: int | None = Field(None, ge=1, le=MANY, description="Ends the run after this many episodes.")
    review_every: int = Field(50_000, ge=1, le=MANY, description="Steps between evaluations, at first.")
    reviews: int = Field(0, ge=0, le=10_000, description="Further evaluations, spread evenly over the run.")
    review_episodes: int = Field(400, ge=1, le=100_000, description="Evaluation episodes for each opponent.")

    @model_validator(mode="after")
    def _names_an_actor_and_a_critic(self) -> "Settings":
        if self.actor not in self.actors and not (":" in self.actor and "mlp" in self.actors):
            raise unknown("actor", self.actor, [*self.actors, *["module:Class"] * ("mlp" in self.actors)])
        if self.critic == "pooled" and not (self.shared and self.central):
            raise PeError("A pooled critic is the whole team's, so it needs algo.shared and algo.central.")
        return self


class ReplaySettings(Settings):
    """The algorithms that replay their experience."""

    n_step: int = Field(3, ge=1, le=32, description="Decisions of real reward in a target.")
    buffer: int = Field(300_000, ge=1, le=20_000_000, description="Transitions kept for replay.")
    warmup_steps: int = Field(2_000, ge=1, le=MANY, description="Transitions stored before the first update.")
    steps_per_update: float = Field(64, ge=1e-3, le=MANY, description="Steps collected for each update.")
    prioritised: float = Field(0.0, ge=0, le=1, description="The share of the run with prioritised replay.")
    alpha: float = Field(0.6, ge=0, le=1, description="The exponent of a transition's priority.")
    beta: float = Field(0.5, ge=0, le=1, description="The exponent of the importance weights.")
    final_beta: float | None = Field(None, ge=0, le=1, description="What beta rises to, if it does.")
    priority: Literal["rank", "size", "per-agent"] = Field(
        "rank", description="By the TD error's `rank`, its `size`, or its size `per-agent`."
    )


class ActorCriticSettings(ReplaySettings):
    """The deterministic actor-critics."""

    critics: int = Field(2, ge=1, le=8, description="Critics for each value. The target takes the least.")
    averaged: bool = Field(False, description="It takes their mean instead, and actors follow a random one.")
    actor_delay: int = Field(
        2, ge=1, le=10_000, description="Critic updates for each update of actors and targets."
    )
    tau: float = Field(0.02, ge=TINY, le=1, description="How far the targets move each time.")
    target_noise: float = Field(
        0.1, ge=0, le=10, description="The standard deviation of noise on target actions."
    )
    anchor: float = Field(
        0.0, ge=0, le=1e4, description="The cost of leaving the first actor's actions. It fades over the run."
    )


class PpoSettings(Settings):
    """Proximal policy optimisation. Its noise starts at `exploration`."""

    rollout_steps: int = Field(8192, ge=1, le=4_000_000, description="Steps collected for each iteration.")
    epochs: int = Field(3, ge=1, le=1000, description="Passes over each rollout.")
    clip: float = Field(0.2, ge=1e-4, le=100, description="How far a probability ratio may move.")
    gae_lambda: float = Field(0.9, ge=0, le=1, description="The decay of the advantage estimate.")
    sequence: int = Field(
        16, ge=1, le=1024, description="Decisions through which an actor's memory is trained."
    )
    noise_lr: float = Field(1e-3, ge=0, le=1, description="Adam's rate for the log of the noise; 0 fixes it.")
    entropy_bonus: float = Field(0.0, ge=0, le=10, description="The weight of the policy's entropy.")
    expert: str | None = Field(
        None, description="A POLICY that is shown the true state, and whose actions the actor is drawn to."
    )
    expert_weight: float = Field(60.0, ge=0, le=1e4, description="How strongly, beside PPO's objective.")

    @model_validator(mode="after")
    def _shows_the_expert_the_truth(self) -> "PpoSettings":
        if self.expert and not self.privileged:
            raise PeError("algo.expert acts on the true state, so it needs algo.privileged=true.")
        return self


class RolePpoSettings(PpoSettings):
    """PPO with a policy for each role, and an adaptive KL penalty in place of the clip."""

    shared: Literal[False] = Field(False, description="Only agents of one role share networks.")
    kl_target: float = Field(
        0.02, ge=1e-6, le=100, description="How far a role's policy should move in an iteration."
    )
    staged: bool = Field(False, description="Learn the common reward first, with the role head frozen.")
    level_window: int = Field(
        4, ge=1, le=10_000, description="Iterations over which its return must have levelled off."
    )
    last_stage_one: float = Field(0.3, ge=0, le=1, description="The most of the run that this may take.")
    swing: float = Field(0.0, ge=0, lt=1, description="The share by which the KL targets swing at first.")
    swing_period: float = Field(8, ge=0.01, le=1e6, description="Iterations in one swing there and back.")


class QSettings(ReplaySettings):
    """Q-learning. `actor_lr` is the Q-network's rate, and `critic_lr` the guide's."""

    central: Literal[False] = Field(False, description="Each agent learns its own return.")
    privileged: Literal[False] = Field(False, description="The actor is its own critic.")
    copy_every: int = Field(200, ge=1, le=MANY, description="Updates between copies to the target network.")
    first_q: float = Field(0.1, ge=-1e4, le=1e4, description="Where the Q-values start.")
    first_greed: float = Field(0.1, ge=0, le=1, description="The chance of a greedy move at first.")
    greedy_from: float = Field(0.5, ge=1e-6, le=1, description="The share of the run after which it is 1.")
    guide_updates: int = Field(0, ge=0, le=MANY, description="Updates of the reward's predictor; 0 for none.")
    guide_floor: float = Field(
        0.5, ge=0, le=1e4, description="An expected reward, scaled, beyond which a move is special."
    )
    guide_until: float | None = Field(
        0.5, ge=1e-6, le=1, description="The share of the run over which guidance fades; null keeps it."
    )

    @model_validator(mode="after")
    def _guides_only_an_mlp(self) -> "QSettings":
        if self.guide_updates and self.actor != "mlp":
            raise PeError("A guide is for the actor `mlp`. With another, use --algo double-dqn.")
        return self


class FuzzySettings(Settings):
    """The fuzzy algorithms, which learn from each step as it comes."""

    actors: ClassVar[tuple[str, ...]] = ("fuzzy",)
    actor: str = Field("fuzzy", description="The rules are the actor.")
    privileged: Literal[False] = Field(False, description="They have no critic.")
    device: Literal["cpu"] = Field("cpu", description="The rules are too small for another.")
    lens: Literal["none"] = Field("none", description="The rules read the observation itself.")
    imitation_steps: Literal[0] = Field(0, description="The rules are not imitated.")
    rules: Literal["networks", "table", "evolution"] = Field("table", description="What makes their picks.")
    levels: int = Field(7, ge=2, le=256, description="Evenly spaced actions that a rule picks from.")
    epsilon: float = Field(0.3, ge=0, le=1, description="The chance that a rule picks at random.")
    q_step: float = Field(0.3, ge=TINY, le=1, description="How far a value is moved towards its target.")
    trace: float = Field(0.0, ge=0, le=1, description="Lambda, the decay of a table's eligibility traces.")
    population: int = Field(20, ge=2, le=100_000, description="Rule sets that evolution keeps.")
    mutation: float = Field(0.1, ge=0, le=1, description="The chance that a child's pick is drawn anew.")
