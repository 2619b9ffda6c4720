"""Between the dataclasses of `pe_core.state` and the record arrays that hold them in a batch."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, fields, is_dataclass
from typing import Any

import numpy as np

from pe_core.state import Array, Dice


def records(items: Sequence[Any]) -> Array:
    """Dataclass instances as a record array with the same fields."""
    return np.array([astuple(item) for item in items], _dtype(items[0]))


def record(values: Mapping[str, Any]) -> Array:
    """Numbers, lists of them and dataclasses, as an array of one record."""
    dtype = np.dtype([(name, _dtype(value)) for name, value in values.items()], align=True)
    return np.array([tuple(astuple(v) if is_dataclass(v) else v for v in values.values())], dtype)  # type: ignore[arg-type]


def instances(kind: type, array: Array) -> list[Any]:
    """The reverse of `records`, in nested lists."""
    if array.ndim > 1:
        return [instances(kind, row) for row in array]
    return [
        kind(
            *(
                Dice(*v) if isinstance(v, tuple) else v.tolist() if isinstance(v, np.ndarray) else v
                for v in row
            )
        )
        for row in array.tolist()
    ]


def _dtype(value: Any) -> np.dtype[Any]:
    if is_dataclass(value):
        return np.dtype([(f.name, _dtype(getattr(value, f.name))) for f in fields(value)], align=True)
    return np.dtype((np.asarray(value).dtype, np.shape(value)))
