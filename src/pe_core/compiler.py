"""Compiles a game's plain Python rules with Numba, and keeps the result on disk.

Compiled code gets the game as a record of its numbers, so one compilation serves every setting. The
record's first field is named after a digest of the sources. That tells Numba which class a method call
belongs to, and makes any edit a miss in its cache.
"""

import hashlib
import inspect
from collections.abc import Callable, Sequence
from dataclasses import astuple, fields, is_dataclass
from functools import cache, cached_property
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, models, overload_method, register_jitable, register_model

from pe_core.game import Game
from pe_core.kernel import KERNELS
from pe_core.state import Array

# Kernels allocate nothing, so reference counting, which would cost more than the rules, is off.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "forceinline": True}

_games: dict[str, type[Game]] = {}


class GameType(numba.types.Record):
    """Numba's type for a game's record, which unlike other records has methods."""


register_model(GameType)(models.RecordModel)


@infer_getattr
class _Fields(AttributeTemplate):
    """Looked up ahead of the methods, so that one game's field may share a name with another's method."""

    key = GameType

    def generic_resolve(self, record: Any, name: str) -> Any:
        return record.typeof(name) if name in record.fields else None


@intrinsic
def as_game(_: Any, record: Any) -> Any:
    """In compiled code, give a `game_record`'s entry the methods of its game."""
    members = [(name, {"type": field.type, "offset": field.offset}) for name, field in record.fields.items()]
    return GameType(members, record.size, record.aligned)(record), lambda _, __, ___, arguments: arguments[0]


def records(items: Sequence[Any]) -> Array:
    """Dataclass instances as a record array with the same fields."""
    return np.array([astuple(item) for item in items], _dtype(items[0]))


def game_record(game: Game) -> Array:
    """The game's numbers and lists of floats (fields, class constants, cached properties) as one record."""
    kind = type(game)
    derived = [name for name in dir(kind) if isinstance(inspect.getattr_static(kind, name), cached_property)]
    names = sorted({*kind.model_fields, *kind.__class_vars__, *derived})
    optional = {name for name, field in kind.model_fields.items() if field.default is None}
    values = {name: getattr(game, name, None) for name in names if name not in optional}
    numbers = {_tag(kind): False} | {k: v for k, v in values.items() if _is_numeric(v)}
    dtype = np.dtype([(name, _dtype(value)) for name, value in numbers.items()], align=True)
    return np.array([tuple(numbers.values())], dtype)


@cache
def compiled(entry: FunctionType, kind: type[Game]) -> Callable[..., Any]:
    """`entry`, whose first argument is a `game_record` of this class, as machine code."""
    _games[_tag(kind)] = kind
    for function in KERNELS:
        _allow_call(function)
    for base in kind.__mro__[: kind.__mro__.index(Game) + 1]:
        for name, member in vars(base).items():
            if inspect.isfunction(member):
                _allow_method(name, tuple(inspect.signature(member).parameters))
    # A name of its own gives it cache files of its own, which processes that compile at once cannot mix up.
    twin = FunctionType(entry.__code__, entry.__globals__, entry.__name__)
    twin.__qualname__ = f"{entry.__name__}{_tag(kind)}"
    return numba.njit(twin, cache=True, nogil=True, error_model="numpy")


@cache
def _tag(kind: type[Game]) -> str:
    own = {Path(inspect.getfile(base)) for base in kind.__mro__ if issubclass(base, Game)}
    files = own | {Path(inspect.getfile(function)) for function in KERNELS}
    files |= {Path(__file__), Path(__file__).with_name("state.py")}
    digest = hashlib.sha256(kind.__qualname__.encode())
    for path in sorted(files):
        digest.update(path.read_bytes())
    return f"_{digest.hexdigest()[:12]}"


@cache
def _allow_call(function: Callable[..., Any]) -> None:
    register_jitable(**OPTIONS)(function)


@cache
def _allow_method(name: str, parameters: tuple[str, ...]) -> None:
    def choose(record: Any, *_: Any) -> Any:
        return getattr(_games.get(record.members[0][0]), name, None)

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    choose.__signature__ = inspect.Signature([inspect.Parameter(p, kind) for p in parameters])  # type: ignore[attr-defined]
    overload_method(GameType, name, jit_options=OPTIONS, strict=False)(choose)


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, float) for item in value)
    return isinstance(value, int | float)


def _dtype(value: Any) -> np.dtype[Any]:
    if is_dataclass(value):
        return np.dtype([(f.name, _dtype(getattr(value, f.name))) for f in fields(value)], align=True)
    return np.dtype((float, len(value))) if isinstance(value, list) else np.dtype(type(value))
