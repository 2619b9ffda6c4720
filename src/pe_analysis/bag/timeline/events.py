"""What `/pe/events` says: the episodes, and who played."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError


class Event(BaseModel):
    """The fields that any kind of event may have. Others are kept as they come."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)

    event: str
    time_s: float
    episode: int = 0
    seed: int = 0
    success: bool = False
    seconds: float = 0.0
    contacts: int = 0
    capture_distance: float | None = None
    robot: str | None = None
    stopped: str | None = None
    limited: int = 0
    player: str = ""
    sha256: str = ""


@dataclass
class Episode:
    """Times are on the bag's clock. An episode whose end the bag lacks has no `success`."""

    number: int
    start_s: float
    end_s: float
    """When the robots were at rest."""
    seconds: float
    """From the start to the outcome."""
    success: bool | None = None
    contacts: int = 0
    stopped: str | None = None
    """Why the fleet was stopped before the outcome, if it was."""
    capture_distance: float | None = None


def checked(messages: list[tuple[int, dict[str, Any]]], notes: list[str]) -> list[tuple[int, Event]]:
    """The valid events, each with its log time."""
    events = []
    for log_ns, data in messages:
        with suppress(ValidationError):
            events.append((log_ns, Event.model_validate(data)))
    if refused := len(messages) - len(events):
        notes.append(f"Events were left out ({refused:,}): a field is missing or of the wrong kind.")
    return events


def episodes(events: list[Event], end_s: float) -> list[Episode]:
    """`events` are on the bag's clock, which runs until `end_s`."""
    found: list[Episode] = []
    for event in events:
        last = found[-1] if found and found[-1].success is None else None
        if event.event == "episode_start":
            if last:
                last.end_s, last.seconds = event.time_s, event.time_s - last.start_s
            last_s = max(end_s, event.time_s)
            found.append(Episode(event.episode, event.time_s, last_s, last_s - event.time_s))
        elif event.event == "episode_end":
            start_s = (
                found.pop().start_s if last and last.number == event.episode else event.time_s - event.seconds
            )
            found.append(
                Episode(
                    event.episode,
                    start_s,
                    event.time_s,
                    event.seconds,
                    event.success,
                    event.contacts,
                    event.stopped,
                    event.capture_distance,
                )
            )
    return found
