"""Reads a lidar's scans from a bag one by one, by the node's own rule, so that any number of them fit."""

from collections.abc import Iterator
from pathlib import Path

from rosbags.serde import SerdeError

from pe_analysis.bag.storage import reader
from pe_analysis.bag.storage.cdr import typestore
from pe_analysis.bag.storage.contents import Contents
from pe_analysis.bag.timeline.streams import live_name, unpack
from pe_core.errors import PeError
from pe_core.play import wire
from pe_core.sensing.lidars import Lidar
from pe_core.sensing.scan import Scan

SCAN = "sensor_msgs/msg/LaserScan"


def scans(path: Path, topic: str, lidar: Lidar, notes: list[str]) -> Iterator[tuple[int, Scan]]:
    """Each with the time at which it was logged. `notes` are told of any that cannot be read."""
    contents, refused = Contents(lambda name, kind: (live_name(name), kind) == (topic, SCAN)), []
    for _, log_ns, data in reader.read(path, contents):
        try:
            yield log_ns, wire.read_scan(typestore().deserialize_cdr(unpack(data), SCAN), lidar.make.reach)
        except (PeError, SerdeError) as error:  # noqa: PERF203
            refused.append(error)
    notes += [f"Messages on {topic} were left out ({len(refused):,}): {error}." for error in refused[:1]]
