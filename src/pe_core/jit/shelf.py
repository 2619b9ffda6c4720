"""Large read-only tables that kernels use, such as those of a map."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np


class Shelf:
    """Named tuples of floats and arrays, each made when it is first needed. `shelf(index)` gives one.

    Compiled code makes the same call, and gets the tuple from `rows`. So `prepare` must have seen the index.
    Of the others only the latest are kept, so a node's memory does not grow with the episodes.
    """

    def __init__(self, count: int, make: Callable[[int], Any]) -> None:
        self.count, self._make = count, lru_cache(2)(make)
        self.items = {0: make(0)}
        self.rows = np.tile(words(self.items[0]), (count, 1))

    def __call__(self, index: int) -> Any:
        """Indices wrap round."""
        return self.items.get(index % self.count) or self._make(index % self.count)

    def prepare(self, indices: Iterable[int]) -> None:
        for index in indices if len(self.items) < self.count else ():
            if (slot := index % self.count) not in self.items:
                self.items[slot] = self._make(slot)
                self.rows[slot] = words(self.items[slot])


def words(item: Any, addresses: Iterator[int] | None = None) -> np.ndarray[Any, Any]:
    """The tuple as Numba lays it out in memory. An array there begins with two pointers to its owners.

    `addresses` are those of copies of its arrays, to point to in their place.
    """
    found: list[int] = []
    for value in item:
        if isinstance(value, np.ndarray):
            address = next(addresses) if addresses else value.ctypes.data
            found += [0, 0, value.size, value.itemsize, address, *value.shape, *value.strides]
        else:
            found.append(int(np.float64(value).view(np.int64)))
    return np.array(found, np.int64)
