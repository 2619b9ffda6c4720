"""Files that are slow to make and safe to lose. One that is missing or damaged is simply made again."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pe_core.files import atomic_path

MAX_BYTES = 2**30


def folder() -> Path:
    root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(root), "pe")  # noqa: PTH111


def find(key: str) -> Path | None:
    """The file of that key, if it is whole. Its suffix is its checksum."""
    with suppress(OSError):
        for file in folder().glob(f"{key}.*"):
            if file.suffix == _checksum(file):
                return file
            file.unlink()
    return None


def keep(key: str, write: Callable[[Path], object]) -> None:
    """Where that is possible. The oldest files make room."""
    with suppress(OSError):
        with atomic_path(unchecked := folder() / f"new-{os.getpid()}") as scratch:
            write(scratch)
        unchecked.replace(folder() / f"{key}{_checksum(unchecked)}")
        total = 0
        for file in sorted(folder().iterdir(), key=os.path.getmtime, reverse=True):
            if (total := total + file.stat().st_size) > MAX_BYTES:
                file.unlink()


def _checksum(file: Path) -> str:
    value = 0
    with file.open("rb") as stream:
        while chunk := stream.read(2**20):
            value = zlib.crc32(chunk, value)
    return f".{value:08x}"
