"""Picks the learner for some settings."""

from pe_core.game import Game
from pe_core.policy import Policy
from pe_trainer.actor_critic import ActorCritic
from pe_trainer.learner import Learner
from pe_trainer.ppo import Ppo
from pe_trainer.settings import PpoSettings, Settings


def make_learner(game: Game, team: str, settings: Settings, seed: int, init: Policy | None = None) -> Learner:
    """A learner with random weights, or with those of `init`."""
    kind = Ppo if isinstance(settings, PpoSettings) else ActorCritic
    return kind(game, team, settings, seed, init)
