"""Picks the learner for some settings."""

from pe_core.game import Game
from pe_core.policies.policy import Policy
from pe_trainer.algorithms import settings as kinds
from pe_trainer.algorithms.actor_critic import ActorCritic
from pe_trainer.algorithms.fuzzy import FuzzyDqn, FuzzyGa, FuzzyQ
from pe_trainer.algorithms.learner import Learner
from pe_trainer.algorithms.ppo import Ppo
from pe_trainer.algorithms.q_learning import QLearner
from pe_trainer.algorithms.role_ppo import RolePpo

_LEARNERS: dict[type[kinds.Settings], type[Learner]] = {
    kinds.ActorCriticSettings: ActorCritic,
    kinds.PpoSettings: Ppo,
    kinds.RolePpoSettings: RolePpo,
    kinds.QSettings: QLearner,
}
_FUZZY: dict[str, type[Learner]] = {"networks": FuzzyDqn, "table": FuzzyQ, "evolution": FuzzyGa}


def make_learner(
    game: Game, team: str, settings: kinds.Settings, seed: int, init: Policy | None = None
) -> Learner:
    """A learner with random weights, or with those of `init`."""
    kind = _FUZZY[settings.rules] if isinstance(settings, kinds.FuzzySettings) else _LEARNERS[type(settings)]
    return kind(game, team, settings, seed, init)
