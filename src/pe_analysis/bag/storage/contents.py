"""What a bag holds, as far as it has been read."""

from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field


@dataclass(eq=False)
class Channel:
    """The messages of one type on one topic."""

    topic: str
    type: str
    wanted: bool
    """Whether the reader's caller takes their bytes."""
    log_ns: "array[int]" = field(default_factory=lambda: array("q"))
    """When the recorder received each, in the order stored."""


Messages = Iterator[tuple[Channel, int, bytes]]


@dataclass
class Contents:
    """`wants` is asked once about each topic and type."""

    wants: Callable[[str, str], bool] = lambda _topic, _type: False
    channels: dict[tuple[str, str], Channel] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """All that was wrong with the bag, and so may be missing from what is said of it."""

    def channel(self, topic: str, type_name: str) -> Channel:
        if (topic, type_name) not in self.channels:
            self.channels[topic, type_name] = Channel(topic, type_name, self.wants(topic, type_name))
        return self.channels[topic, type_name]

    @property
    def count(self) -> int:
        return sum(len(channel.log_ns) for channel in self.channels.values())
