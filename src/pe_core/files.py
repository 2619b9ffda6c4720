"""Atomic writes, and YAML as people type it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events

from pe_core.errors import PeError

MAX_YAML_BYTES = 256 * 1024
MAX_YAML_DEPTH = 16
MAX_YAML_VALUES = 50_000
PARTIAL_SUFFIX = ".partial"


def scratch_path(path: Path) -> Path:
    """Where this process writes `path` until it is whole."""
    return path.with_name(f".{path.stem}.{os.getpid()}{PARTIAL_SUFFIX}{path.suffix}")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path, with the same suffix, that replaces `path` once the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_path(path)
    try:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomic(path: Path, data: bytes | str) -> None:
    """Replace `path` with `data`, or leave it as it was."""
    with atomic_path(path) as scratch:
        scratch.write_bytes(data.encode() if isinstance(data, str) else data)


def parse_yaml(source: bytes | str, origin: str) -> Any:
    """Parse YAML 1.2. Mappings and lists remember their lines; errors name `origin` and the line."""
    try:
        _refuse_oversized(source, origin)
        return YAML().load(source)
    except PeError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError) as error:  # such as a 13th month
        raise PeError(
            f"{origin}: a value cannot be read ({error!s:.80}). If it is text, put it in quotes."
        ) from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{origin}, line {mark.line + 1}" if mark else origin
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        hint = " Indent with spaces, not tabs." if "'\\t'" in cause else ""
        raise PeError(f"{place}: {cause}.{hint}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file."""
    with path.open("rb") as file:
        data = parse_yaml(file.read(MAX_YAML_BYTES + 1), str(path))
    if not isinstance(data, dict):
        raise PeError(f"{path}: expected lines of 'key: value'.")
    return data


def write_yaml(path: Path, data: dict[str, Any]) -> None:
    """Write plain data as YAML, atomically."""
    text = StringIO()
    YAML().dump(data, text)
    write_atomic(path, text.getvalue())


def _refuse_oversized(source: bytes | str, origin: str) -> None:
    """Check size and depth, with aliases counted at their full size, before anything is built."""
    if len(source) > MAX_YAML_BYTES:
        raise PeError(f"{origin}: larger than the limit of {MAX_YAML_BYTES // 1024} KB.")
    values = 0
    anchored: dict[str, int] = {}
    nesting: list[tuple[str, int]] = []
    for event in YAML().parse(source):
        values += anchored.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
        if isinstance(event, events.CollectionStartEvent):
            nesting.append((event.anchor, values))
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = nesting.pop()
            anchored[anchor] = values - before
        if len(nesting) > MAX_YAML_DEPTH or values > MAX_YAML_VALUES:
            raise PeError(
                f"{origin}, line {event.start_mark.line + 1}: past the limit of {MAX_YAML_DEPTH} levels"
                f" of nesting or {MAX_YAML_VALUES} values, aliases expanded."
            )
