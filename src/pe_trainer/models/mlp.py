"""The multilayer perceptron in torch, and its form that a predictor of the immediate reward guides."""

import torch
from torch import Tensor

from pe_core.policies.mlp import MAX_GUIDANCE
from pe_trainer.models.base import Blueprint, Model


class Mlp(Model):
    """ReLU layers."""

    architecture = "mlp"

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.net = self.stack(self.size, *blueprint.hidden, self.space.outputs)

    def network(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self.net(inputs), state


class Guided(Mlp):
    """Q-values, magnified for the moves that are expected to earn or cost much at once."""

    architecture = "guided"
    guide_gain: Tensor
    guide_floor: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.guide = self.stack(self.size, *blueprint.hidden, self.space.outputs)
        self.register_buffer("guide_gain", torch.ones(1))
        self.register_buffer("guide_floor", torch.zeros(1))

    def network(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        special = (self.guide(inputs).abs() - self.guide_floor).clamp(min=0)
        return self.net(inputs) * (self.guide_gain * special).clamp(max=MAX_GUIDANCE).exp(), state

    def reactive(self, inputs: Tensor) -> Tensor:
        """The Q-values alone."""
        return self.by_agent(self.net(self.by_copy(inputs)[0]), inputs)

    def expected_rewards(self, inputs: Tensor) -> Tensor:
        return self.by_agent(self.guide(self.by_copy(inputs)[0]), inputs)
