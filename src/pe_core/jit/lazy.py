"""Kernels that are too heavy for plain Python, such as loops over a map. Nodes run them compiled too."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar, cast

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])


class _Compiled:
    def __init__(self, function: Callable[..., Any]) -> None:
        vars(function)["is_heavy"] = True
        self.py_func, self._runs = function, dict[Any, Any]()
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        if (kinds := _kind(arguments)) not in self._runs:
            from pe_core.jit import machine_code

            self._runs[kinds] = machine_code.of_function(self.py_func, machine_code.signature_of(arguments))
        return self._runs[kinds](*arguments)


def _kind(value: Any) -> Any:
    """All that decides Numba's type of a value. Asking Numba would take longer than most kernels do."""
    if isinstance(value, np.ndarray):
        return (
            value.dtype,
            value.ndim,
            value.flags.c_contiguous,
            value.flags.f_contiguous,
            value.flags.writeable,
        )
    return (type(value), *map(_kind, value)) if isinstance(value, tuple) else type(value)


def compiled(function: F) -> F:
    """Mark a kernel of arrays and numbers. Numba is imported at its first call, and may reorder its sums."""
    return cast(F, _Compiled(function))
