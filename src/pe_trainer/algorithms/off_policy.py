"""What the actor-critic and the Q-learner share: n-step transitions, replayed evenly or by priority."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from pe_core.spaces import Disc
from pe_trainer.algorithms.learner import Experience, Learner
from pe_trainer.algorithms.settings import ReplaySettings
from pe_trainer.storage.replay import Proportion, Ranking, Replay
from pe_trainer.storage.returns import n_step


class OffPolicy(Learner):
    """Stores experience, and calls `update` as often as that experience earns."""

    settings: ReplaySettings

    def _build(self) -> None:
        settings = self.settings
        sizes = [self.agents * self.lens.size, self.agents * self.game.action_space.outputs, self.values]
        self._columns = [*sizes, sizes[0], 1]
        self.replay = Replay(settings.buffer, sum(self._columns), self.device)
        shape = (settings.buffer if settings.prioritised else 1, settings.alpha, settings.beta)
        lists = self.values if settings.priority == "per-agent" else 1
        self._ranking = Ranking(*shape) if settings.priority == "rank" else Proportion(*shape, lists)
        self.parts |= {"replay": self.replay, "ranking": self._ranking}

    def _learn(self, experience: Experience, progress: float) -> dict[str, Tensor]:
        settings = self.settings
        self.remember(experience, progress)
        losses: dict[str, Tensor] = {}
        if self.replay.added > settings.warmup_steps:
            self.owed += self.pace * len(experience.obs) / settings.steps_per_update
        if settings.final_beta is not None:
            self._ranking.beta = settings.beta + (settings.final_beta - settings.beta) * self.progress
        while self.updates < self.owed:
            if self.progress <= settings.prioritised > 0:
                places, weights = self._ranking.draw(settings.batch, self.random)
                errors = self.update(self.replay.take(places), self.tensor(weights), losses)
                self._ranking.update(places, errors.numpy(force=True))
            else:
                self.update(self.replay.take(self.replay.draw(settings.batch, self.random)), 1.0, losses)
        return losses

    def remember(self, experience: Experience, progress: float = 0.0) -> None:
        """Store experience, once enough has followed it for an n-step return."""
        action = experience.action if self.game.action_space.choices else experience.action.clip(-1, 1)
        frame = self.frame(replace(experience, action=action))
        if isinstance(self.game.action_space, Disc):
            frame = frame._replace(
                outputs=frame.outputs / np.linalg.norm(frame.outputs, axis=-1, keepdims=True).clip(1)
            )
        self.frames.append(frame)
        if len(self.frames) == self.settings.n_step:
            self.store_oldest(progress)

    def store_oldest(self, progress: float = 0.0) -> None:
        """Move the oldest frame into the replay buffer."""
        parts = n_step(self.frames)[:5]
        places = self.replay.add(np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1))
        if min(progress, 1.0) <= self.settings.prioritised > 0:
            self._ranking.add(places, len(self.replay))
        del self.frames[0]

    def unpack(self, rows: Tensor) -> tuple[Tensor, ...]:
        """Inputs, outputs, reward, next inputs and discount."""
        inputs, outputs, reward, next_inputs, discount = rows.split(self._columns, dim=1)
        inputs, outputs, next_inputs = (
            part.view(len(rows), self.agents, -1) for part in (inputs, outputs, next_inputs)
        )
        return inputs, outputs, reward, next_inputs, discount

    def update(self, rows: Tensor, weights: Tensor | float, losses: dict[str, Tensor]) -> Tensor:
        """One update from replay rows. Returns the squared TD errors, (values, rows)."""
        raise NotImplementedError
