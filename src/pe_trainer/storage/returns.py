"""Rollouts, and sums of discounted rewards that stop at an episode's end or a gap in the record."""

from typing import Any, NamedTuple

import torch
from torch import Tensor


class Frame(NamedTuple):
    """One decision in each environment, as the networks see it."""

    inputs: Tensor  # (envs, agents, width)
    outputs: Tensor  # (envs, agents, outputs): what was played, with its noise. A choice is one-hot
    reward: Tensor  # (envs, values)
    next_inputs: Tensor
    discount: Tensor  # (envs,): what the value of `next_inputs` counts for; 0 after a termination
    follows: Tensor  # (envs,): whether the next frame continues this one
    log_prob: Tensor | None = None  # (envs, agents), under the weights that acted; on-policy only


class Samples(list[Any]):
    """Tuples of tensors that wait to be used, and that a checkpoint keeps."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self._device = device

    def joined(self) -> list[Tensor]:
        """Each part of all samples, end to end."""
        return [torch.cat(part) for part in zip(*self, strict=True)]

    def state_dict(self) -> list[Any]:
        return list(self)

    def load_state_dict(self, state: list[Any]) -> None:
        self[:] = [[x if x is None else torch.as_tensor(x).to(self._device) for x in row] for row in state]


class Rollout(Samples):
    """Frames, in the order that they were played."""

    def stacked(self) -> Frame:
        """With time as the first axis."""
        return Frame(*(torch.stack(part) for part in zip(*self, strict=True) if part[0] is not None))

    def cut(self) -> None:
        """The next frame will not follow on from the last."""
        self[-1:] = [frame._replace(follows=torch.zeros_like(frame.follows)) for frame in self[-1:]]

    def load_state_dict(self, state: list[Any]) -> None:
        super().load_state_dict(state)
        self[:] = [Frame(*row) for row in self]


def n_step(window: list[Frame]) -> Frame:
    """The first frame, carried through as many of the others as continue it."""
    inputs, outputs, reward, next_inputs, discount, follows, _ = window[0]
    for frame in window[1:]:
        reward = torch.addcmul(reward, (follows * discount)[:, None], frame.reward)
        next_inputs = torch.where(follows[:, None, None], frame.next_inputs, next_inputs)
        discount = torch.where(follows, discount * frame.discount, discount)
        follows = follows & frame.follows
    return Frame(inputs, outputs, reward, next_inputs, discount, follows)


def advantages(rollout: Frame, value: Tensor, next_value: Tensor, decay: float) -> Tensor:
    """Generalised advantage estimates for frames stacked by time: (time, envs, values)."""
    discount = rollout.discount[..., None]
    advantage = rollout.reward + discount * next_value - value
    rows, carries = advantage.unbind(), (decay * discount * rollout.follows[..., None]).unbind()
    for time in range(len(rows) - 2, -1, -1):
        rows[time].addcmul_(carries[time], rows[time + 1])
    return advantage
