"""Decodes many CDR messages at once, into one message whose every number is a column.

Messages of a topic mostly share their strings and the lengths of their sequences, and then every field lies
at the same place in each. Decoding them one by one would take minutes for an hour's bag.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from pe_core.errors import PeError
from pe_core.state import Array

T = TypeVar("T")

_BYTE_ORDERS = {b"\0\0": ">", b"\0\1": "<"}
_HEADER_BYTES = 4
_GROUP = 4096  # bounds the work where no two messages are alike
_PRIMITIVES = {"byte": "uint8", "char": "uint8"}


@cache
def typestore() -> Typestore:
    """The standard types, which are laid out alike in every ROS 2 distribution that matters here."""
    return get_typestore(Stores.ROS2_JAZZY)


class Columns:
    """Messages of one layout. Numbers are (messages,) or (messages, length); strings are shared."""

    __slots__ = ("_fields", "_rows")

    def __init__(self, fields: dict[str, Any], rows: Array) -> None:
        self._fields, self._rows = fields, rows

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            raise AttributeError(name)
        return self._resolve(self._fields[name])

    def _resolve(self, place: Any) -> Any:
        if isinstance(place, tuple):
            dtype, start, length = place
            values = self._rows[:, start : start + dtype.itemsize * (1 if length is None else length)]
            values = values.view(dtype).astype(np.float64 if dtype.kind == "f" else np.int64)
            return values[:, 0] if length is None else values
        if isinstance(place, dict):
            return Columns(place, self._rows)
        return place if isinstance(place, str) else [self._resolve(item) for item in place]


def decode(
    type_name: str, messages: Sequence[bytes], read: Callable[[Columns], T]
) -> Iterator[tuple[Array, T | PeError]]:
    """Apply `read` to each group of like messages. Yields their indices, and its result or their fault."""
    sizes = np.fromiter(map(len, messages), int, len(messages))
    groups = sizes + np.arange(len(sizes)) // _GROUP * (sizes.max(initial=0) + 1)
    order = np.argsort(groups, kind="stable")
    for indices in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if messages else ():
        joined = b"".join(map(messages.__getitem__, indices.tolist()))
        rows = np.frombuffer(joined, np.uint8).reshape(len(indices), sizes[indices[0]])
        left = np.arange(len(indices))
        while len(left):
            try:
                layout = _Layout(rows[left[0]].tobytes(), type_name)
            except (struct.error, KeyError, ValueError):
                yield indices[left[:1]], PeError(f"they are not valid {type_name}")
                left = left[1:]
                continue
            structure = rows[:, layout.structure][left]
            alike = (structure == structure[0]).all(axis=1)
            yield from _read(layout.fields, rows[left[alike]], indices[left[alike]], read)
            left = left[~alike]


def _read(
    fields: dict[str, Any], rows: Array, indices: Array, read: Callable[[Columns], T]
) -> Iterator[tuple[Array, T | PeError]]:
    """Halve a group that `read` refuses, until only the messages at fault are lost."""
    try:
        with np.errstate(all="ignore"):
            result = read(Columns(fields, rows))
    except PeError as error:
        if len(rows) == 1:
            yield indices, error
            return
        for half in (slice(len(rows) // 2), slice(len(rows) // 2, None)):
            yield from _read(fields, rows[half], indices[half], read)
    else:
        yield indices, result


@cache
def _dtype(primitive: str, order: str) -> np.dtype[Any]:
    return np.dtype(order + np.dtype(_PRIMITIVES.get(primitive, primitive)).char)


class _Layout:
    """Where each field of one message lies, and which of its bytes decide that."""

    def __init__(self, data: bytes, type_name: str) -> None:
        self._data, self._order, self._at = data, _BYTE_ORDERS[data[:2]], _HEADER_BYTES
        self.structure = [0, 1]
        self.fields = self._message(type_name)
        if self._at > len(data):
            raise ValueError("too short")

    def _message(self, type_name: str) -> dict[str, Any]:
        return {name: self._field(*kind) for name, kind in typestore().fielddefs[type_name][1]}

    def _field(self, node: Nodetype, detail: Any) -> Any:
        if node == Nodetype.BASE:
            return self._string() if detail[0] == "string" else self._numbers(detail[0], None)
        if node == Nodetype.NAME:
            return self._message(detail)
        (inner, inner_detail), length = detail
        length = self._length() if node == Nodetype.SEQUENCE else length
        if inner == Nodetype.BASE and inner_detail[0] != "string":
            return self._numbers(inner_detail[0], length)
        return [self._field(inner, inner_detail) for _ in range(length)]

    def _numbers(self, primitive: str, length: int | None) -> tuple[np.dtype[Any], int, int | None]:
        dtype = _dtype(primitive, self._order)
        start = self._at + (0 if length == 0 else (_HEADER_BYTES - self._at) % dtype.itemsize)
        self._at = start + dtype.itemsize * (1 if length is None else length)
        return dtype, start, length

    def _length(self) -> int:
        _, start, _ = self._numbers("uint32", None)
        self.structure += range(start, self._at)
        (length,) = struct.unpack_from(f"{self._order}I", self._data, start)
        if length > len(self._data) - self._at:
            raise ValueError("too short")
        return length

    def _string(self) -> str:
        length = self._length()
        start, self._at = self._at, self._at + length
        self.structure += range(start, self._at)
        return self._data[start : self._at - 1].decode(errors="replace")
