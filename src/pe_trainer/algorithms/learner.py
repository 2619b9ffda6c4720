"""What every learner shares: its actors, its view of a transition, imitation, and its saved state."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.policies.policy import Policy
from pe_core.policies.transforms import make_lens
from pe_core.spaces import Disc
from pe_core.state import Array
from pe_trainer.algorithms.adam import Adam
from pe_trainer.algorithms.device import Graphs, find_device, keep_freed_memory, quickest_type
from pe_trainer.algorithms.settings import Settings
from pe_trainer.models.ensemble import Stack, clip_gradients, squash
from pe_trainer.storage.returns import Frame

IMITATION_ROUNDS = 3
IMITATION_EPOCHS = 6
IMITATION_HUBER = 0.1
IMITATION_BATCH = 256
IMITATION_LR = 5e-3


@dataclass(frozen=True)
class Experience:
    """One decision of one team in each of several lanes, wherever it came from.

    Consecutive experiences continue each lane's episode, unless it `ended` or the learner is `cut`.
    """

    obs: Array  # (lanes, agents, features)
    action: Array  # after exploration, before clipping and the safety filter
    terms: Array  # (lanes, agents, reward terms)
    next_obs: Array
    terminated: Array  # (lanes,): nothing follows, so the value is not bootstrapped
    ended: Array  # terminated, or out of time


class Learner:
    """Takes experience, and gives policies. Tensors are (batch, agents, ...)."""

    may_share = True
    """Whether one actor may serve the whole team."""

    def __init__(
        self, game: Game, team: str, settings: Settings, seed: int, init: Policy | None = None
    ) -> None:
        """`init` gives the actors' shape and first weights."""
        if init is not None:
            hidden = tuple(weight.shape[-1] for weight, _ in init.layers[:-1])
            shared = init.actors == 1 and self.may_share
            settings = settings.replace(hidden=hidden, lens=init.lens_name, shared=shared, imitation_steps=0)
        if game.layout(team).axis not in game.layout(team).vectors:
            settings = settings.replace(lens="none")
        if team not in game.teachers:
            settings = settings.replace(imitation_steps=0)
        self.game, self.team, self.settings = game, team, settings
        self.agents = len(game.teams[team])
        self.lens = make_lens(settings.lens, game, team)
        self.device = find_device(settings.device)
        self.graphs = Graphs(self.device)
        keep_freed_memory()
        self.random = np.random.default_rng(seed)
        self.generator = torch.Generator().manual_seed(seed)
        self.steps = self.updates = self._turns = 0
        self.owed = 0.0
        """The updates that experience has earned so far."""
        self.pace = 1.0
        """The share of its updates that new experience earns. A live source lowers it to catch up."""
        self.progress = 0.0
        self.actor = self._draw_actor()
        if init is not None:
            with torch.no_grad():
                for own, given in zip(self.actor.tensors, sum(init.layers, ()), strict=True):
                    own.copy_(torch.tensor(given[: init.actors]))
        self.parts: dict[str, Any] = {"actor": self.actor}
        """All that has a `state_dict`, by name."""
        self._actor_optimiser = self.optimiser("actor", self.actor, settings.actor_lr)
        self._individual = np.array([term.individual for term in game.rewards], np.float32)
        self._lessons: list[tuple[Array, Array]] = []
        self._taught = settings.imitation_steps == 0
        self.values = 1 if settings.shared and settings.central else self.agents
        """How many returns are learned: the team's, or each agent's."""
        self.frames: list[Frame] = []
        """The latest frames, not yet used."""
        self._build()

    @property
    def teacher(self) -> str | None:
        """The script that should play for this team now, if any.

        While it is imitated it takes every other decision, so that it shows how to mend the actors' errors.
        """
        return None if self._taught or self._turns % 2 else self.game.teachers[self.team]

    def policy(self, **about: Any) -> Policy:
        """The actors as they are now."""
        return Policy(self.game, self.team, self.actor.arrays(), self.settings.lens, **about)

    def explore(self, obs: Array) -> Array:
        """Noisy actions, not yet clipped."""
        shape, choices = (*obs.shape[:-1], self.game.action_space.outputs), self.game.action_space.choices
        noise = self.random.gumbel(size=shape) if choices else self.random.standard_normal(shape, np.float32)
        return self.policy().perturbed(obs, self.settings.exploration * noise)

    def learn(self, experience: Experience, progress: float) -> dict[str, float]:
        """Take experience in, and make the updates then due. `progress` runs from 0 to 1. Returns losses."""
        self.steps += len(experience.obs)
        self.progress = min(progress, 1.0)
        if not self._taught:
            self._study(experience)
            return {}
        share = 1.0 - (1.0 - self.settings.final_lr) * self.progress
        for part in self.parts.values():
            if isinstance(part, Adam):
                part.slow_to(share)
        losses = {name: float(loss) for name, loss in self._learn(experience, progress).items()}
        if not np.isfinite(list(losses.values())).all():
            raise self.divergence()
        return losses

    def divergence(self) -> PeError:
        """The error for losses or weights that have left all bounds."""
        return PeError(f"The {self.team}'s learning diverged after {self.updates} updates. Lower its rates.")

    def cut(self) -> None:
        """The next experience does not follow on from the last."""
        self.frames[-1:] = [frame.cut() for frame in self.frames[-1:]]

    def _draw_actor(self) -> Stack:
        sizes = (self.lens.size, *self.settings.hidden, self.game.action_space.outputs)
        return self.network(1 if self.settings.shared else self.agents, sizes)

    def _build(self) -> None:
        raise NotImplementedError

    def _learn(self, experience: Experience, progress: float) -> dict[str, Tensor]:
        raise NotImplementedError

    def tensor(self, array: Array | Tensor) -> Tensor:
        """On the learner's device. Draws are made on the CPU, so that one generator serves every device."""
        return torch.as_tensor(array).to(self.device, non_blocking=True)

    def raw_outputs(self, inputs: Tensor, actor: Stack | None = None) -> Tensor:
        """Each agent's network output before tanh."""
        actor = actor or self.actor
        if self.settings.shared:
            return actor(inputs.reshape(1, -1, inputs.shape[-1])).view(*inputs.shape[:-1], -1)
        return actor(inputs.transpose(0, 1)).transpose(0, 1)

    def squash(self, raw: Tensor) -> Tensor:
        """Raw outputs, within the game's limits. A choice is one-hot, with the gradient of its softmax."""
        if self.game.action_space.choices:
            soft = raw.softmax(-1)
            return (
                torch.zeros_like(raw).scatter_(-1, raw.argmax(-1, keepdim=True), 1.0) + soft - soft.detach()
            )
        return squash(raw, disc=isinstance(self.game.action_space, Disc))

    def rewards(self, terms: Array) -> Array:
        """(lanes, agents): the joint terms, and either each agent's own individual terms or everyone's."""
        individual = terms @ self._individual
        if not self.settings.decoupled:
            individual = individual.sum(1, keepdims=True)
        return self.settings.reward_scale * (terms @ (1 - self._individual) + individual)

    def discounts(self, experience: Experience) -> Array:
        """(lanes,): what the next observation's value counts for."""
        return np.float32(self.settings.gamma) * (~experience.terminated | self.game.bootstraps)

    def _outputs(self, action: Array, sight: Array) -> Array:
        if self.game.action_space.choices:
            return np.eye(self.game.action_space.choices, dtype=np.float32)[
                action[..., 0].astype(int) % self.game.action_space.choices
            ]
        return self.lens.to_output(action, sight)

    def frame(self, experience: Experience) -> Frame:
        """Experience as the networks see it."""
        (inputs, sight), (next_inputs, _) = (
            self.lens.look(experience.obs),
            self.lens.look(experience.next_obs),
        )
        outputs, reward = self._outputs(experience.action, sight), self.rewards(experience.terms)
        order, next_order = self._team_order(inputs), self._team_order(next_inputs)
        return Frame(
            inputs[order],
            outputs[order],
            reward.mean(1, keepdims=True) if self.values == 1 else reward,
            next_inputs[next_order],
            self.discounts(experience),
            ~experience.ended,
        )

    def _team_order(self, inputs: Array) -> tuple[Array, Array]:
        """An index that shows a team's one critic its interchangeable agents in one order: nearest first."""
        lanes = np.arange(len(inputs))[:, None]
        if self.values == 1 and self.lens.distance is not None:
            return lanes, inputs[..., self.lens.distance].argsort(1, kind="stable")
        return lanes, np.arange(self.agents)[None]

    def make_critic(self, critics: int, width: int) -> Stack:
        """`critics` networks for each actor, on `width` numbers for each agent that they see."""
        sizes = (width * (self.agents if self.settings.central else 1), *self.settings.critic_hidden, 1)
        return self.network(critics * len(self.actor.tensors[0]), sizes)

    def network(self, copies: int, sizes: Sequence[int]) -> Stack:
        """With random weights, on the learner's device."""
        kind = quickest_type(self.device) if self.settings.bfloat16 else torch.float32
        return Stack(copies, sizes, self.generator, self.device, kind)

    def critic_view(self, seen: Tensor) -> Tensor:
        """From (batch, agents, width) to the inputs of each actor's critic, or of all alike."""
        if self.settings.central:
            return seen.flatten(1)[None]
        return seen.transpose(0, 1).reshape(len(self.actor.tensors[0]), -1, seen.shape[-1])

    def values_of(self, critic: Stack, view: Tensor) -> Tensor:
        """(critics, values, batch), from a `critic_view`."""
        critics = len(critic.tensors[0]) // len(self.actor.tensors[0])
        return critic(view if len(view) == 1 else view.repeat(critics, 1, 1)).view(critics, self.values, -1)

    def optimiser(self, name: str, network: Stack, rate: float) -> Adam:
        """Adam for a network. Both become part of the saved state."""
        optimiser = Adam(network.tensors, rate)
        self.parts |= {name: network, f"{name}_optimiser": optimiser}
        return optimiser

    def descend(self, loss: Tensor, optimiser: Adam, *, again: bool = False) -> Tensor:
        """One gradient step. Returns the loss, detached. With `again`, another network may descend it too."""
        gradients = torch.autograd.grad(loss, optimiser.tensors, retain_graph=again)
        if self.settings.max_gradient is not None:
            clip_gradients(gradients, self.settings.max_gradient)
        optimiser.step(gradients)
        return loss.detach()

    def state_dict(self) -> dict[str, Any]:
        """All that decides what the learner does next."""
        state = {name: part.state_dict() for name, part in self.parts.items()}
        own = (self.steps, self.updates, self.owed, self._turns, self._taught, self._lessons, self.frames)
        return state | {
            "own": own,
            "progress": self.progress,
            "random": self.random.bit_generator.state,
            "torch": self.generator.get_state(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Go on from a saved state."""
        for name, part in self.parts.items():
            part.load_state_dict(state[name])
        self.steps, self.updates, self.owed, self._turns, self._taught, self._lessons, frames = state["own"]
        self.frames, self.progress = [Frame(*frame) for frame in frames], state.get("progress", 0.0)
        self.random.bit_generator.state = state["random"]
        self.generator.set_state(state["torch"])

    def _study(self, experience: Experience) -> None:
        """Note what the teacher did, and fit the actors to all such notes after each round."""
        if self.teacher:
            inputs, frame = self.lens.look(experience.obs)
            self._lessons.append((np.array(inputs), self._outputs(experience.action, frame)))
        self._turns += 1
        before, now = (
            IMITATION_ROUNDS * steps // self.settings.imitation_steps
            for steps in (self.steps - len(experience.obs), self.steps)
        )
        if now == before:
            return
        seen, done = (self.tensor(np.concatenate(part)) for part in zip(*self._lessons, strict=True))
        epochs = IMITATION_EPOCHS * (2 if now >= IMITATION_ROUNDS else 1)
        order = torch.cat([torch.randperm(len(seen), generator=self.generator) for _ in range(epochs)])
        batches = self.tensor(order).split(IMITATION_BATCH)
        optimiser = Adam(self.actor.tensors, IMITATION_LR)
        for index, rows in enumerate(batches):
            optimiser.slow_to(1.0 - index / len(batches))
            self.graphs(self._imitate, seen[rows], done[rows], optimiser)
        self.graphs.forget()
        if now >= IMITATION_ROUNDS:
            self._lessons, self._taught = [], True

    def _imitate(self, seen: Tensor, done: Tensor, optimiser: Adam) -> None:
        raw = self.raw_outputs(seen)
        if self.game.action_space.choices:
            error = -(done * (raw / self.settings.exploration).log_softmax(-1)).sum(-1).mean()
        else:
            error = torch.nn.functional.smooth_l1_loss(self.squash(raw), done, beta=IMITATION_HUBER)
        self.descend(error + self.settings.saturation * raw.square().mean(), optimiser)
