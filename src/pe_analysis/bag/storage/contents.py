"""What a bag holds, as far as it has been read."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from pe_core.play.wire import NS_PER_S
from pe_core.state import Array


@dataclass(eq=False)
class Channel:
    """The messages of one type on one topic."""

    topic: str
    type: str
    wanted: bool
    """Whether the reader's caller takes their bytes."""
    log_ns: "array[int]" = field(default_factory=lambda: array("q"))
    """When the recorder received each, in the order stored."""
    sent_ns: "array[int]" = field(default_factory=lambda: array("q"))
    """When each was published, on its sender's clock, if it is wanted and the storage keeps that."""


Messages = Iterator[tuple[Channel, int, bytes]]


@dataclass
class Contents:
    """`wants` is asked once about each topic and type."""

    wants: Callable[[str, str], bool] = lambda _topic, _type: False
    channels: dict[tuple[str, str], Channel] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """All that was wrong with the bag, and so may be missing from what is said of it."""
    earliest_ns: int = 0
    """A log time before this was never set: see `find_unset_times`."""

    def channel(self, topic: str, type_name: str) -> Channel:
        if (topic, type_name) not in self.channels:
            self.channels[topic, type_name] = Channel(topic, type_name, self.wants(topic, type_name))
        return self.channels[topic, type_name]

    @property
    def count(self) -> int:
        return sum(len(channel.log_ns) for channel in self.channels.values())

    def logs_ns(self, channels: Iterable[Channel] | None = None) -> Array:
        """The log times that were set, of these channels or of all."""
        logs = [np.asarray(channel.log_ns) for channel in channels or self.channels.values()]
        return np.concatenate([log[log >= self.earliest_ns] for log in logs])

    def find_unset_times(self) -> None:
        """A recorder on simulated time logs 0 until it hears the clock, which may be far on by then."""
        logs = self.logs_ns()
        later = logs[logs > 0]
        usual_ns = np.ptp(later) / len(later) if len(later) else 0
        if len(later) < len(logs) and later.min(initial=2**62) > max(NS_PER_S, 3 * usual_ns):
            self.earliest_ns = 1
            self.notes.append(
                f"{len(logs) - len(later):,} messages were logged at time 0, before the recorder had a"
                " clock. They are counted, but left out of durations and rates."
            )
