"""Training episodes, summed up between two rows of the curves."""

from typing import Any

import numpy as np

from pe_core.game import Game
from pe_core.state import Array
from pe_trainer.algorithms.learner import Feedback


class EpisodeStatistics:
    """Follows each environment's episode, and averages those that end."""

    def __init__(self, game: Game, team: str) -> None:
        self.episodes = 0
        roles, terms = game.roles(team), [f"reward/{term}" for term in game.reward_terms]
        members = np.eye(len(roles))[game.role_numbers(team)]
        self._terms, apart = slice(2, 2 + len(terms)), len(roles) > 1
        self._role_means = (members / members.sum(0))[:, : len(roles) * apart]
        self._names = ("train/success", "train/steps", *terms, *(f"role/{role}" for role in roles if apart))
        self._open = np.zeros((1, len(self._names)))
        self._closed = np.zeros(len(self._names))
        self._counted = 0

    def add(self, feedback: Feedback, success: Array) -> None:
        """Take one decision of each environment."""
        ended = feedback.ended
        rewards = (
            np.einsum("eat->et", feedback.terms) / len(self._role_means),
            np.einsum("eat->ea", feedback.terms) @ self._role_means,
        )
        self._open = self._open + np.column_stack([success, np.ones(len(ended)), *rewards])
        self._closed += self._open[ended].sum(0)
        self._open[ended] = 0.0
        self.episodes += int(ended.sum())

    def cut(self) -> None:
        """Forget the episodes under way."""
        self._open[:] = 0.0

    def take(self) -> dict[str, float]:
        """The means over the episodes that have ended since the last call. Rewards are per agent."""
        count, self._counted = self.episodes - self._counted, self.episodes
        if not count:
            return {}
        means, self._closed = self._closed / count, np.zeros_like(self._closed)
        return dict(zip(self._names, means.tolist(), strict=True)) | {
            "reward/total": float(means[self._terms].sum())
        }

    def state_dict(self) -> dict[str, Any]:
        return {"all": (self.episodes, self._open, self._closed, self._counted)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.episodes, self._open, self._closed, self._counted = state["all"]
