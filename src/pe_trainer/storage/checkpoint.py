"""Nested state in one safetensors file: arrays as tensors, and the rest as JSON. Nothing is pickled."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from pe_core.errors import PeError
from pe_core.files import atomic_path
from pe_core.state import Array

TREE = "tree"


def save(path: Path, state: Any) -> None:
    """Write atomically. Tuples come back as lists."""
    arrays: dict[str, Array] = {}

    def pack(value: Any) -> Any:
        if isinstance(value, np.ndarray | torch.Tensor):
            held = value.detach().cpu() if isinstance(value, torch.Tensor) else value
            arrays[key := str(len(arrays))] = np.asarray(held, order="C")
            return {"tensor" if isinstance(value, torch.Tensor) else "array": key}
        if isinstance(value, dict):
            return {"items": [[key, pack(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            return [pack(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    arrays[TREE] = np.frombuffer(json.dumps(pack(state)).encode(), np.uint8)
    with atomic_path(path) as scratch:
        try:
            safetensors.numpy.save_file(arrays, scratch)
        except safetensors.SafetensorError as error:
            raise PeError(f"Cannot write {path}: {error}") from None


def load(path: Path) -> Any:
    """What `save` wrote."""
    try:
        arrays = safetensors.numpy.load_file(path)
        tree = json.loads(arrays[TREE].tobytes())
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise PeError(f"{path} is damaged ({error}). Start anew from the run's policy with --init.") from None

    def unpack(value: Any) -> Any:
        match value:
            case {"items": items}:
                return {key: unpack(item) for key, item in items}
            case {"array": key}:
                return arrays[key]
            case {"tensor": key}:
                return torch.from_numpy(arrays[key])
        return [unpack(item) for item in value] if isinstance(value, list) else value

    return unpack(tree)
