"""Replay memories: rows of numbers, drawn evenly or by the rank or size of their TD error."""

from typing import Any

import numpy as np
import torch

from pe_core.errors import PeError
from pe_core.jit.lazy import compiled
from pe_core.state import Array

MAX_REPLAY_BYTES = 8 * 2**30
PRIORITY_EPSILON = 0.01
RERANK_GROWTH = 0.05
"""Ranks are worked out anew once this share of the rows has been added."""


class Replay:
    """A ring of rows, drawn evenly."""

    def __init__(self, capacity: int, width: int, device: torch.device | None = None) -> None:
        if 4 * capacity * width > MAX_REPLAY_BYTES:
            raise PeError(
                f"The replay buffer would pass the limit of {MAX_REPLAY_BYTES >> 30} GB."
                f" Use --set algo.buffer={MAX_REPLAY_BYTES // (4 * width)} or less."
            )
        self.rows = torch.empty((capacity, width), device=device)
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, len(self.rows))

    def add(self, rows: torch.Tensor) -> Array:
        """Store rows over the oldest. Returns their places."""
        places = np.arange(self.added, self.added + len(rows)) % len(self.rows)
        self.rows.index_copy_(0, torch.from_numpy(places).to(self.rows.device), rows)
        self.added += len(rows)
        return places

    def take(self, places: Array) -> torch.Tensor:
        """A copy of those rows."""
        return self.rows.index_select(0, torch.as_tensor(places).to(self.rows.device, non_blocking=True))

    def draw(self, count: int, random: np.random.Generator) -> Array:
        """The places of `count` rows."""
        return random.integers(len(self), size=count)

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows[: len(self)], "added": self.added}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rows[: len(state["rows"])], self.added = state["rows"], state["added"]


class SumTree:
    """Draws leaves in proportion to their weights. Node k has children 2k and 2k + 1."""

    def __init__(self, capacity: int) -> None:
        self.depth = (capacity - 1).bit_length()
        self.nodes = np.zeros(2 << self.depth)
        self.leaves = self.nodes[1 << self.depth :]

    def set(self, places: Array, weights: Array | float) -> None:
        """Change some leaves."""
        self.leaves[places] = weights
        if len(places) * self.depth < len(self.leaves):
            _sum_above(self.nodes, places + len(self.leaves))
        else:
            _sum_all(self.nodes)

    def draw(self, count: int, random: np.random.Generator) -> Array:
        """One leaf from each of `count` equal strata of the total weight."""
        masses = (np.arange(count) + random.random(count)) * (self.nodes[1] / count)
        _descend(self.nodes, masses, places := np.empty(count, np.int64))
        return places


@compiled
def _sum_above(nodes: Array, changed: Array) -> None:
    for k in range(len(changed)):
        node = changed[k] >> 1
        while node:
            nodes[node] = nodes[2 * node] + nodes[2 * node + 1]
            node >>= 1


@compiled
def _sum_all(nodes: Array) -> None:
    for node in range(len(nodes) // 2 - 1, 0, -1):
        nodes[node] = nodes[2 * node] + nodes[2 * node + 1]


@compiled
def _descend(nodes: Array, masses: Array, places: Array) -> None:
    """The leaf at which the running sum passes each mass. It is never one with no weight."""
    leaves = len(nodes) // 2
    for k in range(len(masses)):
        node, mass = 1, masses[k]
        while node < leaves:
            node *= 2
            if mass >= nodes[node] and nodes[node + 1] > 0:
                mass -= nodes[node]
                node += 1
        places[k] = node - leaves


class Ranking:
    """Rank-based priorities for a replay's places: (1 / rank) ^ alpha, with new rows ranked first.

    Sorting every row at each update would cost more than the update. So a changed error is ranked among
    the errors as last sorted.
    """

    def __init__(self, capacity: int, alpha: float, beta: float) -> None:
        self._alpha, self.beta = alpha, beta
        self._tree = SumTree(capacity)
        self._errors = np.full(capacity, np.inf, np.float32)
        self._sorted = self._errors[:0]
        self._unsorted = 0

    def add(self, places: Array, stored: int) -> None:
        """Note new rows. `stored` is how many the replay now holds."""
        self._errors[places] = np.inf
        self._unsorted += len(places)
        if self._unsorted > RERANK_GROWTH * stored:
            order = np.argsort(self._errors[:stored])
            self._sorted, self._unsorted, places = self._errors[order], 0, order  # sorted, they rank quickly
        self._rank(places)

    def draw(self, count: int, random: np.random.Generator) -> tuple[Array, Array]:
        """Places, and their importance weights over the largest."""
        places = self._tree.draw(count, random)
        weights = self._tree.leaves[places] ** -self.beta
        return places, (weights / weights.max()).astype(np.float32)

    def update(self, places: Array, errors: Array) -> None:
        """Take the squared TD errors of rows just learned from."""
        self._errors[places] = np.atleast_2d(errors).mean(0)
        self._rank(places)

    def _rank(self, places: Array) -> None:
        larger = len(self._sorted) - np.searchsorted(self._sorted, self._errors[places], side="right")
        self._tree.set(places, (1.0 + larger) ** -self._alpha)

    def state_dict(self) -> dict[str, Any]:
        return {"all": (self._tree.nodes, self._errors, self._sorted, self._unsorted)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._tree.nodes[:], self._errors[:], self._sorted, self._unsorted = state["all"]


class Proportion:
    """Proportional priorities: (|TD error| + epsilon) ^ alpha, with new rows as high as any has been.

    With several `lists`, each agent has its own priorities, and learns from its own draw.
    """

    def __init__(self, capacity: int, alpha: float, beta: float, lists: int = 1) -> None:
        self._alpha, self.beta = alpha, beta
        self._trees = [SumTree(capacity) for _ in range(lists)]
        self._highest = np.ones(lists)

    def add(self, places: Array, stored: int) -> None:  # noqa: ARG002
        """Note new rows."""
        for tree, highest in zip(self._trees, self._highest, strict=True):
            tree.set(places, highest)

    def draw(self, count: int, random: np.random.Generator) -> tuple[Array, Array]:
        """`count` places for each list in turn, and weights, (lists, places), that are 0 for the others'."""
        lists = len(self._trees)
        places = [tree.draw(count, random) for tree in self._trees]
        weights = np.zeros((lists, lists, count), np.float32)
        for own, tree in enumerate(self._trees):
            priorities = tree.leaves[places[own]]
            weights[own, own] = lists * (priorities / priorities.min()) ** -self.beta
        return np.concatenate(places), weights.reshape(lists, -1)

    def update(self, places: Array, errors: Array) -> None:
        """Take the squared TD errors, (values, places), of the last draw."""
        lists = len(self._trees)
        sizes = np.sqrt(errors).reshape(lists, -1, lists, len(places) // lists).mean(1)
        for own, tree in enumerate(self._trees):
            priorities = (np.nan_to_num(sizes[own, own]) + PRIORITY_EPSILON) ** self._alpha
            tree.set(places.reshape(lists, -1)[own], priorities)
            self._highest[own] = max(self._highest[own], priorities.max())

    def state_dict(self) -> dict[str, Any]:
        return {"nodes": [tree.nodes for tree in self._trees], "highest": self._highest}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._highest[:] = state["highest"]
        for tree, nodes in zip(self._trees, state["nodes"], strict=True):
            tree.nodes[:] = nodes
