"""Compiles for this machine's processor, and keeps the result on disk."""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target

from pe_core.jit import compiler, disk
from pe_core.jit.snapshot import Snapshot

# Kernels allocate nothing, so reference counting, which would cost more than the rules, is off.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "forceinline": True}

if llvm.llvm_version_info >= (22,):  # its search for CRCs in a loop takes minutes on some unrolled rules
    llvm.set_option("pe", "--disable-loop-idiom-hashrecognize")

_loaded: dict[str, CompileResult] = {}


def signature_of(arguments: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(map(numba.typeof, arguments))


def of_function(function: Callable[..., Any], signature: tuple[Any, ...]) -> Callable[..., Any]:
    """A kernel that uses no game."""
    snapshot = Snapshot(function)

    def entry() -> Callable[..., Any]:
        compiler.teach(snapshot, OPTIONS)
        inner = snapshot.entry
        return lambda arguments: inner(*arguments)

    run = load_or_compile(snapshot, (numba.types.Tuple(signature),), entry)
    return lambda *arguments: run(arguments)


def load_or_compile(snapshot: Snapshot, signature: Any, entry: Callable[[], Any]) -> Callable[..., Any]:
    """`entry()` gives the function to compile, which must run nothing but the snapshot."""
    named = f"{snapshot.digest}{signature}{_toolchain()}".encode() + entry.__code__.co_code
    key = hashlib.sha256(named).hexdigest()[:32]
    if key not in _loaded and (file := disk.find(key)):
        cpu_target.target_context.refresh()
        _loaded[key] = CompileResult._rebuild(cpu_target.target_context, *pickle.loads(file.read_bytes()))
    if key not in _loaded:
        function = entry()
        function.__qualname__ = f"run_{key}"
        _loaded[key] = result = numba.njit(signature, nogil=True, **OPTIONS)(function).overloads[signature]
        if not result.library.has_dynamic_globals:  # their addresses hold for one run only
            disk.keep(key, lambda path: path.write_bytes(serialize.dumps(result._reduce())))
    return _loaded[key].entry_point  # type: ignore[no-any-return]


@cache
def _toolchain() -> str:
    own = hashlib.sha256(Path(__file__).read_bytes() + Path(compiler.__file__).read_bytes()).hexdigest()
    return repr((own, sys.version, numba.__version__, cpu_target.target_context.codegen().magic_tuple()))
