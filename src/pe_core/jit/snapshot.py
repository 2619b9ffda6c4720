"""A snapshot of all the code and values that a kernel runs, and their digest.

It is taken from the objects in memory, never from source files. A back end compiles the snapshot's copies, so
what is compiled is exactly what the digest stands for, wherever it was defined and whatever is edited later.
"""

import hashlib
import inspect
import sys
from collections import namedtuple
from dataclasses import is_dataclass
from enum import Enum
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from pe_core.config import Config
from pe_core.jit.parents import PARENT, without_super
from pe_core.jit.shelf import Shelf

_LIBRARIES = {*sys.stdlib_module_names, "numpy", "numba"}
_NUMBERS = (int, float, np.number, np.bool_)


class Snapshot:
    """Follows names from `entry`. Any may be a global or an attribute of `game`, so both are looked up."""

    def __init__(self, entry: Any, game: Any = None) -> None:
        self.functions: dict[FunctionType, FunctionType] = {}
        """A copy of each function that is reached, whose globals are frozen."""
        self.methods: dict[str, FunctionType] = {}
        self.constants: dict[str, Any] = {}
        """The game's class constants, and the numbers that it has `compiled_in`."""
        self.numbers: dict[str, Any] = {}
        """Its other values. They are passed as data, so one compilation serves every setting."""
        self.shelves: dict[str, Shelf] = {}
        self._game, self._seen = game, set[str]()
        self._classes = [base for base in type(game).__mro__ if base not in Config.__mro__]
        self._text: list[Any] = []
        self.entry = self._copy(entry)
        self.digest = hashlib.sha256(repr(self._text).encode()).hexdigest()[:24]

    def _copy(self, function: Any) -> FunctionType:
        if function in self.functions:
            self._text.append(list(self.functions).index(function))
            return self.functions[function]
        code, scope = without_super(function.__code__, len(self.functions)), {"__name__": function.__module__}
        cells = tuple(CellType() for _ in code.co_freevars)
        copy = self.functions[function] = FunctionType(code, scope, function.__name__, None, cells)
        names = self._describe(code)
        vars(copy).update(is_heavy=hasattr(function, "is_heavy"))
        self._text.append(vars(copy).copy())
        copy.__defaults__ = self._freeze(function.__defaults__, names)
        closure = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        for name, cell in zip(code.co_freevars, cells, strict=True):
            cell.cell_contents = (
                None if name == "__class__" else self._freeze(closure[name].cell_contents, names)
            )
        for name in names:
            if name in function.__globals__:
                scope[name] = self._freeze(function.__globals__[name], names)
            if name.startswith(PARENT):
                self._take_parent(name, closure["__class__"].cell_contents)
            elif self._game is not None and name not in self._seen:
                self._take_attribute(name)
        return copy

    def _describe(self, code: CodeType) -> list[str]:
        """Note what the code does, but not where it stands. Returns the names that it uses."""
        inner = [value for value in code.co_consts if isinstance(value, CodeType)]
        values = [
            sorted(map(repr, v)) if isinstance(v, frozenset) else v for v in code.co_consts if v not in inner
        ]
        self._text += [code.co_code, code.co_names, code.co_varnames, values]
        return [*code.co_names, *(name for each in inner for name in self._describe(each))]

    def _take_attribute(self, name: str) -> None:
        self._seen.add(name)
        game, kind = self._game, type(self._game)
        found = next((vars(base)[name] for base in self._classes if name in vars(base)), None)
        if inspect.isfunction(found) and name not in kind.model_fields:
            self._text.append(name)
            self.methods[name] = self._copy(found)
        elif found is None and name not in kind.model_fields:
            return
        elif isinstance(value := getattr(game, name), Shelf):
            self._text += [
                name,
                [(type(v), getattr(v, "dtype", 0), np.ndim(v)) for v in value(0)],
                value(0)._fields,
            ]
            self.shelves[name] = value
            self.numbers[f"{name}_rows"] = [value.rows.ctypes.data, value.count]
        elif _is_numeric(value):
            if name in game.compiled_in or (value is found and not isinstance(value, list | np.ndarray)):
                self._text.append(name)
                self.constants[name] = self._freeze(_as_constant(value), [])
            else:
                self.numbers[name] = value

    def _take_parent(self, name: str, owner: type) -> None:
        """A call through `super()` has become one of a method that is named after its caller."""
        later, own = self._classes[self._classes.index(owner) + 1 :], name.rpartition(".")[2]
        if parent := next((vars(base)[own] for base in later if own in vars(base)), None):
            self.methods[name] = self._copy(parent)

    def _freeze(self, value: Any, names: list[str]) -> Any:
        value = getattr(value, "py_func", value)  # of a function that its author gave to Numba
        if inspect.isfunction(value) and value.__module__.partition(".")[0] not in _LIBRARIES:
            return self._copy(value)
        if isinstance(value, tuple):
            self._text += [len(value), getattr(value, "_fields", None)]
            return getattr(value, "_make", tuple)([self._freeze(item, names) for item in value])
        if isinstance(value, np.ndarray):
            self._text += [value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()]
            return value.copy()
        if _is_namespace(value):
            frozen, rest = ModuleType(value.__name__), [name for name in names if name != value.__name__]
            found = {name: inspect.getattr_static(value, name, None) for name in names}
            for name, member in found.items():
                if member is not None:
                    self._text.append(name)
                    setattr(frozen, name, self._freeze(getattr(value, name), [n for n in rest if n != name]))
            return frozen
        if isinstance(value, type):
            self._text.append(list(value) if issubclass(value, Enum) else getattr(value, "_fields", None))
        self._text.append(
            value if isinstance(value, (*_NUMBERS, str, Enum)) else getattr(value, "__name__", None)
        )
        return value


def _is_namespace(value: Any) -> bool:
    """A module or class through which kernels reach functions and constants, as in `Tag.judge(self, ...)`."""
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] not in _LIBRARIES
    special = isinstance(value, type) and issubclass(value, tuple | Enum | BaseException)
    return isinstance(value, type) and not special and value.__module__.partition(".")[0] not in _LIBRARIES


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(map(_is_numeric, value))
    return isinstance(value, (*_NUMBERS, np.ndarray)) or is_dataclass(value)


def _as_constant(value: Any) -> Any:
    """A part, such as an action space, becomes a named tuple of its numbers."""
    if not is_dataclass(value):
        return tuple(value) if isinstance(value, list) else value
    found = {name: getattr(value, name) for name in dir(value) if not name.startswith("_")}
    numbers = {name: number for name, number in found.items() if isinstance(number, _NUMBERS)}
    return namedtuple("Part", numbers)(**numbers)  # type: ignore[misc]
