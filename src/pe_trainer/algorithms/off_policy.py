"""The base of the algorithms that replay: n-step transitions, drawn evenly or by priority."""

from typing import NamedTuple

import torch
from torch import Tensor

from pe_core.errors import PeError
from pe_core.spaces import Disc
from pe_trainer.algorithms.base import Algorithm
from pe_trainer.algorithms.settings import ReplaySettings
from pe_trainer.storage.replay import Proportion, Ranking, Replay
from pe_trainer.storage.returns import Frame, n_step


class Batch(NamedTuple):
    """Transitions from the replay buffer."""

    inputs: Tensor  # (batch, agents, width)
    outputs: Tensor  # (batch, agents, outputs)
    reward: Tensor  # (batch, values), summed over `n_step` decisions
    next_inputs: Tensor
    discount: Tensor  # (batch, 1): what the value of `next_inputs` counts for
    weights: Tensor | float = 1.0  # the importance weights of prioritised replay


class OffPolicy(Algorithm):
    """Stores experience, and calls `update` as often as that experience earns."""

    settings: ReplaySettings

    def build(self) -> None:
        settings = self.settings
        sizes = [self.agents * self.width, self.agents * self.game.action_space.outputs, self.values]
        self._columns = [*sizes, sizes[0], 1]
        self.replay = Replay(settings.buffer, sum(self._columns), self.device)
        shape = (settings.buffer if settings.prioritised else 1, settings.alpha, settings.beta)
        lists = self.values if settings.priority == "per-agent" else 1
        self.ranking = Ranking(*shape) if settings.priority == "rank" else Proportion(*shape, lists)
        self.owed = 0.0
        """The updates that experience has earned so far."""

    def update(self, batch: Batch) -> dict[str, Tensor]:
        """One update. Returns figures to log; and for priorities `errors`, squared and (values, batch)."""
        raise NotImplementedError

    def learn(self, frame: Frame) -> dict[str, Tensor]:
        settings, logged = self.settings, dict[str, Tensor]()
        self.remember(frame)
        if self.replay.added > settings.warmup_steps:
            self.owed += self.pace * len(frame.inputs) / settings.steps_per_update
        if settings.final_beta is not None:
            self.ranking.beta = settings.beta + (settings.final_beta - settings.beta) * self.progress
        while self.updates < self.owed and not self.out_of_time():
            if self._prioritising:
                places, weights = self.ranking.draw(settings.batch, self.random)
                logged |= self.update(self.batch(self.replay.take(places), self.tensor(weights)))
                if "errors" not in logged:
                    raise PeError("algo.prioritised needs an algorithm whose `update` returns its `errors`.")
                self.ranking.update(places, logged["errors"].numpy(force=True))
            else:
                logged |= self.update(
                    self.batch(self.replay.take(self.replay.draw(settings.batch, self.random)))
                )
            logged.pop("errors", None)
            self.updates += 1
        return logged

    @property
    def _prioritising(self) -> bool:
        return self.progress <= self.settings.prioritised > 0

    def remember(self, frame: Frame) -> None:
        """Store a frame with its action as the game took it, once its n-step return is known."""
        actor, outputs = self.actor, frame.outputs
        if not actor.space.choices:
            outputs = actor.to_outputs(actor.to_action(outputs, frame.inputs).clamp(-1, 1), frame.inputs)
        if isinstance(actor.space, Disc):
            outputs = outputs / ((outputs * outputs) @ actor.ones).sqrt_().clamp_(min=1)
        inputs, outputs = self.in_team_order(frame.inputs, outputs)
        (next_inputs,) = self.in_team_order(frame.next_inputs)
        self.rollout.append(frame._replace(inputs=inputs, outputs=outputs, next_inputs=next_inputs))
        if len(self.rollout) == self.settings.n_step:
            self.store_oldest()

    def store_oldest(self) -> None:
        """Move the oldest frame into the replay buffer."""
        parts = n_step(self.rollout)[:5]
        places = self.replay.add(torch.cat([part.reshape(len(part), -1) for part in parts], dim=1))  # type: ignore[union-attr,arg-type]
        if self._prioritising:
            self.ranking.add(places, len(self.replay))
        del self.rollout[0]

    def batch(self, rows: Tensor, weights: Tensor | float = 1.0) -> Batch:
        """Rows of the replay buffer, in their parts."""
        inputs, outputs, reward, next_inputs, discount = rows.split(self._columns, dim=1)
        inputs, outputs, next_inputs = (
            part.view(len(rows), self.agents, -1) for part in (inputs, outputs, next_inputs)
        )
        return Batch(inputs, outputs, reward, next_inputs, discount, weights)
