"""The protocol of all that turns observations into actions, and the object that plays one over time."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from pe_core.errors import PeError
from pe_core.spaces import Space
from pe_core.state import Array


class Actor(Protocol):
    """Its memory is a state that the caller holds, so one actor serves any number of games at once."""

    @property
    def version(self) -> int:
        """Counts the weights that a trainer publishes."""

    @property
    def exploration(self) -> float:
        """The scale of the noise (normal, or Gumbel among choices) that a policy node gives to `step`."""

    def initial_state(self, envs: int, members: Sequence[int]) -> Any:
        """The state of these members of its team, in each of `envs` environments."""

    def step(self, obs: Array, state: Any, starting: Array, noise: Array | float = 0.0) -> tuple[Array, Any]:
        """Actions, (envs, members, action size) and not yet clipped, and the next state.

        `obs` is (envs, members, features). `starting`, (envs,), marks each episode's first decision.
        `noise` is added to each choice's score, or else to the action.
        """


class Controller:
    """An actor with its state. Call `act` at each decision, and `reset` where episodes have ended."""

    def __init__(self, actor: Actor, envs: int, members: Sequence[int]) -> None:
        self.actor = actor
        self.state = actor.initial_state(envs, members)
        self.starting = np.ones(envs, bool)

    def reset(self, ended: Array | bool = True) -> None:
        self.starting = self.starting | ended

    def act(self, obs: Array, noise: Array | float = 0.0) -> Array:
        action, self.state = self.actor.step(obs, self.state, self.starting, noise)
        self.starting = np.zeros_like(self.starting)
        return action


def checked_actions(actions: Any, shape: tuple[int, ...], team: str, space: Space) -> Array:
    """`actions` as an array, if it is finite and has this shape. A last axis of 1 may be left out."""
    try:
        actions = np.asarray(actions, np.float32)
    except (TypeError, ValueError):
        raise PeError(f"The {team} actions are not an array of numbers, of shape {shape}.") from None
    if (*actions.shape, 1) == shape:
        actions = actions[..., None]
    if actions.shape != shape:
        raise PeError(f"The {team} actions have shape {actions.shape}; expected {shape}.")
    if not np.isfinite(actions).all():
        raise PeError(f"The {team} actions hold a number that is not finite.")
    if space.choices and not np.isin(actions, range(space.choices)).all():
        raise PeError(f"The {team} actions must be whole numbers from 0 to {space.choices - 1}.")
    return actions
