"""A bag's topics, with their counts, rates and gaps, on the recorder's clock."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from pe_analysis.bag.storage import reader
from pe_analysis.bag.storage.contents import Channel, Contents
from pe_analysis.bag.timeline import timing
from pe_core.play.wire import NS_PER_S


def info(path: Path) -> dict[str, Any]:
    """Read a bag without decoding any message."""
    contents = Contents()
    for _ in reader.read(path, contents):
        pass
    return {"bag": str(path), **summarise(contents)}


def summarise(contents: Contents) -> dict[str, Any]:
    by_topic = defaultdict(list)
    for channel in contents.channels.values():
        by_topic[channel.topic].append(channel)
    logs = contents.logs_ns()
    start_ns, end_ns = (int(logs.min()), int(logs.max())) if len(logs) else (0, 0)
    return {
        "messages": contents.count,
        "start_s": start_ns / NS_PER_S if len(logs) else None,
        "duration_s": (end_ns - start_ns) / NS_PER_S,
        "topics": {topic: _topic(contents, by_topic[topic], start_ns) for topic in sorted(by_topic)},
        "notes": contents.notes,
    }


def _topic(contents: Contents, channels: list[Channel], start_ns: int) -> dict[str, Any]:
    times_s = (np.sort(contents.logs_ns(channels)) - start_ns) / NS_PER_S
    return {
        "type": ", ".join(channel.type for channel in channels),
        "count": sum(len(channel.log_ns) for channel in channels),
        "rate_hz": timing.rate_hz(times_s),
        "gaps": len(timing.gaps(times_s)),
        "longest_silence_s": float(np.diff(times_s).max()) if len(times_s) > 1 else None,
    }
