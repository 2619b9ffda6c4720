"""An algorithm of one's own: multi-agent soft actor-critic (after Haarnoja et al. 2018).

From this folder:

    pe train tag --algo masac:Masac --steps 200000 --out runs/masac
    pe eval tag --policy runs/masac

`OffPolicy` brings the actor and the replay buffer. Collection, evaluation, curves and checkpoints are the
runner's, so this file holds only the method. The stored policy plays the mean action.
"""

import math
from copy import deepcopy

import torch
from pydantic import Field
from torch import Tensor, nn

from pe_core.spaces import Disc
from pe_trainer.algorithms.off_policy import Batch, OffPolicy
from pe_trainer.algorithms.settings import ReplaySettings
from pe_trainer.models.ensemble import polyak_update


class MasacSettings(ReplaySettings):
    """Each field can be given as `--set algo.NAME=VALUE`. No game's recipe replaces these defaults."""

    imitation_steps: int = Field(0, ge=0, le=10**9, description="It learns from random weights.")
    tau: float = Field(0.01, ge=1e-6, le=1, description="How far the target critics move in an update.")
    temperature: float = Field(0.01, ge=1e-6, le=100, description="The weight of entropy, at first.")
    target_entropy: float = Field(-1.0, ge=-10, le=1, description="For each number of an action.")


class Masac(OffPolicy):
    """A squashed Gaussian policy, twin centralised critics, and a temperature that tunes itself."""

    settings: MasacSettings

    def build(self) -> None:
        super().build()
        settings, actor = self.settings, self.actor
        if actor.space.choices or not (settings.shared and settings.central):
            raise ValueError("MASAC needs continuous actions, algo.shared and algo.central.")
        self.log_std = nn.Sequential(nn.Linear(actor.size, 32), nn.ReLU(), nn.Linear(32, actor.space.size))
        self.log_std.to(self.device)
        self.log_temperature = nn.Parameter(self.tensor(math.log(settings.temperature)))
        self.critic = self.make_critic(2, of_actions=True)
        self.target_critic = deepcopy(self.critic)
        self.actor_optimiser = self.optimiser(nn.ModuleList([actor, self.log_std]), settings.actor_lr)
        self.critic_optimiser = self.optimiser(self.critic, settings.critic_lr)
        self.temperature_optimiser = self.optimiser(self.log_temperature, settings.actor_lr)

    def sample(self, raw: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Outputs drawn around the actor's `raw` ones, and the log-probability of the team's joint action."""
        log_std = self.log_std(inputs[..., : self.actor.size]).clamp(-5, 1)
        noise = self.normal(raw.shape)
        drawn = raw + log_std.exp() * noise
        outputs = self.actor.squash(drawn)
        log_prob = (-0.5 * noise.square() - log_std - 0.5 * math.log(math.tau)).sum(-1)
        if isinstance(self.actor.space, Disc):  # tanh acts on the vector's length
            before, after = drawn.norm(dim=-1) + 1e-6, outputs.norm(dim=-1) + 1e-6
            stretch = (1.0001 - after.square()).log() + (raw.shape[-1] - 1) * (after / before).log()
        else:
            stretch = (1.0001 - outputs.square()).log().sum(-1)
        return outputs, (log_prob - stretch).sum(-1)

    def explore(self, raw: Tensor, inputs: Tensor) -> Tensor:
        return self.sample(raw, inputs)[0]

    def update(self, batch: Batch) -> dict[str, Tensor]:
        """Critics give (2, 1, batch): the twins' values of the team's return."""
        temperature = self.log_temperature.detach().exp()
        with torch.no_grad():
            outputs, log_prob = self.sample(self.actor(batch.next_inputs), batch.next_inputs)
            next_q = self.target_critic(torch.cat([batch.next_inputs, outputs], -1)).amin(0)
            target = batch.reward.T + batch.discount.T * (next_q - temperature * log_prob)
        errors = (self.critic(torch.cat([batch.inputs, batch.outputs], -1)) - target).square()
        critic_loss = self.critic_optimiser.minimise((errors * batch.weights).mean())
        polyak_update(self.target_critic, self.critic, self.settings.tau)

        outputs, log_prob = self.sample(self.actor(batch.inputs), batch.inputs)
        q = self.critic(torch.cat([batch.inputs, outputs], -1)).amin(0)
        actor_loss = self.actor_optimiser.minimise((temperature * log_prob - q).mean())

        entropy = -log_prob.detach().mean() / outputs[0].numel()
        self.temperature_optimiser.minimise(self.log_temperature * (entropy - self.settings.target_entropy))
        logged = {"critic_loss": critic_loss, "actor_loss": actor_loss, "errors": errors.detach().mean(0)}
        return logged | {"entropy": entropy, "temperature": temperature}
