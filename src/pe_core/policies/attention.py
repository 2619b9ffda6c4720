"""The attention actor in NumPy. It takes however many bodies a game's layout names."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from pe_core.policies.mlp import Mlp, relu
from pe_core.state import Array

HEADS = 4
ABSENT_SCORE = -1e4
_FEATURE_OF_BODY = re.compile(r"(\w+)_(\d+)\.(.+)")
_NEAREST_OPPONENT = "opponent_0."


class Bodies:
    """Sorts inputs by their names. `teammate_3.position.x` is a part of the fourth body of its kind."""

    def __init__(self, trained: list[str], available: list[str]) -> None:
        """The kinds and their parts are those of the `trained` inputs. Their numbers are the game's."""
        self.parts: dict[str, list[str]] = {}
        """What all bodies of a kind have, for each kind that has a place."""
        for kind, slots in _slots(trained).items():
            first, *others = slots.values()
            common = [part for part in first if all(part in other for other in others)]
            if {"x", "position.x"} & set(common):
                self.parts[kind] = common
        taken = {name for names in self._named(trained).values() for name in names}
        self.own = [name for name in trained if name not in taken or name.startswith(_NEAREST_OPPONENT)]
        """The inputs that are read directly: the robot's own, and the nearest opponent's."""
        self.inputs = self._named(available)
        """For each kind, the parts of one body after another."""

    def _named(self, names: list[str]) -> dict[str, list[str]]:
        slots = _slots(names)
        return {
            kind: [f"{kind}_{slot}.{part}" for slot in slots[kind] for part in parts]
            for kind, parts in self.parts.items()
        }


class Attention(Mlp):
    """Encodes each body beside the robot's own inputs, and takes a weighted mean over each kind."""

    def __init__(self, weights: dict[str, Array], inputs: list[str], available: list[str]) -> None:
        super().__init__(weights, inputs, available)
        self._bodies = bodies = Bodies(inputs, available)
        self.reads = [*bodies.own, *(name for names in bodies.inputs.values() for name in names)]

    @property
    def settings(self) -> dict[str, Any]:
        return {"actor": "attention", "hidden": self.widths("encoder") + self.widths("net")[:-1]}

    @property
    def rows(self) -> dict[str, list[str]]:
        sizes = {"": self.widths("encoder")[0]}
        rows = {"encoder.weight_0": self._bodies.own}
        for kind, parts in self._bodies.parts.items():
            sizes[kind] = self.widths(f"kinds.{kind}.body")[0]
            rows |= {f"kinds.{kind}.body.weight_0": parts, f"kinds.{kind}.own.weight_0": self._bodies.own}
        return rows | {"net.weight_0": [f"{kind}:{k}" for kind, size in sizes.items() for k in range(size)]}

    def forward(self, inputs: Array, state: Array) -> tuple[Array, Array]:
        at = len(self._bodies.own)
        own = inputs[..., :at]
        found = [relu(self.stack("encoder", own))]
        for kind, names in self._bodies.inputs.items():
            found.append(self._attend(kind, own, inputs[..., at : (at := at + len(names))]))
        return self.stack("net", np.concatenate(found, axis=-1)), state

    def _attend(self, kind: str, own: Array, inputs: Array) -> Array:
        """All zeros where no body of this kind is present."""
        parts, context = self._bodies.parts[kind], self.stack(f"kinds.{kind}.own", own)
        copies, batch, width = context.shape
        each = (copies, batch, slots := inputs.shape[-1] // len(parts))
        bodies = inputs.reshape(copies, batch * slots, len(parts))
        present = bodies[..., parts.index("present"), None] > 0.5 if "present" in parts else True
        encoded = relu(self.stack(f"kinds.{kind}.body", bodies).reshape(*each, width) + context[:, :, None])
        scores = self.stack(f"kinds.{kind}.score", encoded.reshape(copies, batch * slots, width))
        scores = np.where(present, scores, ABSENT_SCORE).reshape(*each, HEADS)
        shares = np.exp(scores - scores.max(2, keepdims=True, initial=-np.inf))
        shares /= shares.sum(2, keepdims=True)
        shares = (shares.reshape(copies, batch * slots, HEADS) * present).reshape(*each, HEADS)
        by_head = encoded.reshape(*each, HEADS, width // HEADS)
        return np.einsum("cbsh,cbshk->cbhk", shares, by_head).reshape(copies, batch, width)


def _slots(names: list[str]) -> dict[str, dict[str, list[str]]]:
    """The parts of each numbered thing, by kind and number."""
    slots: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for match in filter(None, map(_FEATURE_OF_BODY.fullmatch, names)):
        slots[match[1]][match[2]].append(match[3])
    return slots
