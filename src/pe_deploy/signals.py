"""What the referee and the watchdogs tell each other, as JSON."""

from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from pe_core.errors import PeError

BEAT_S = 0.025
"""The period of tracks, heartbeats, commands and statuses. It takes eight losses in a row to time out."""

S = TypeVar("S", bound="Signal")


class Signal(BaseModel):
    """`fleet` is the digest of the sender's fleet file, and `reason` says why it last stopped."""

    model_config = ConfigDict(allow_inf_nan=False, strict=True)

    format: Literal[1] = 1
    fleet: str
    stamp_s: float
    armed: bool
    reason: str

    @classmethod
    def read(cls: type[S], text: str) -> S:
        """Parse a message's text."""
        try:
            return cls.model_validate_json(text)
        except ValidationError:
            raise PeError(f"not a {cls.__name__} in format 1; is pe the same release everywhere?") from None


class Heartbeat(Signal):
    """`referee` is new with each process."""

    referee: str


class Status(Signal):
    """A watchdog's answer. `heard_s` and `lag_s` are those of its `Pulse` of heartbeats."""

    heard_s: float
    lag_s: float
    problems: list[str]
