import math
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader

from pe_analysis.bag.storage import mcap_file
from pe_analysis.bag.storage.cdr import decode, typestore
from pe_analysis.bag.timeline import robots, streams
from pe_analysis.bag.writer import BagWriter
from pe_core import PeError

DRIVE = {"/odom": 201, "/cmd_vel": 100}


def counts(result):
    return {name: topic["count"] for name, topic in result["topics"].items()}


def storage_file(bag):
    return next(path for path in bag.iterdir() if path.name != "metadata.yaml")


@pytest.mark.parametrize("compression", ["NONE", "FILE", "MESSAGE"])
@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_each_storage_is_read_as_a_folder_or_a_bare_file(pe_bag, messages, tmp_path, storage, compression):
    messages.drive()
    messages.append(("/bump", 1.0, ("maker_msgs/msg/Bump", b"\0\1\0\0\7")))
    bag = messages.write(tmp_path / "bag", storage, compression)
    for path in (bag, storage_file(bag)):
        result = pe_bag("info", path)
        assert (counts(result), result["notes"]) == (DRIVE | {"/bump": 1}, [])
        assert result["topics"]["/bump"]["type"] == "maker_msgs/msg/Bump"
        assert pe_bag("report", path)["robots"]["/odom"]["path_length"] == pytest.approx(2.0)


@pytest.mark.parametrize(
    ("damage", "note"),
    [
        (lambda text: None, "no metadata.yaml"),
        (lambda text: text[:40] + "\n\t: [", "not checked"),
        (lambda text: text.replace("bag.db3", "renamed.db3"), "not there: renamed.db3"),
        (lambda text: text.replace("message_count: 201", "message_count: 210"), "9 on /odom"),
        (lambda text: text.replace("version: 8", "version: 3").replace("profiles: ''", "profiles: x"), None),
    ],
)
def test_the_metadata_never_hides_a_message(pe_bag, messages, tmp_path, damage, note):
    messages.drive()
    metadata = messages.write(tmp_path / "bag", "SQLITE3") / "metadata.yaml"
    text = damage(metadata.read_text())
    metadata.write_text(text) if text else metadata.unlink()
    result = pe_bag("info", "bag")
    assert counts(result) == DRIVE
    assert [note in each for each in result["notes"]] == [True] * bool(note)


def test_split_files_are_joined_in_order(pe_bag, messages, tmp_path):
    (tmp_path / "bag").mkdir()
    for part in range(12):
        messages.clear()
        messages.odometry("/odom", part, float(part))
        storage_file(messages.write(tmp_path / str(part))).rename(tmp_path / f"bag/bag_{part}.mcap")
    assert pe_bag("report", "bag")["robots"]["/odom"]["path_length"] == 11.0


@pytest.mark.parametrize(
    ("storage", "compression"), [("MCAP", "NONE"), ("SQLITE3", "NONE"), ("MCAP", "FILE")]
)
def test_a_bag_cut_short_gives_what_it_has_and_says_so(pe_bag, messages, tmp_path, storage, compression):
    messages.drive(seconds=50)
    file = storage_file(messages.write(tmp_path / "bag", storage, compression))
    file.write_bytes(file.read_bytes()[: int(0.7 * file.stat().st_size)])
    result = pe_bag("info", file)
    assert 500 < result["messages"] < 1501
    assert "cut short" in result["notes"][0]
    assert f"{1501 - result['messages']:,} more messages" in pe_bag("info", "bag")["notes"][-1]


