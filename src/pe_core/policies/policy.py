"""A policy: one safetensors file that holds an actor and says what it fits. It runs on NumPy alone."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from pe_core.errors import PeError
from pe_core.files import write_atomic
from pe_core.game import Game
from pe_core.games.registry import check_format, game_from_dict
from pe_core.policies import heads
from pe_core.policies.transforms import Lens, LensName, make_lens
from pe_core.spaces import Disc
from pe_core.state import Array

POLICY_FORMAT = 1
MAX_POLICY_BYTES = 64 * 2**20
METADATA_KEY = "pe"
DISC_EPSILON = 1e-6
MAX_GAIN = 1e24
"""The most by which the layers may magnify an input, so that no observation overflows a float32."""
MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def contract(game: Game, team: str) -> dict[str, Any]:
    """All that a policy and a game must agree on. Team sizes and the arena are free."""
    return {
        "rules": game.rules,
        "team": team,
        "observation": game.layout(team).names,
        "action": game.action_meaning(team),
        "control_period_s": round(game.tick_s * game.decision_ticks, 9),
    }


@dataclass(frozen=True, eq=False)
class Policy:
    """A team's actors: a lens, ReLU layers, and tanh on each output or on a disc action's length.

    Among choices, the largest output is taken. `pe_core.policies.heads` has the other ways to an action.
    """

    game: Game
    team: str
    layers: list[tuple[Array, Array]]
    """Weights, (networks, inputs, outputs), and biases, (networks, 1, outputs)."""
    lens_name: LensName = "none"
    version: int = 0
    """Counts the weights that a trainer publishes."""
    exploration: float = 0.0
    """The scale of the noise (normal, or Gumbel among choices) that a policy node adds; `act` adds none."""
    provenance: dict[str, Any] = field(default_factory=dict)
    head: heads.HeadName = "plain"
    file_sha256: str = field(default="", init=False)
    """Of the bytes that it was read from, if it was. A changed copy has none."""

    @cached_property
    def lens(self) -> Lens:
        """The change of frame around the network."""
        return make_lens(self.lens_name, self.game, self.team)

    @property
    def actors(self) -> int:
        """1 if the team shares its actor; otherwise the team's size."""
        return self._networks // heads.networks_per_actor(self.head, self.lens.size)

    @property
    def _networks(self) -> int:
        return len(self.layers[0][0])

    def act(self, obs: Array, member: int | None = None) -> Array:
        """Actions in [-1, 1], or choices, for observations, (..., agents, features), or for one `member`."""
        action = self.perturbed(obs, 0.0, member)
        return action if self.game.action_space.choices else action.clip(-1, 1)

    def initial_state(self, envs: int, members: Sequence[int]) -> int | None:  # noqa: ARG002
        """Which member it plays, if only one."""
        return members[0] if len(members) == 1 else None

    def step(self, obs: Array, state: Any, starting: Array, noise: Array | float = 0.0) -> tuple[Array, Any]:  # noqa: ARG002
        """See `Actor`."""
        return self.perturbed(obs, noise, state), state

    def perturbed(self, obs: Array, noise: Array | float, member: int | None = None) -> Array:
        """With noise added to each choice's score, or else to the action, which is not clipped."""
        obs = np.asarray(obs, np.float32)
        if obs.shape[-1:] != (self.game.features[self.team],):
            raise PeError(
                f"This {self.team} policy takes {self.game.features[self.team]} features; the"
                f" observations have shape {obs.shape}."
            )
        inputs, frame = self.lens.look(obs)
        first, count = (member, 1) if member is not None and self.actors > 1 else (0, self.actors)
        if self.head == "fuzzy":
            values = self._outputs(np.repeat(inputs[..., None, :], self._networks, -2), 0, self._networks)
            strengths = heads.firing_strengths(inputs, self.game.layout(self.team).spans)
            return heads.blend(strengths, values.argmax(-1), values.shape[-1]) + noise
        output = self._outputs(inputs, first, count)
        if self.head == "guided":
            output = heads.guided(output, self._outputs(inputs, self.actors + first, count))
        if self.game.action_space.choices:
            return (output + noise).argmax(-1, keepdims=True).astype(np.float32)
        if isinstance(self.game.action_space, Disc):
            size = np.sqrt(np.square(output[..., :1]) + np.square(output[..., 1:]) + DISC_EPSILON)
            return self.lens.to_action(output * (np.tanh(size) / size), frame) + noise
        return self.lens.to_action(np.tanh(output), frame) + noise

    def _outputs(self, inputs: Array, first: int, count: int) -> Array:
        """Of `count` networks, each on its own row of the last axis but one; or of one network, on all."""
        hidden = inputs.reshape(-1, count, inputs.shape[-1]).swapaxes(0, 1)
        for index, (weight, bias) in enumerate(self.layers):
            if index:
                hidden = heads.sigmoid(hidden) if self.head == "fuzzy" else np.maximum(hidden, 0, out=hidden)
            hidden = hidden @ weight[first : first + count]
            hidden += bias[first : first + count]
        return hidden.swapaxes(0, 1).reshape(*inputs.shape[:-1], hidden.shape[-1])

    def differences(self, game: Game, team: str) -> list[str]:
        """Why this policy cannot play `team` in `game`; empty if it can."""
        found = _differences(contract(self.game, self.team), contract(game, team))
        if self.actors not in {1, len(game.teams[team])}:
            found.append(f"it has one actor each for {self.actors} robots, not {len(game.teams[team])}")
        return found

    def check_fits(self, game: Game, team: str, name: str = "given") -> None:
        """Raise an error that names the difference, if there is one."""
        if differences := self.differences(game, team):
            raise PeError(
                f"The policy {name}, trained on '{self.game.name}', does not fit the {team} of"
                f" '{game.name}': {differences[0]}. Train one that does with `pe train`."
            )

    def to_bytes(self) -> bytes:
        """The policy file."""
        tensors = {
            f"{kind}.{index}": np.ascontiguousarray(tensor, np.float32)
            for index, layer in enumerate(self.layers)
            for kind, tensor in zip(("weight", "bias"), layer, strict=True)
        }
        about = {
            "format": POLICY_FORMAT,
            **contract(self.game, self.team),
            "game": self.game.to_dict(),
            "lens": self.lens_name,
            "head": self.head,
            "version": self.version,
            "exploration": self.exploration,
            "provenance": self.provenance,
        }
        return safetensors.numpy.save(tensors, {METADATA_KEY: json.dumps(about)})

    def save(self, path: Path) -> None:
        """Write the policy file atomically."""
        write_atomic(path, self.to_bytes())

    @classmethod
    def load(cls, path: Path) -> "Policy":
        """Read and check a policy file."""
        if not path.is_file():
            raise PeError(f"There is no policy file at {path}.")
        with path.open("rb") as file:
            return cls.from_bytes(file.read(min(path.stat().st_size, MAX_POLICY_BYTES + 1)), str(path))

    @classmethod
    def from_bytes(cls, data: bytes, origin: str = "The weights message") -> "Policy":
        """Parse and check a policy file's bytes."""
        if len(data) > MAX_POLICY_BYTES:
            raise PeError(f"{origin} is larger than the limit of {MAX_POLICY_BYTES >> 20} MB.")
        try:
            tensors = safetensors.numpy.load(data)
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            about = json.loads(header["__metadata__"][METADATA_KEY])
            check_format(about["format"], POLICY_FORMAT, origin)
            layers = [(tensors[f"weight.{k}"], tensors[f"bias.{k}"]) for k in range(len(tensors) // 2)]
            game = game_from_dict(about["game"], origin, trusted=False)
            settings = about["lens"], int(about["version"]), float(about["exploration"]), about["provenance"]
            policy = cls(game, game.check_team(about["team"]), layers, *settings, about.get("head", "plain"))
            problems = _differences(about, contract(game, policy.team)) or policy.faults()
        except PeError:
            raise
        except (safetensors.SafetensorError, *MALFORMED) as error:
            raise PeError(f"{origin} is not a pe policy file ({error!r:.80}).") from None
        if problems:
            raise PeError(f"{origin} cannot be used: {problems[0]}.")
        object.__setattr__(policy, "file_sha256", hashlib.sha256(data).hexdigest())
        return policy

    def faults(self) -> list[str]:
        """Why its file would be refused; empty if it would not."""
        if not heads.suits(self.head, self.game, self.team):
            return [f"its head, {self.head!r:.40}, cannot give this game's actions"]
        size, gain = self.lens.size, 1.0
        networks = max(self.actors, 1) * heads.networks_per_actor(self.head, size)
        for weight, bias in self.layers:
            if weight.shape[:-1] != (networks, size) or bias.shape != (networks, 1, weight.shape[-1]):
                return ["its layers do not chain"]
            if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
                return ["its weights are not all finite"]
            gain *= max(1.0, float((np.abs(weight, dtype=float).sum(1, keepdims=True) + np.abs(bias)).max()))
            size = weight.shape[-1]
        if gain > MAX_GAIN:
            return ["its weights are absurdly large"]
        if not 0 <= self.version < 2**53:
            return ["its version is out of range"]
        if not 0.0 <= self.exploration <= 10.0:
            return [f"its exploration is {self.exploration}"]
        fits = size > 1 if self.head == "fuzzy" else size == self.game.action_space.outputs
        return [] if fits else [f"its network has {size} outputs"]


def _differences(has: dict[str, Any], needs: dict[str, Any]) -> list[str]:
    found = []
    for key, needed in needs.items():
        own = has[key]
        if own == needed:
            continue
        if isinstance(needed, list) and set(own) != set(needed):
            own, needed = (  # noqa: PLW2901
                ", ".join([item for item in a if item not in b][:4]) or "nothing more"
                for a, b in ((own, needed), (needed, own))
            )
        found.append(f"for '{key}' the policy has [{own}] where the game has [{needed}]")
    return found
