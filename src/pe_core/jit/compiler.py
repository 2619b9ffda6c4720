"""Teaches Numba a game. Every compiling back end starts here.

Compiled code gets the game as a record of its numbers. `teach` gives that record a Numba type of its own, on
which the game's methods and constants are registered, so `game.judge(...)` reads the same compiled or not.
"""

import dis
import inspect
import linecache
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.extending import (
    intrinsic,
    models,
    overload_attribute,
    overload_method,
    register_jitable,
    register_model,
)

from pe_core.errors import PeError, is_users
from pe_core.jit.snapshot import Snapshot

_LIMITS = (
    "Rules may use numbers, tuples, loops, `math` and the game's fields and methods, but no lists or arrays."
)


def teach(snapshot: Snapshot, options: dict[str, Any]) -> Any:
    """Register a snapshot's functions. Returns `as_game`, which gives a record the game's type."""

    def options_of(function: Any) -> dict[str, Any]:
        heavy = {"fastmath": True, "forceinline": False} if function.is_heavy else {}
        return options | heavy | {"boundscheck": is_users(function.__code__.co_filename)}

    for function in snapshot.functions.values():
        function.__qualname__ = (
            f"{function.__name__}_{snapshot.digest}"  # so that no two games' symbols clash
        )
        register_jitable(**options_of(function))(function)
    own: Any = type(f"Game_{snapshot.digest}", (numba.types.Record,), {})
    register_model(own)(models.RecordModel)
    for name, method in snapshot.methods.items():
        overload_method(own, name, jit_options=options_of(method), strict=False)(_chooser(method))
    for name, value in snapshot.constants.items():
        overload_attribute(own, name, jit_options=options, strict=False)(_chooser(_giver(value)))
    for name, shelf in snapshot.shelves.items():
        overload_method(own, name, jit_options=options, strict=False)(
            _chooser(_taker(name, numba.typeof(shelf(0))))
        )

    @intrinsic
    def as_game(_: Any, record: Any) -> Any:
        members = [
            (name, {"type": field.type, "offset": field.offset}) for name, field in record.fields.items()
        ]
        return own(members, record.size, record.aligned)(record), lambda _, __, ___, arguments: arguments[0]

    return as_game


def refusal(name: str, snapshot: Snapshot, error: Exception) -> PeError:
    """Numba's pages of text, cut down to the user's line and the innermost cause."""
    text = re.sub(r"\x1b\[\d*m", "", str(error))
    places = re.findall(r'File "([^"]+)", line ([1-9]\d*)', text) + re.findall(
        r"(?: at|location:) (\S+) \((\d+)\)", text
    )
    cause = re.split(r"Failed in nopython mode pipeline.*\n", text)[-1].strip().partition("\n")[0]
    cause = re.sub(r"(Game_\w+|Record)\(.*\)", "the game or a body", cause)
    if isinstance(error, KeyError):  # all that Numba says of a field that a record lacks
        cause, places = f"there is no field {error}", list(_uses(snapshot, error.args[0]))
    for file, line in places:
        if is_users(path := file if file.startswith("<") else str(Path(file).resolve())):
            source = linecache.getline(path, int(line)).strip()
            cause = f"{path}, line {line}: {cause:.200}\n    {source}"
            break
    return PeError(f"The rules of '{name}' cannot be compiled: {cause:.600}\n{_LIMITS}")


def _uses(snapshot: Snapshot, name: str) -> Iterator[tuple[str, int | None]]:
    for code in (function.__code__ for function in snapshot.functions):
        for offset in (each.offset for each in dis.get_instructions(code) if each.argval == name):
            yield from (
                (code.co_filename, line) for start, end, line in code.co_lines() if start <= offset < end
            )


def _taker(name: str, item: Any) -> Callable[..., Any]:
    """A `Shelf`'s call, which loads an item from the rows whose address and count the game's record holds."""
    field = f"{name}_rows"

    @intrinsic
    def load(_: Any, address: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            rows = builder.inttoptr(arguments[0], context.get_value_type(item).as_pointer())
            return builder.load(builder.gep(rows, [arguments[1]]))

        return item(address, index), emit

    return lambda game, index: load(game[field][0], index % game[field][1])


def _giver(value: Any) -> Callable[[Any], Any]:
    return lambda _: value


def _chooser(method: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*_: Any, **__: Any) -> Callable[..., Any]:
        return method

    choose.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    return choose