def test_a_damaged_chunk_costs_only_its_own_messages(pe_bag, recorded, tmp_path):
    file = storage_file(shutil.copytree(recorded, tmp_path / "bag"))
    with file.open("rb") as stream:
        summary = make_reader(stream).get_summary()
    data, chunk = bytearray(file.read_bytes()), summary.chunk_indexes[-1]
    data[chunk.chunk_start_offset + chunk.chunk_length // 2] ^= 0xFF
    file.write_bytes(data)
    result = pe_bag("info", file)
    assert 0 < result["messages"] < summary.statistics.message_count
    assert "damaged chunks" in result["notes"][0]
    assert f"should hold {summary.statistics.message_count:,}" in result["notes"][1]


def test_a_killed_sqlite_recorder_keeps_its_journal_and_is_not_written_to(pe_bag, messages, tmp_path):
    messages.drive()
    with closing(sqlite3.connect(storage_file(messages.write(tmp_path / "live", "SQLITE3")))) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages SELECT id + 1000, topic_id, timestamp, data FROM messages")
        database.commit()
        bag = shutil.copytree(tmp_path / "live", tmp_path / "bag")
    before = {path: path.read_bytes() for path in bag.iterdir()}
    assert pe_bag("info", bag)["messages"] == 602
    assert {path: path.read_bytes() for path in bag.iterdir()} == before


def test_rates_and_gaps(pe_bag, messages, tmp_path):
    for step in [*range(50), *range(70, 101)]:
        messages.command("/cmd_vel", step / 10, 0.1)
    topic = pe_bag("info", messages.write(tmp_path / "bag"))["topics"]["/cmd_vel"]
    assert (topic["rate_hz"], topic["gaps"], topic["longest_silence_s"]) == pytest.approx((8.0, 1, 2.1))


def test_bad_messages_are_left_out_and_counted(pe_bag, messages, tmp_path):
    messages.drive()
    messages.odometry("/odom", 3.01, math.nan)
    messages.command("/cmd_vel", 3.01, math.inf)
    messages += [("/odom", 4.01, ("nav_msgs/msg/Odometry", b"\0\1\0\0short"))] * 2
    messages.json("/pe/events", 5.0, event="episode_end", time_s="soon")
    result = pe_bag("report", messages.write(tmp_path / "bag"))
    assert result["robots"]["/odom"]["path_length"] == pytest.approx(2.0)
    assert sorted(note.split(":")[0] for note in result["notes"]) == [
        "Events were left out (1)",
        "Messages on /cmd_vel were left out (1)",
        "Messages on /odom were left out (1)",
        "Messages on /odom were left out (2)",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "There is no bag"),
        (b"", "is empty"),
        (b"<html>", "neither MCAP nor sqlite3"),
        (b"#ROSBAG V2.0\n", "ROS 1 bag"),
        (b"version https://git-lfs", "git lfs pull"),
        (mcap_file.MAGIC + b"\6" + (2**40).to_bytes(8, "little"), "past the limit of 256 MB"),
    ],
)
def test_what_is_no_bag_is_refused_with_the_cause(pe_bag, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "x.mcap").write_bytes(content)
    with pytest.raises(PeError, match=cause):
        pe_bag("info", "x.mcap")


@pytest.mark.parametrize("action", ["report", "replay", "fit", "export"])
def test_a_newer_format_is_refused_by_name(pe_bag, messages, tmp_path, action):
    messages.drive()
    messages.json("/pe/bag", 0.0, format=3)
    with pytest.raises(PeError, match=r"later has format version 3.*upgrade pe"):
        pe_bag(action, messages.write(tmp_path / "later"))
    assert pe_bag("info", "later")["messages"] == 302


def test_limits(pe_bag, messages, tmp_path, monkeypatch):
    for index in range(robots.MAX_ROBOTS + 1):
        messages.command(f"/r{index}/cmd_vel", 0.0, 0.1)
    with pytest.raises(PeError, match="257 robots, past the limit"):
        pe_bag("report", storage_file(messages.write(tmp_path / "crowd")))
    messages.clear()
    messages.append(("/odom", 1.0, ("nav_msgs/msg/Odometry", zstandard.compress(bytes(2**25)))))
    with pytest.raises(PeError, match="'/odom' past the limit of 1 MB"):
        pe_bag("report", messages.write(tmp_path / "large", compression="FILE"))
    monkeypatch.setattr(streams, "MAX_MESSAGES", 100)
    with pytest.raises(PeError, match="past the limit of 100 poses"):
        pe_bag("report", "crowd/crowd.mcap")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(PeError, match=r"no room.*TMPDIR"):
        pe_bag("info", "large")


def test_a_filling_disk_ends_the_recording_with_a_whole_bag(pe_bag, tmp_path, monkeypatch):
    bag = BagWriter(tmp_path / "bag")
    bag.introduce(None)
    bag.flush()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2**20))
    with pytest.raises(PeError, match="disk is full"), closing(bag):
        bag.flush()
    result = pe_bag("info", "bag")
    assert (counts(result), result["notes"]) == ({"/pe/bag": 1}, [])
    with pytest.raises(PeError, match="disk is full"):
        BagWriter(tmp_path / "next")


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.text("ab", max_size=9), st.lists(st.floats(-9, 9), max_size=3), st.booleans())))
def test_decoding_in_columns_equals_decoding_one_by_one(entries):
    store, kind = typestore(), "sensor_msgs/msg/JointState"
    header = store.types["std_msgs/msg/Header"](store.types["builtin_interfaces/msg/Time"](1, 2), "f")
    data = [
        bytes(
            store.serialize_cdr(
                store.types[kind](header, [name], np.zeros(0), np.array(values, float), np.ones(1)),
                kind,
                little_endian=little,
            )
        )
        for name, values, little in entries
    ]
    found = {}
    for indices, (name, rows, efforts) in decode(kind, data, lambda m: (m.name[0], m.velocity, m.effort)):
        found |= {index: (name, row.tolist()) for index, row in zip(indices, rows, strict=True)}
        assert (efforts == 1).all()
    assert found == {index: entry[:2] for index, entry in enumerate(entries)}
