"""Compiles a game's plain Python rules with Numba, and keeps the result on disk.

Compiled code gets the game as a record of its numbers, so one compilation serves every setting but
those that the game has `compiled_in`. The record's first field is named after a digest of the sources.
That tells Numba which class a method call belongs to, and makes any edit a miss in its cache.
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
from numba.extending import (
    intrinsic,
    models,
    overload_attribute,
    overload_method,
    register_jitable,
    register_model,
)

from pe_core.game import Game
from pe_core.kernel import KERNELS
from pe_core.state import Array

# Kernels allocate nothing, so reference counting, which would cost more than the rules, is off.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "forceinline": True}

Constants = tuple[tuple[str, int], ...]

_game_types: dict[str, Any] = {}
"""By its tag, Numba's type for a game's record, which unlike other records has methods."""


@intrinsic
def as_game(_: Any, record: Any) -> Any:
    """In compiled code, give a `game_record`'s entry the methods of its game."""
    members = [(name, {"type": field.type, "offset": field.offset}) for name, field in record.fields.items()]
    own = _game_types[record.members[0][0]](members, record.size, record.aligned)
    return own(record), lambda _, __, ___, arguments: arguments[0]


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
    numbers = {_tag(kind, _constants(game)): False} | {k: v for k, v in values.items() if _is_numeric(v)}
    dtype = np.dtype([(name, _dtype(value)) for name, value in numbers.items()], align=True)
    return np.array([tuple(numbers.values())], dtype)


def compiled(entry: Callable[..., Any], game: Game) -> Callable[..., Any]:
    """`entry`, whose first argument is this game's record, as machine code."""
    return _compiled(entry, type(game), _constants(game))


def _constants(game: Game) -> Constants:
    return tuple((name, getattr(game, name)) for name in game.compiled_in)


@cache
def _compiled(entry: FunctionType, kind: type[Game], constants: Constants) -> Callable[..., Any]:
    for function in KERNELS:
        _allow_call(function)
    _make_type(kind, constants)
    # A name of its own gives it cache files of its own, which processes that compile at once cannot mix up.
    twin = FunctionType(entry.__code__, entry.__globals__, entry.__name__)
    twin.__qualname__ = f"{entry.__name__}{_tag(kind, constants)}"
    return numba.njit(twin, cache=True, nogil=True, **OPTIONS)


@cache
def _tag(kind: type[Game], constants: Constants) -> str:
    own = {Path(inspect.getfile(base)) for base in kind.__mro__ if issubclass(base, Game)}
    files = own | {Path(inspect.getfile(function)) for function in KERNELS}
    files |= {Path(__file__), Path(__file__).parents[1] / "state.py"}
    digest = hashlib.sha256(f"{kind.__qualname__}{constants}".encode())
    for path in sorted(files):
        digest.update(path.read_bytes())
    return f"_{digest.hexdigest()[:12]}"


@cache
def _allow_call(function: Callable[..., Any]) -> None:
    register_jitable(**OPTIONS)(function)


def _make_type(kind: type[Game], constants: Constants) -> None:
    """Each game gets a type of its own, so that its names cannot clash with another game's."""
    tag = _tag(kind, constants)
    own = _game_types[tag] = type(f"Game{tag}", (numba.types.Record,), {})
    register_model(own)(models.RecordModel)
    bases = kind.__mro__[: kind.__mro__.index(Game) + 1]
    for name in {name for base in bases for name in vars(base)}:
        if inspect.isfunction(method := inspect.getattr_static(kind, name)):
            overload_method(own, name, jit_options=OPTIONS, strict=False)(_chooser(method))
    for name, value in constants:
        overload_attribute(own, name, jit_options=OPTIONS, strict=False)(_chooser(_giver(value)))


def _giver(value: int) -> Callable[[Any], int]:
    return lambda _: value


def _chooser(method: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*_: Any) -> Callable[..., Any]:
        return method

    choose.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    return choose


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, float) for item in value)
    return isinstance(value, int | float)


def _dtype(value: Any) -> np.dtype[Any]:
    if is_dataclass(value):
        return np.dtype([(f.name, _dtype(getattr(value, f.name))) for f in fields(value)], align=True)
    return np.dtype((float, len(value))) if isinstance(value, list) else np.dtype(type(value))
