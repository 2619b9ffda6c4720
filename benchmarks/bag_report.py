"""Times `pe bag report` on long bags, which it makes by repeating a short recording.

pe run pursuit --episodes 5 --record short
python benchmarks/bag_report.py short --hours 1 --hours 10
"""

import json
import os
import re
import struct
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from pe_analysis.bag.storage import reader
from pe_analysis.bag.storage.cdr import typestore
from pe_analysis.bag.storage.contents import Channel, Contents
from pe_analysis.bag.timeline.recording import Recording
from pe_analysis.bag.timeline.streams import CONFIG_TOPICS, STRING
from pe_analysis.bag.writer import BagWriter
from pe_core.play.wire import NS_PER_S

MARKER = re.compile(rb"episode:(\d+)\0")
SECONDS = struct.Struct("<i")


def later(channel: Channel, data: bytes, seconds: int, episodes: int) -> bytes:
    """The message as it would have been that many seconds and episodes later."""
    if channel.topic == "/pe/events":
        message = typestore().deserialize_cdr(data, STRING)
        event = json.loads(message.data)
        event["time_s"] += seconds
        if "episode" in event:
            event["episode"] = (event["episode"] + episodes) % 1000
        message.data = json.dumps(event)
        return bytes(typestore().serialize_cdr(message, STRING))
    moved = bytearray(data)
    if channel.topic.endswith("/decision"):
        struct.pack_into("<d", moved, 28, struct.unpack_from("<d", moved, 28)[0] + seconds)
    elif not channel.type.startswith("std_msgs") and not channel.type.endswith("/Twist"):
        SECONDS.pack_into(moved, 4, SECONDS.unpack_from(moved, 4)[0] + seconds)
    if channel.topic.endswith("/tracks") and (found := MARKER.search(data)) and found[1] != b"0":
        name = b"episode:%d\0" % ((int(found[1]) + episodes) % 1000)
        struct.pack_into("<I12s", moved, found.start() - 4, len(name), name)
    return bytes(moved)


def lengthen(short: Path, long: Path, hours: float) -> None:
    recording = Recording(short)
    messages = list(reader.read(short, Contents(lambda _topic, _type: True)))
    lap_s = int(recording.end_s - recording.start_s) + 1
    log_lap_s = (
        max(lap_s, (messages[-1][1] - messages[0][1]) // NS_PER_S + 1) if recording.lock_step else lap_s
    )
    with closing(BagWriter(long)) as bag:
        channels = {c: bag.add_topic(c.topic, c.type) for c in dict.fromkeys(m[0] for m in messages)}
        flushed_s = 0
        for lap in range(round(3600 * hours / lap_s)):
            for channel, log_ns, data in messages:
                if lap and channel.topic in CONFIG_TOPICS:
                    continue
                moved = later(channel, data, lap * lap_s, lap * len(recording.episodes))
                bag.write(channels[channel], moved, at_ns := log_ns + lap * log_lap_s * NS_PER_S)
                if at_ns // NS_PER_S > flushed_s:
                    flushed_s = at_ns // NS_PER_S
                    bag.flush()


@click.command()
@click.argument("short", type=click.Path(exists=True, path_type=Path))
@click.option("--hours", type=float, multiple=True, default=[1.0])
@click.option("--keep", type=click.Path(path_type=Path), help="Leave the bags and pages in this folder.")
def main(short: Path, hours: tuple[float, ...], keep: Path | None) -> None:
    with TemporaryDirectory() as scratch:
        for length in hours:
            bag = (keep or Path(scratch)) / f"{short.name}-{length:g}h"
            page = bag.with_name(f"{bag.name}.html")
            if not bag.exists():
                lengthen(short, bag, length)
            began = time.monotonic()
            command = [sys.executable, "-m", "pe_bringup", "bag", "report", bag, "--out", page]
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            assert status == 0
            print(
                f"{length:g} h, {sum(f.stat().st_size for f in bag.iterdir()) / 1e6:.0f} MB:"
                f" {time.monotonic() - began:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU,"
                f" {usage.ru_maxrss / 1e3:.0f} MB of memory, a page of {page.stat().st_size / 1e6:.1f} MB"
            )


if __name__ == "__main__":
    main()
