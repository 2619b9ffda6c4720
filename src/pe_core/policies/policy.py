"""A policy: one safetensors file that holds an actor and says what it fits. It runs on NumPy alone."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from pe_core.errors import PeError, unknown
from pe_core.files import write_atomic
from pe_core.game import Game
from pe_core.games.registry import check_format, game_from_dict
from pe_core.policies.attention import Attention
from pe_core.policies.contract import METADATA_KEY, contract, differences, lacking
from pe_core.policies.custom import Custom
from pe_core.policies.fuzzy import Fuzzy
from pe_core.policies.gru import Gru
from pe_core.policies.mlp import Guided, Mlp
from pe_core.policies.moves import Moves
from pe_core.policies.transforms import TRANSFORMS, Transform
from pe_core.state import Array
from pe_core.terms import Layout

POLICY_FORMAT = 2
MAX_POLICY_BYTES = 64 * 2**20
MAX_WEIGHT, LARGEST_INPUT, LARGEST_OUTPUT = 1e9, 1e6, 1e30
"""Within these no observation overflows a float32."""
MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)

NETWORKS: dict[str, type[Mlp]] = {
    "mlp": Mlp,
    "gru": Gru,
    "attention": Attention,
    "moves": Moves,
    "guided": Guided,
    "fuzzy": Fuzzy,
    "custom": Custom,
}


@dataclass(eq=False)
class Policy:
    """A team's actor: an observation transform, then a network. Of choices, it takes the best scored."""

    game: Game
    team: str
    weights: dict[str, Array]
    architecture: str = "mlp"
    lens: str = "none"
    inputs: list[str] = field(default_factory=list)
    """The names of the inputs that the network was trained on. By default, all that the game gives."""
    version: int = 0
    """Counts the weights that a trainer publishes."""
    exploration: float = 0.0
    """The scale of the noise (normal, or Gumbel among choices) that a policy node adds; `act` adds none."""
    provenance: dict[str, Any] = field(default_factory=dict)
    file_sha256: str = field(default="", init=False)
    """Of the bytes that it was read from, if it was. A changed copy has none."""

    def __post_init__(self) -> None:
        for kind, name, known in (("lens", self.lens, TRANSFORMS), ("network", self.architecture, NETWORKS)):
            if name not in known:
                raise unknown(kind, str(name)[:40], known)
        self._available = TRANSFORMS[self.lens].input_names(self.game.layout(self.team))
        self.inputs = self.inputs or self._available
        self._memory = np.zeros(0, np.float32)

    @cached_property
    def network(self) -> Mlp:
        return NETWORKS[self.architecture](self.weights, self.inputs, self._available)

    @cached_property
    def _transform(self) -> Transform:
        return TRANSFORMS[self.lens](self.game.layout(self.team), self.game.action_space.planar)

    @cached_property
    def _columns(self) -> Array | slice:
        """Where the inputs that the network reads are, among those of this game."""
        same = self.network.reads == self._available
        return slice(None) if same else np.array([self._available.index(name) for name in self.network.reads])

    def act(self, obs: Array, member: int | None = None) -> Array:
        """Actions in [-1, 1], or choices, for observations, (..., agents, features), or for one `member`.

        A recurrent policy remembers from one call to the next, until `reset` or until the shape changes.
        """
        shape = (*np.shape(obs)[:-1], self.network.state_size)
        memory = self._memory if self._memory.shape == shape else np.zeros(shape, np.float32)
        action, self._memory = self._decide(obs, memory, member, 0.0)
        return action if self.game.action_space.choices else action.clip(-1, 1)

    def reset(self, ended: Array | bool = True) -> None:
        """Have `act` forget: everywhere, or in the environments that an (envs,) mask marks."""
        if self._memory.size:
            self._memory[np.asarray(ended, bool)] = 0.0

    def initial_state(self, envs: int, members: Sequence[int]) -> tuple[int | None, Array]:
        """Which member it plays, if only one, and the network's state."""
        memory = np.zeros((envs, len(members), self.network.state_size), np.float32)
        return members[0] if len(members) == 1 else None, memory

    def step(self, obs: Array, state: Any, starting: Array, noise: Array | float = 0.0) -> tuple[Array, Any]:
        """See `Actor`."""
        member, memory = state
        action, memory = self._decide(obs, memory * ~starting[:, None, None], member, noise)
        return action, (member, memory)

    def _decide(self, obs: Array, memory: Array, member: int | None, noise: Any) -> tuple[Array, Array]:
        obs, space, features = (
            np.asarray(obs, np.float32),
            self.game.action_space,
            self.game.features[self.team],
        )
        if obs.shape[-1:] != (features,):
            raise PeError(
                f"This {self.team} policy takes {features} features; the observations have shape {obs.shape}."
            )
        inputs, frame = self._transform.to_inputs(obs)
        outputs, memory = self._forward((inputs[..., self._columns], memory), member)
        if space.choices:
            return (outputs + noise).argmax(-1, keepdims=True).astype(np.float32), memory
        return self._transform.to_action(self.network.squash(outputs, space), frame) + noise, memory

    def _forward(self, given: tuple[Array, Array], member: int | None) -> list[Array]:
        """Run the network on inputs and state, (..., agents, size). One `member` takes its own copy's."""
        copies, lead = self.network.copies, given[0].shape[:-1]
        if member is None or copies == 1:
            rows = [
                part.reshape(prod(lead) // copies, copies, part.shape[-1]).swapaxes(0, 1) for part in given
            ]
            results = [part.swapaxes(0, 1) for part in self.network.forward(*rows)]
        else:
            rows = [part.reshape(1, prod(lead), part.shape[-1]).repeat(copies, 0) for part in given]
            results = [part[member] for part in self.network.forward(*rows)]
        return [part.reshape(*lead, part.shape[-1]) for part in results]

    def differences(self, game: Game, team: str, *, any_scale: bool = False) -> list[str]:
        """Why it cannot play `team` in `game`; empty if it can. With `any_scale`, speeds may differ."""
        own: dict[str, Any] = contract(self.game, self.team) | {"observation": []}
        if found := differences(own, game, team, any_scale=any_scale):
            return found
        if game.action_space != self.game.action_space:
            found.append(f"its actions are {self.game.action_space}, not {game.action_space}")
        if self.network.copies not in {1, size := len(game.teams[team])}:
            found.append(f"it has one actor each for {self.network.copies} robots, not {size}")
        there = replace(self, game=game)
        return found + lacking(there.network.reads, there._available)

    def fitted(self, game: Game, team: str, name: str = "given", *, any_scale: bool = False) -> "Policy":
        """This policy, taking the observations of `game`; or an error that says why it cannot."""
        if found := self.differences(game, team, any_scale=any_scale):
            raise PeError(
                f"The policy {name}, trained on '{self.game.name}', does not fit the {team} of"
                f" '{game.name}': {found[0]}. Train one that does with `pe train`."
            )
        policy = replace(self, game=game)
        policy.file_sha256 = self.file_sha256
        return policy

    def to_bytes(self) -> bytes:
        """The policy file."""
        own = ("architecture", "lens", "inputs", "version", "exploration", "provenance")
        about = {"format": POLICY_FORMAT, **contract(self.game, self.team), "game": self.game.to_dict()}
        about |= {key: getattr(self, key) for key in own}
        tensors = {name: np.ascontiguousarray(weight) for name, weight in self.weights.items()}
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
            weights = safetensors.numpy.load(data)
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            about = json.loads(header["__metadata__"][METADATA_KEY])
            check_format(about["format"], POLICY_FORMAT, origin)
            game = game_from_dict(about["game"], origin, trusted=False)
            team = game.check_team(about["team"])
            if int(about["format"]) == 1:
                weights, about = _from_format_1(weights, about, game.layout(team))
            network = about["architecture"], about["lens"], [str(name) for name in about["inputs"]]
            published = int(about["version"]), float(about["exploration"])
            policy = cls(game, team, weights, *network, *published, about["provenance"])
            problems = differences(about | {"observation": []}, game, team) or policy.faults()
        except PeError:
            raise
        except (safetensors.SafetensorError, *MALFORMED) as error:
            raise PeError(f"{origin} is not a pe policy file ({error!r:.80}).") from None
        if problems:
            raise PeError(f"{origin} cannot be used: {problems[0]}.")
        policy.file_sha256 = hashlib.sha256(data).hexdigest()
        return policy

    def faults(self) -> list[str]:
        """Why its file would be refused; empty if it would not."""
        if not all(np.isfinite(weight).all() for weight in self.weights.values()):
            return ["its weights are not all finite"]
        if not 0 <= self.version < 2**53:
            return ["its version is out of range"]
        if not 0.0 <= self.exploration <= 10.0:
            return [f"its exploration is {self.exploration}"]
        try:
            return lacking(self.network.reads, self._available) or self._trial_faults()
        except ImportError as error:
            return [f"it needs {error.name}, which is not installed"]
        except MemoryError:
            raise
        except Exception:  # noqa: BLE001 - the errors of onnxruntime have no narrower base
            return ["its layers do not chain"]

    def _trial_faults(self) -> list[str]:
        """Run it on the largest inputs, with every weight positive, which bounds what any input can give."""
        positive = replace(self, weights={name: abs(weight) for name, weight in self.weights.items()}).network
        rows = positive.copies, 2
        inputs = np.full((*rows, len(positive.reads)), LARGEST_INPUT, np.float32)
        with np.errstate(all="ignore"):
            outputs, _ = positive.forward(inputs, np.ones((*rows, positive.state_size), np.float32))
        if outputs.shape != (*rows, self.game.action_space.outputs):
            return [f"its network has {outputs.shape[-1]} outputs"]
        largest = max(weight.max(initial=0) for weight in positive.weights.values())
        return (
            []
            if largest <= MAX_WEIGHT and outputs.max() <= LARGEST_OUTPUT
            else ["its weights are absurdly large"]
        )


def weights_from_layers(layers: Sequence[Sequence[Array]], head: str, layout: Layout) -> dict[str, Array]:
    """The weights that format 1 held as (weight, bias) pairs. A guide's copies came after the others."""
    weights = {}
    for index, layer in enumerate(layers):
        for name, tensor in zip(("weight", "bias"), layer, strict=True):
            for stack, copies in zip(
                ("net", "guide"), np.split(tensor, 1 + (head == "guided")), strict=False
            ):
                weights[f"{stack}.{name}_{index}"] = copies
    if head == "guided":
        weights |= {"guide_gain": np.ones(1, np.float32), "guide_floor": np.zeros(1, np.float32)}
    if head == "fuzzy":
        weights["spans"] = np.full(len(layout.names), layout.spans or 1, np.float32)
    return weights


def _from_format_1(tensors: dict[str, Array], about: dict[str, Any], layout: Layout) -> tuple[Any, Any]:
    head, names = about.get("head", "plain"), about["observation"]
    layers = [(tensors[f"weight.{k}"], tensors[f"bias.{k}"]) for k in range(len(tensors) // 2)]
    vectors = tuple(name[:-2] for name in names if name.endswith(".x") and name[:-2] in layout.vectors)
    trained = Layout(vectors, tuple(names[2 * len(vectors) :]), layout.axis)
    inputs = TRANSFORMS[about["lens"]].input_names(trained)
    network = {"architecture": "mlp" if head == "plain" else head, "inputs": inputs}
    return weights_from_layers(layers, head, layout), about | network
