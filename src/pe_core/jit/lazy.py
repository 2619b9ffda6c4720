"""Kernels that are too heavy for plain Python, such as loops over a map. Nodes run them compiled too."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


class _Compiled:
    def __init__(self, function: Callable[..., Any]) -> None:
        vars(function)["is_heavy"] = True
        self.py_func, self._runs = function, dict[Any, Any]()
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        from pe_core.jit import machine_code

        if (signature := machine_code.signature_of(arguments)) not in self._runs:
            self._runs[signature] = machine_code.of_function(self.py_func, signature)
        return self._runs[signature](*arguments)


def compiled(function: F) -> F:
    """Mark a kernel of arrays and numbers. Numba is imported at its first call, and may reorder its sums."""
    return cast(F, _Compiled(function))
