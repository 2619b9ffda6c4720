"""The base of every algorithm: it gets frames of tensors, and improves an actor."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from pe_core.game import Game
from pe_trainer.algorithms.adam import Adam
from pe_trainer.algorithms.device import Graphs, find_device, quickest_type
from pe_trainer.algorithms.settings import Settings
from pe_trainer.models.actors import make_actor
from pe_trainer.models.base import Blueprint
from pe_trainer.models.critics import CRITICS, Critic
from pe_trainer.storage.returns import Frame, Rollout

LOG_ROOT_TAU = 0.5 * math.log(math.tau)


class Algorithm:
    """A subclass gives `learn`, and makes its networks in `build`. Tensors are (batch, agents, ...).

    The annotation of `settings` names its class of settings. A checkpoint keeps each attribute that is a
    number, an array or a tensor, or that has a `state_dict`.
    """

    settings: Settings
    on_policy: ClassVar[bool] = False
    """Whether it needs the `log_prob` of each action, under the weights that acted."""

    def __init__(self, game: Game, team: str, settings: Settings, seed: int) -> None:
        self.game, self.team, self.settings, self.agents = game, team, settings, len(game.teams[team])
        self.device = find_device(settings.device)
        self.graphs = Graphs(self.device)
        self.random = np.random.default_rng(seed)
        self.actor = make_actor(self.blueprint()).to(self.device)
        self.width = self.actor.size * (1 + settings.privileged) + self.actor.state_size
        """The size of each agent's inputs."""
        self.values = 1 if settings.shared and settings.central else self.agents
        """How many returns are learned: the team's, or each agent's."""
        self.rollout = Rollout(self.device)
        """The latest frames, not yet used."""
        self.updates = 0
        self.progress = 0.0
        """The share of the run that is over."""
        self.pace = 1.0
        """The share of its updates that new experience earns. A live source lowers it to catch up."""
        self.out_of_time: Callable[[], bool] = lambda: False
        """A loop of updates ends when this is true."""
        self._on_cpu, self._reward_matrix = self.device.type == "cpu", self._make_reward_matrix()

    def build(self) -> None:
        """Make the critics and optimisers. The actor has its first weights by now."""

    def learn(self, frame: Frame) -> dict[str, Tensor]:
        """Take one decision of each environment, and make the updates then due. Returns figures to log."""
        raise NotImplementedError

    def act(self, inputs: Tensor) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """The outputs to play, the actor's next state, and for an on-policy algorithm their `log_prob`."""
        raw, state = self.actor.step(inputs)
        outputs = self.explore(raw, inputs)
        return outputs, state, self.log_prob(raw, outputs) if self.on_policy else None

    def explore(self, raw: Tensor, inputs: Tensor) -> Tensor:  # noqa: ARG002
        """Noisy outputs, not yet clipped: normal noise on an action, or a softmax among choices."""
        if self.game.action_space.choices:
            picks = raw.add(self.gumbel(raw.shape), alpha=self.exploration).argmax(-1, keepdim=True)
            return torch.zeros_like(raw).scatter_(-1, picks, 1.0)
        return self.actor.squash(raw).add(self.normal(raw.shape), alpha=self.exploration)

    @property
    def exploration(self) -> float:
        """The scale of that noise, which policy nodes add too."""
        return self.settings.exploration

    def log_prob(self, raw: Tensor, outputs: Tensor, exploration: Any = None) -> Tensor:
        """(batch, agents): of `explore` giving these outputs, by default at the present `exploration`."""
        scale = self.exploration if exploration is None else exploration
        if self.game.action_space.choices:
            return (outputs * (raw / scale).log_softmax(-1)).sum(-1)
        log_scale, error = (
            scale.log() if isinstance(scale, Tensor) else math.log(scale),
            outputs - self.actor.squash(raw),
        )
        return (error * error) @ self.actor.ones[0] * (-0.5 / scale**2) - raw.shape[-1] * (
            log_scale + LOG_ROOT_TAU
        )

    def rewards(self, terms: Tensor) -> Tensor:
        """From each agent's reward terms to (envs, values)."""
        return terms.flatten(1) @ self._reward_matrix

    def _make_reward_matrix(self) -> Tensor:
        """An agent gets its own joint terms, and either its own individual terms or everyone's."""
        pooled = torch.tensor([term.individual and not self.settings.decoupled for term in self.game.rewards])
        shares = torch.eye(self.agents)[:, None].maximum(pooled[:, None].float()).flatten(0, 1)
        shares = shares.mean(1, keepdim=True) if self.values == 1 else shares
        return (self.settings.reward_scale * shares).to(self.device)

    def blueprint(self) -> Blueprint:
        """The actor's shape."""
        settings, copies = self.settings, 1 if self.settings.shared else self.agents
        shape = settings.model_dump(include={"actor", "lens", "hidden", "memory"})
        dtype = quickest_type(self.device) if settings.bfloat16 else torch.float32
        return Blueprint(self.game, self.team, copies, dtype=dtype, **shape)

    def make_critic(self, critics: int = 1, *, of_actions: bool = False) -> Critic:
        """`critics` networks for each value, on each agent's inputs and, if `of_actions`, its outputs."""
        settings, width = self.settings, self.width + of_actions * self.game.action_space.outputs
        shape = (self.agents, width), settings.critic_hidden, self.actor.blueprint.dtype, settings.central
        unused = set(range(self.actor.size)) - set(self.actor.for_critics)
        unused |= {self.width - self.actor.size + column for column in unused if settings.privileged}
        columns = [column for column in range(width) if column not in unused]
        return CRITICS[settings.critic](critics, self.actor.copies, *shape, columns).to(self.device)

    def optimiser(self, network: nn.Module | Tensor, rate: float) -> Adam:
        """Adam for a network or one parameter. Its rate falls over the run, to `final_lr` of this."""
        tensors = list(network.parameters()) if isinstance(network, nn.Module) else [network]
        copies = getattr(network, "copies", 1)
        stacked = all(tensor.shape[:-2] == (copies,) for tensor in tensors)
        return Adam(tensors, rate, self.settings.max_gradient, copies if stacked else 1)

    def in_team_order(self, inputs: Tensor, *others: Tensor) -> tuple[Tensor, ...]:
        """Show a team's one critic its interchangeable agents in one order: nearest to the opponent first."""
        distance = self.actor.transform.distance
        if self.values > 1 or self.agents == 1 or distance is None:
            return inputs, *others
        firsts = torch.arange(0, len(inputs) * self.agents, self.agents, device=self.device)
        order = (inputs[..., distance].argsort(dim=1, stable=True) + firsts[:, None]).flatten()
        return tuple(part.flatten(0, 1).index_select(0, order).view_as(part) for part in (inputs, *others))

    def tensor(self, values: Any) -> Tensor:
        """On the algorithm's device."""
        values = torch.from_numpy(values) if isinstance(values, np.ndarray) else torch.as_tensor(values)
        return values if self._on_cpu else values.to(self.device, non_blocking=True)

    def normal(self, shape: tuple[int, ...]) -> Tensor:
        """Draws are made on the CPU, so that a seed gives the same on every device."""
        return self.tensor(torch.randn(shape))

    def gumbel(self, shape: tuple[int, ...]) -> Tensor:
        return self.tensor(-(-torch.rand(shape).clamp_(min=1e-20).log()).log())

    def state_dict(self) -> dict[str, Any]:
        state: dict[str, Any] = {"random": self.random.bit_generator.state}
        for name, part in vars(self).items():
            if hasattr(part, "state_dict"):
                state[name] = part.state_dict()
            elif isinstance(part, int | float | np.number | np.ndarray | Tensor):
                state[name] = part
        return state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """What the state lacks stays as it was built."""
        self.random.bit_generator.state = state["random"]
        for name in state.keys() - {"random"}:
            part = getattr(self, name, None)
            if hasattr(part, "load_state_dict"):
                part.load_state_dict(state[name])  # type: ignore[union-attr]
            elif isinstance(part, Tensor):
                part.data.copy_(state[name])
            else:
                setattr(self, name, state[name])
