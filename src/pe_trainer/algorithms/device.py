"""Where a learner runs, and how it runs quickly there."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor

from pe_core.errors import PeError

EAGER_CALLS = 3
"""Libraries set themselves up in a function's first calls, which a graph must not hold."""

Result = TypeVar("Result")


def find_device(name: str) -> torch.device:
    """The device of that name, if this machine has it. `auto` is the GPU, if there is one."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise PeError("The device cuda needs an NVIDIA GPU and a CUDA build of torch. Use --device cpu.")
    return torch.device("cuda")


@contextmanager
def naming_lack_of_memory() -> Iterator[None]:
    """Turn torch's failure to allocate into an error that says what to lower."""
    try:
        yield
    except RuntimeError as error:
        on_gpu = isinstance(error, torch.cuda.OutOfMemoryError)
        if not (on_gpu or "DefaultCPUAllocator" in str(error)):
            raise
        raise PeError(
            f"{'The GPU' if on_gpu else 'This machine'} has no room for this run. Lower algo.buffer,"
            " algo.batch or the networks' sizes."
        ) from None


def keep_freed_memory() -> None:
    """Have malloc reuse each update's memory, rather than return it and fault it in again.

    glibc keeps twice the largest block that was ever freed, of those under 32 MB.
    """
    torch.empty(30 * 2**20, dtype=torch.uint8)


def quickest_type(device: torch.device) -> torch.dtype:
    """bfloat16 on a processor with instructions for it, where products then take a third of the time."""
    native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if device.type == "cpu" and native else torch.float32


class Graphs:
    """Calls functions of tensors. On a GPU each becomes one CUDA graph, in place of a hundred launches.

    So a function must not draw random numbers, read a tensor's value or change a Python object. Arguments
    that are not tensors pick among its graphs, and each call overwrites the last one's results.
    """

    def __init__(self, device: torch.device) -> None:
        self._on_gpu = device.type == "cuda"
        self._calls: Counter[Any] = Counter()
        self._captured: dict[Any, tuple[torch.cuda.CUDAGraph, list[Any], Any]] = {}

    def __call__(self, function: Callable[..., Result], *arguments: Any) -> Result:
        if not self._on_gpu:
            return function(*arguments)
        key = function, *(given.shape if isinstance(given, Tensor) else given for given in arguments)
        self._calls[key] += 1
        if self._calls[key] <= EAGER_CALLS:
            return function(*arguments)
        if key not in self._captured:
            graph = torch.cuda.CUDAGraph()
            held = [given.clone() if isinstance(given, Tensor) else given for given in arguments]
            with torch.cuda.graph(graph):
                self._captured[key] = graph, held, function(*held)
        graph, held, result = self._captured[key]
        for own, given in zip(held, arguments, strict=True):
            if isinstance(own, Tensor):
                own.copy_(given)
        graph.replay()
        return result

    def forget(self) -> None:
        """The functions now do something else."""
        self._calls.clear()
        self._captured.clear()
