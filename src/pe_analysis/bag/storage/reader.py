"""Finds a bag's storage files and reads them directly. `metadata.yaml` is only checked against them."""

import re
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import IO

import zstandard

from pe_analysis.bag.storage import mcap_file, sqlite_file
from pe_analysis.bag.storage.contents import Contents, Messages
from pe_core.errors import PeError
from pe_core.files import read_yaml

METADATA = "metadata.yaml"
METADATA_KEY = "rosbag2_bagfile_information"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_STORAGE_NAME = re.compile(r"(?!\._)(.*\.(?:mcap|db3))(\.zstd?)?", re.IGNORECASE)
_SHOWN = 5
_PIECE_BYTES, _LEFT_FREE_BYTES = 2**17, 2**26


def bag_name(path: Path) -> str:
    """What to call a bag, and the files made from it."""
    path = path.resolve()
    return path.name if path.is_dir() else path.parent.name if path.name == METADATA else path.stem


def read(path: Path, contents: Contents) -> Messages:
    """Count every message of a folder or a file into `contents`, and yield those that it wants."""
    if not path.exists():
        raise PeError(f"There is no bag at {path}.")
    path = path.parent if path.name == METADATA else path
    listed, promised = _metadata(path, contents) if path.is_dir() else ([], Counter())
    for file in _files(path, listed, contents) if path.is_dir() else [path]:
        with TemporaryDirectory(prefix="pe-bag-") as scratch:
            for message in _messages(file, contents, Path(scratch)):
                channel = message[0]
                channel.log_ns.append(message[1])
                if channel.wanted:
                    yield message
    if not contents.channels:
        raise PeError(f"No topics could be read from {path}. {' '.join(contents.notes)}".strip())
    contents.find_unset_times()
    found = Counter({key: len(channel.log_ns) for key, channel in contents.channels.items()})
    for key in promised:
        contents.channel(*key)
    if missing := promised - found:
        some = ", ".join(f"{count:,} on {topic}" for (topic, _), count in missing.most_common(_SHOWN))
        contents.notes.append(f"{METADATA} lists {missing.total():,} more messages than were found: {some}.")


def _metadata(folder: Path, contents: Contents) -> tuple[list[str], Counter[tuple[str, str]]]:
    """The files that it lists, and its count for each topic and type."""
    promised: Counter[tuple[str, str]] = Counter()
    if not (folder / METADATA).exists():
        contents.notes.append(f"There is no {METADATA} to check the counts against.")
        return [], promised
    try:
        about = read_yaml(folder / METADATA)[METADATA_KEY]
        for entry in about["topics_with_message_count"] or ():
            topic = entry["topic_metadata"]
            promised[str(topic["name"]), str(topic["type"])] += int(entry["message_count"])
        return [Path(name).name for name in about["relative_file_paths"]], promised
    except (ValueError, KeyError, TypeError) as error:
        cause = error if isinstance(error, PeError) else f"It is not rosbag2's metadata ({error!r})."
        contents.notes.append(f"The counts were not checked against {METADATA}. {cause}")
        return [], Counter()


def _files(folder: Path, listed: list[str], contents: Contents) -> list[Path]:
    """In order of recording. A file that lies there both packed and unpacked is read once, unpacked."""
    paths = sorted(folder.iterdir(), key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.name))
    found: dict[str, Path] = {}
    for path in paths:
        if match := _STORAGE_NAME.fullmatch(path.name):
            found.setdefault(match[1], path)
    if not found:
        bags = [path.name for path in paths if (path / METADATA).exists()][:_SHOWN]
        hint = f" Name one of the bags inside it: {', '.join(bags)}." if bags else ""
        raise PeError(f"{folder} holds no .mcap or .db3 file.{hint}")
    names = [re.sub(r"\.zstd?$", "", name) for name in listed]
    if absent := [name for name in names if name not in found]:
        contents.notes.append(
            f"{METADATA} names files that are not there: {', '.join(absent[:_SHOWN])}."
            " Every storage file in the folder was read."
        )
    elif names and (others := [name for name in found if name not in names]):
        contents.notes.append(
            f"Not read, as {METADATA} does not list them: {', '.join(others)}. Name such a file to read it."
        )
        return [path for name, path in found.items() if name in names]
    return list(found.values())


def _messages(path: Path, contents: Contents, scratch: Path) -> Messages:
    name = path.name
    with path.open("rb") as file:
        if file.read(len(ZSTD_MAGIC)) == ZSTD_MAGIC:
            path = scratch / "unpacked"
            _unpack(file, path)
    with path.open("rb") as file:
        magic = file.read(len(mcap_file.MAGIC))
        if magic == mcap_file.MAGIC:
            yield from mcap_file.McapFile(file, name, contents).messages()
        elif magic == sqlite_file.MAGIC:
            yield from sqlite_file.messages(path, name, contents, scratch)
        elif magic.startswith(b"#ROSBAG"):
            raise PeError(f"{name} is a ROS 1 bag. Convert it first: rosbags-convert --src {name} --dst DIR")
        elif magic.startswith(b"version "):
            contents.notes.append(f"{name} is a Git LFS pointer. Fetch the file itself with `git lfs pull`.")
        else:
            contents.notes.append(f"{name} is {'neither MCAP nor sqlite3' if magic else 'empty'}.")


def _unpack(file: IO[bytes], destination: Path) -> None:
    """As far as it goes. The reader of the result notices what is missing."""
    file.seek(0)
    reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    with destination.open("wb") as unpacked, suppress(zstandard.ZstdError):
        while piece := reader.read1(_PIECE_BYTES):
            if shutil.disk_usage(destination).free < _LEFT_FREE_BYTES:
                raise PeError(f"There is no room in {gettempdir()} to unpack {file.name}. Set TMPDIR.")
            unpacked.write(piece)
