"""Sums of discounted rewards that stop at an episode's end or a gap in the record."""

from typing import NamedTuple

import numpy as np

from pe_core.state import Array


class Frame(NamedTuple):
    """One decision in each lane, as the networks see it. The lane is the first axis."""

    inputs: Array
    outputs: Array
    reward: Array  # (lanes, values)
    next_inputs: Array
    discount: Array  # (lanes,): what the value of `next_inputs` counts for; 0 after a termination
    follows: Array  # (lanes,): whether the next frame continues this one

    def cut(self) -> "Frame":
        """The same, with nothing following."""
        return self._replace(follows=np.zeros_like(self.follows))


def n_step(window: list[Frame]) -> Frame:
    """The first frame, carried through as many of the others as continue it."""
    first = window[0]
    reward, discount, follows = first.reward.copy(), first.discount, first.follows
    next_inputs = first.next_inputs.copy()
    for frame in window[1:]:
        reward += (follows * discount)[:, None] * frame.reward
        next_inputs[follows] = frame.next_inputs[follows]
        discount = np.where(follows, discount * frame.discount, discount)
        follows = follows & frame.follows
    return Frame(first.inputs, first.outputs, reward, next_inputs, discount, follows)


def advantages(rollout: Frame, value: Array, next_value: Array, decay: float) -> Array:
    """Generalised advantage estimates for frames stacked by time: (time, lanes, values)."""
    discount = rollout.discount[..., None]
    advantage = rollout.reward + discount * next_value - value
    carry = decay * discount * rollout.follows[..., None]
    for time in range(len(advantage) - 2, -1, -1):
        advantage[time] += carry[time] * advantage[time + 1]
    return advantage
