"""The one kind of error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class PeError(ValueError):
    """Bad input, or a run that cannot go on. The message names the cause."""


def unknown(kind: str, given: str, choices: Iterable[str]) -> PeError:
    """The error for a name that is not among `choices`."""
    valid = list(choices)
    close = get_close_matches(given.lower(), valid, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    return PeError(f"Unknown {kind} '{given}'.{hint} Choose from: {', '.join(valid)}.")


EXPECTED = (PeError, OSError, MemoryError)
"""The failures that end a program with one line, and no traceback."""


def last_words(error: BaseException) -> str:
    """That line."""
    return f"Error: {'Out of memory. ' * isinstance(error, MemoryError)}{error}"
