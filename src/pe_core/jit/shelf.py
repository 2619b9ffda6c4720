"""Large read-only tables that kernels use, such as those of a map."""

from collections.abc import Callable, Iterable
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
        self._items = {0: make(0)}
        self.rows = np.tile(_words(self._items[0]), (count, 1))

    def __call__(self, index: int) -> Any:
        """Indices wrap round."""
        return self._items.get(index % self.count) or self._make(index % self.count)

    def prepare(self, indices: Iterable[int]) -> None:
        for index in indices if len(self._items) < self.count else ():
            if (slot := index % self.count) not in self._items:
                self._items[slot] = self._make(slot)
                self.rows[slot] = _words(self._items[slot])


def _words(item: Any) -> np.ndarray[Any, Any]:
    """The tuple as Numba lays it out in memory. An array there begins with two pointers to its owners."""
    words: list[int] = []
    for value in item:
        if isinstance(value, np.ndarray):
            words += [0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides]
        else:
            words.append(int(np.float64(value).view(np.int64)))
    return np.array(words, np.int64)
