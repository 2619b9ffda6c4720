"""Writes a rosbag2 bag: one MCAP file, and its `metadata.yaml` once it is closed."""

import json
import os
import shutil
import time
from pathlib import Path
from typing import Any

from mcap.writer import Writer

from pe_analysis.bag.storage.cdr import typestore
from pe_analysis.bag.storage.reader import METADATA, METADATA_KEY
from pe_analysis.bag.timeline.streams import BAG_FORMAT, BAG_TOPIC, FLEET_TOPIC, STRING
from pe_core.errors import PeError
from pe_core.files import write_yaml
from pe_deploy.fleet import Fleet

METADATA_VERSION = 5
"""Humble's, which every later distribution reads too."""

RESERVE_BYTES = 2**22
_RESERVE_SHARE = 0.05
"""Recording ends with that much left free on the disk, and this share of the bag, for its index."""

_FOR_EVER = {"sec": 9223372036, "nsec": 854775807}


def check_destination(folder: Path) -> None:
    """Refuse now a bag that could not be written, or that would replace something."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PeError(f"Cannot record to {folder}: it exists and is not an empty folder. Name a new one.")
    parent = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise PeError(f"Cannot record to {folder}: {parent} is not a folder that you may write to.")
    if shutil.disk_usage(parent).free < RESERVE_BYTES:
        raise PeError(f"Cannot record to {folder}: its disk is full.")


class BagWriter:
    """All that was written before the last `flush` survives this process."""

    def __init__(self, folder: Path) -> None:
        check_destination(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / f"{folder.resolve().name}_0.mcap"
        self._file = self._path.open("xb")
        self._mcap = Writer(self._file)
        self._mcap.start(profile="ros2")
        self._schemas: dict[str, int] = {}
        self._topics: dict[int, dict[str, Any]] = {}
        self._first_ns, self._last_ns = 2**63 - 1, 0

    def introduce(self, fleet: Fleet | None) -> None:
        """Write what no node publishes: the version of the bag's format, and a deployment's fleet file."""
        texts = {BAG_TOPIC: json.dumps({"format": BAG_FORMAT})}
        for topic, text in (texts | ({FLEET_TOPIC: fleet.to_json()} if fleet else {})).items():
            data = typestore().serialize_cdr(typestore().types[STRING](text), STRING)
            self.write(self.add_topic(topic, STRING, latched=True), bytes(data), time.time_ns())

    def add_topic(self, name: str, type_name: str, *, reliable: bool = True, latched: bool = False) -> int:
        """The channel to `write` to. The type must be a standard one."""
        if type_name not in self._schemas:
            definition, _ = typestore().generate_msgdef(type_name, ros_version=2)
            self._schemas[type_name] = self._mcap.register_schema(type_name, "ros2msg", definition.encode())
        offered = {"offered_qos_profiles": json.dumps([_qos(reliable=reliable, latched=latched)])}
        channel = self._mcap.register_channel(name, "cdr", self._schemas[type_name], offered)
        about = {"name": name, "type": type_name, "serialization_format": "cdr", **offered}
        self._topics[channel] = {"topic_metadata": about, "message_count": 0}
        return channel

    def write(self, channel: int, data: bytes, log_ns: int, sent_ns: int | None = None) -> None:
        self._mcap.add_message(channel, log_ns, data, sent_ns or log_ns)
        self._topics[channel]["message_count"] += 1
        self._first_ns, self._last_ns = min(self._first_ns, log_ns), max(self._last_ns, log_ns)

    def flush(self) -> None:
        """Raises `PeError` when the disk has room left only to close the bag."""
        self._mcap.flush()
        if shutil.disk_usage(self._path).free < RESERVE_BYTES + _RESERVE_SHARE * self._file.tell():
            raise PeError(
                f"The disk is full, so the recording ends. {self._path.parent} holds all until now."
            )

    def close(self) -> None:
        about = {
            "version": METADATA_VERSION,
            "storage_identifier": "mcap",
            **self._extent(),
            "topics_with_message_count": list(self._topics.values()),
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._path.name],
            "files": [{"path": self._path.name, **self._extent()}],
        }
        # Without this copy, rosbag2 takes the channels' QoS to be spelt as in its own version.
        self._mcap.add_metadata("rosbag2", {"serialized_metadata": json.dumps(about)})
        self._mcap.finish()
        self._file.close()
        write_yaml(self._path.with_name(METADATA), {METADATA_KEY: about})

    def _extent(self) -> dict[str, Any]:
        first_ns = min(self._first_ns, self._last_ns)
        return {
            "duration": {"nanoseconds": self._last_ns - first_ns},
            "starting_time": {"nanoseconds_since_epoch": first_ns},
            "message_count": sum(topic["message_count"] for topic in self._topics.values()),
        }


def _qos(*, reliable: bool, latched: bool) -> dict[str, Any]:
    """In the numbers of rmw, as this version of the metadata has them."""
    return {
        "history": 3,
        "depth": 0,
        "reliability": 1 if reliable else 2,
        "durability": 1 if latched else 2,
        "deadline": _FOR_EVER,
        "lifespan": _FOR_EVER,
        "liveliness": 1,
        "liveliness_lease_duration": _FOR_EVER,
        "avoid_ros_namespace_conventions": False,
    }
