"""What the referee and the robots' nodes tell each other, as JSON."""

from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from pe_core.errors import PeError

BEAT_S = 0.025
"""The period of tracks, heartbeats, commands and statuses. It takes eight losses in a row to time out."""

CANCELLED = "The start is cancelled"
"""Begins a refusal after which the same start must not be tried again."""

S = TypeVar("S", bound="Message")


class Message(BaseModel):
    """Each kind has a format of its own."""

    model_config = ConfigDict(allow_inf_nan=False, strict=True)

    format: int

    @classmethod
    def read(cls: type[S], text: str) -> S:
        """Parse a message's text."""
        try:
            return cls.model_validate_json(text)
        except ValidationError:
            raise PeError(
                f"not a {cls.__name__} that this release of pe reads. Is it the same everywhere?"
            ) from None


class Outlook(Message):
    """From a robot's perception: why it may not move, whether it has had a scan, and what is in the way."""

    format: Literal[1] = 1
    problem: str
    scans: bool
    obstacles: list[tuple[float, float]]


class Signal(Message):
    """`fleet` is the digest of the sender's fleet file, and `reason` says why it last stopped."""

    fleet: str
    stamp_s: float
    armed: bool
    reason: str


class Heartbeat(Signal):
    """`referee` is new with each process."""

    format: Literal[1] = 1
    referee: str


class Status(Signal):
    """A watchdog's answer. `heard_s` and `lag_s` are those of its `Pulse` of heartbeats."""

    format: Literal[1, 2] = 2
    heard_s: float
    lag_s: float
    problems: list[str]
    pressed_s: float = 0.0
    """When a person last stopped it on the robot, armed or not, on its own clock. Format 1 lacks it."""
