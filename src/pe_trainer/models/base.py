"""What every actor in torch shares: its inputs, its actions, and the way to and from a policy."""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from pe_core.game import Game
from pe_core.policies import transforms
from pe_core.policies.mlp import DISC_EPSILON
from pe_core.policies.policy import Policy
from pe_core.spaces import Disc
from pe_core.state import Array
from pe_trainer.models.ensemble import EnsembleMlp
from pe_trainer.models.transforms import TRANSFORMS


@dataclass(frozen=True)
class Blueprint:
    """An actor's shape. The fields after `copies` are the settings of the same names."""

    game: Game
    team: str
    copies: int = 1
    """1 if the team shares the actor; otherwise the team's size."""
    actor: str = "mlp"
    lens: str = "none"
    hidden: tuple[int, ...] = ()
    memory: int = 64
    rules: str = "table"
    levels: int = 7
    dtype: torch.dtype = torch.float32
    """What the hidden layers are worked out in."""


class Model(nn.Module):
    """Maps inputs, (batch, agents, width), to raw outputs. A subclass gives `network`.

    Inputs are the transformed observation, then the actor's state, and then anything that only a critic may
    see. So an algorithm needs to know nothing of memory or of privileged state.
    """

    architecture: ClassVar[str]
    """The name of its twin in `pe_core.policies.policy.NETWORKS`."""
    state_size = 0
    net: EnsembleMlp
    ones: Tensor
    """A product with it sums a short last axis several times as quickly as `sum` does."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint, self.copies, self.space = blueprint, blueprint.copies, blueprint.game.action_space
        layout = blueprint.game.layout(blueprint.team)
        self.transform = TRANSFORMS[blueprint.lens](layout, self.space.planar)
        self.input_names = transforms.TRANSFORMS[blueprint.lens].input_names(layout)
        self.size = len(self.input_names)
        self.for_critics = list(range(self.size))
        """Which of those inputs critics are given."""
        self.register_buffer("ones", torch.ones(self.space.outputs, self.space.outputs), persistent=False)

    def network(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs and the next state, (copies, batch, size). With no `state_size` that is unused."""
        raise NotImplementedError

    def stack(self, *sizes: int, inner: bool = False) -> EnsembleMlp:
        """New layers, with a copy for each of the actor's."""
        return EnsembleMlp(self.copies, sizes, self.blueprint.dtype, inner=inner)

    def forward(self, inputs: Tensor) -> Tensor:
        """Raw outputs: each choice's score, or what `squash` turns into an action."""
        return self.by_agent(self.network(*self.by_copy(inputs))[0], inputs)

    def step(self, inputs: Tensor) -> tuple[Tensor, Any]:
        """The raw outputs, and the next state if it has one."""
        if not self.state_size:
            return self.forward(inputs), None
        outputs, state = self.network(*self.by_copy(inputs))
        return self.by_agent(outputs, inputs), self.by_agent(state, inputs)

    def unroll(self, inputs: Tensor, follows: Tensor) -> Tensor:
        """Raw outputs for inputs with time first. The state carries on where the next step `follows`."""
        if not self.state_size:
            return self(inputs.flatten(0, 1)).unflatten(0, inputs.shape[:2])
        state, outputs = inputs[0, ..., self.size : self.size + self.state_size], []
        for now, goes_on in zip(inputs[..., : self.size], follows, strict=True):
            raw, state = self.step(torch.cat([now, state], dim=-1))
            outputs.append(raw)
            state = state * goes_on[:, None, None]
        return torch.stack(outputs)

    def reactive(self, inputs: Tensor) -> Tensor:
        """The raw outputs that imitation fits. Its samples are single steps, which can teach no memory."""
        return self(inputs)

    def squash(self, raw: Tensor) -> Tensor:
        """Raw outputs, within the game's limits. A choice is one-hot, with the gradient of its softmax."""
        if self.space.choices:
            soft = raw.softmax(-1)
            hard = torch.zeros_like(raw).scatter_(-1, raw.argmax(-1, keepdim=True), 1.0)
            return hard + soft - soft.detach()
        if not isinstance(self.space, Disc):
            return raw.tanh()
        size = ((raw * raw) @ self.ones + DISC_EPSILON).sqrt()
        return raw * (size.tanh() / size)

    def to_action(self, outputs: Tensor, inputs: Tensor) -> Tensor:
        """The game's action for squashed outputs: the number of a choice, or a vector turned back."""
        if self.space.choices:
            return outputs.argmax(-1, keepdim=True).float()
        return self.transform.to_action(outputs, inputs)

    def to_outputs(self, action: Tensor, inputs: Tensor) -> Tensor:
        """The reverse of `to_action`."""
        if self.space.choices:
            return nn.functional.one_hot(
                action[..., 0].long() % self.space.choices, self.space.choices
            ).float()
        return self.transform.to_action(action, inputs, -1.0)

    def by_copy(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The observation and any state among inputs, as `network` takes them."""
        rows = inputs.reshape(1, -1, inputs.shape[-1]) if self.copies == 1 else inputs.transpose(0, 1)
        if rows.shape[-1] == self.size:
            return rows, rows
        return rows[..., : self.size], rows[..., self.size : self.size + self.state_size]

    def by_agent(self, rows: Tensor, inputs: Tensor) -> Tensor:
        """The reverse of `by_copy`, for a result of those inputs."""
        if self.copies == 1:
            return rows.reshape(inputs.shape[0], inputs.shape[1], rows.shape[-1])
        return rows.transpose(0, 1)

    def shift_outputs(self, by: float) -> None:
        self.net.layers[-1][1].data += by

    def tie(self, members: Tensor) -> None:
        """Keep the copies of each role equal. `members` is (copies, roles)."""
        tie_copies(self, members)

    def weights(self) -> dict[str, Array]:
        """A copy of the weights, as a policy holds them."""
        return {name: tensor.numpy(force=True).copy() for name, tensor in self.state_dict().items()}

    def policy(self, **about: Any) -> Policy:
        """The actor as it is now, to play without torch."""
        own = self.blueprint
        return Policy(own.game, own.team, self.weights(), self.architecture, own.lens, **about)

    @torch.no_grad()
    def load(self, policy: Policy) -> None:
        """Take a policy's weights, and so its actions. Inputs that it never had get weights of zero."""
        own_rows, given_rows = self.policy().network.rows, policy.network.rows
        for name, tensor in self.state_dict().items():
            if name in given_rows:
                given, places = torch.tensor(policy.weights[name]), own_rows[name]
                tensor.zero_()
                for row, feature in enumerate(given_rows[name]):
                    if feature in places:
                        tensor[:, places.index(feature)] = given[:, row]
            elif name in policy.weights:
                tensor.copy_(torch.tensor(policy.weights[name]))

    @classmethod
    def of(cls, policy: Policy) -> "Model":
        """The twin of a policy."""
        network = policy.network
        model = cls(Blueprint(policy.game, policy.team, network.copies, lens=policy.lens, **network.settings))
        model.load(policy)
        return model


def tie_copies(network: nn.Module, members: Tensor) -> None:
    """Make the copies of each role equal, and give them the sum of their gradients from now on."""
    same = members @ members.T
    for tensor in network.parameters():
        tensor.data.copy_(tensor.data[same.argmax(1)])
        tensor.register_hook(lambda gradient: (same @ gradient.flatten(1)).view_as(gradient))
