"""The one kind of error that users are meant to read."""

import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

_LARGEST = 1e6  # no real position or speed, and far from overflow


class PeError(ValueError):
    """Bad input, or a run that cannot go on. The message names the cause."""


def unknown(kind: str, given: str, choices: Iterable[str]) -> PeError:
    """The error for a name that is not among `choices`."""
    valid = list(choices)
    close = get_close_matches(given.lower(), valid, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    return PeError(f"Unknown {kind} '{given}'.{hint} Choose from: {', '.join(valid)}.")


def check_plausible(name: str, values: Iterable[Any]) -> None:
    """Refuse numbers, or columns of them, that no robot could have meant."""
    if not always(sum(map(abs, values)) < _LARGEST):
        raise PeError(f"{name} holds a number that is not finite, or is absurdly large")


def always(holds: Any) -> bool:
    """For one truth or an array of them."""
    return holds if isinstance(holds, bool) else holds.all()


def is_users(file: str) -> bool:
    """Whether source is a user's own, rather than pe's, a library's or Python's."""
    package = Path(__file__).parents[1] / "pe_"
    return not file.startswith((str(package), "<frozen", *map(sysconfig.get_path, ("stdlib", "purelib"))))


@contextmanager
def blaming_the_user(what: str) -> Iterator[None]:
    """Turn a failure of a user's code into a short error that names their line."""
    try:
        yield
    except (PeError, MemoryError):
        raise
    except Exception as error:
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users(frame.filename)]
        place = "".join(f" in {f.filename}, line {f.lineno}" for f in own[-1:])
        source = "".join(f"\n    {f.line}" for f in own[-1:] if f.line)
        raise PeError(f"{what}{place}: {type(error).__name__}: {error}{source}") from error


EXPECTED = (PeError, OSError, MemoryError)
"""The failures that end a program with one line, and no traceback."""


def last_words(error: BaseException) -> str:
    """That line."""
    return f"Error: {'Out of memory. ' * isinstance(error, MemoryError)}{error}"
