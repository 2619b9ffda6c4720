"""Fuzzy rules in torch."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from pe_core.policies.fuzzy import peaks
from pe_core.policies.policy import Policy
from pe_core.state import Array
from pe_trainer.models.base import Blueprint, Model
from pe_trainer.models.ensemble import EnsembleMlp


class Fuzzy(Model):
    """Each rule values its picks: by a dueling network, or by a table, which is a network of biases alone."""

    architecture = "fuzzy"

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        spans = blueprint.game.layout(blueprint.team).spans[: self.size]
        self.spans: Tensor
        self.register_buffer("spans", torch.tensor([*spans, *[1.0] * (self.size - len(spans))]).float())
        self._dueling = blueprint.rules == "networks"
        sizes = (*blueprint.hidden, 1 + blueprint.levels) if self._dueling else (blueprint.levels,)
        self.net = EnsembleMlp(len(peaks(self.size)), (self.size, *sizes))
        if not self._dueling:
            self.net.layers[0][0].data.zero_()

    def values(self, inputs: Tensor) -> Tensor:
        """(batch, rules, levels). If dueling: the state's value, plus each advantage less their mean."""
        hidden = inputs.expand(self.net.copies, -1, -1)
        for index, (weight, bias) in enumerate(self.net.layers):
            hidden = torch.baddbmm(bias, hidden.sigmoid() if index else hidden, weight)
        if self._dueling:
            value, advantage = hidden[..., :1], hidden[..., 1:]
            hidden = value + advantage - advantage.mean(-1, keepdim=True)
        return hidden.transpose(0, 1)

    def network(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        held = (inputs / self.spans).clamp(-1, 1)[:, :, None]
        strengths = (1 - (held - torch.from_numpy(peaks(self.size))).abs()).relu().prod(3)
        picks = self.values(inputs).argmax(2).float() * (2 / (self.blueprint.levels - 1)) - 1
        return (strengths * picks).sum(2, keepdim=True), state

    def squash(self, raw: Tensor) -> Tensor:
        """The blend is an action already."""
        return raw

    def weights(self) -> dict[str, Array]:
        """Without the state's value, which decides no pick."""
        weights = super().weights()
        last = {name: weights[name][..., int(self._dueling) :] for name in list(weights)[-2:]}
        return weights | last

    def load(self, policy: Policy) -> None:
        """Rules that differ only in an input that the policy never had all begin alike."""
        known = [self.input_names.index(name) for name in policy.inputs]
        self.spans[known] = torch.tensor(policy.weights["spans"])
        rule = (peaks(self.size)[:, None, known] == peaks(len(known))).all(-1).argmax(-1)
        names = [name for name, _ in self.named_parameters()]
        weights = {name: policy.weights[name][rule] for name in names}
        for name in names[-2:]:
            weights[name] = np.pad(weights[name], [(0, 0), (0, 0), (int(self._dueling), 0)])
        super().load(replace(policy, weights=weights))
