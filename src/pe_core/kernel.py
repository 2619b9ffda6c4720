"""Marks plain functions that the batched simulator may compile.

A kernel runs as it stands in the nodes, on the dataclasses of `pe_core.state`, and under Numba in the
simulator, on records with the same fields. So it uses numbers, tuples, loops and `math`, and allocates
nothing. The methods of a game need no mark.
"""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Let compiled code call `function`, which itself stays plain Python."""
    vars(function)["is_kernel"] = True
    return function
