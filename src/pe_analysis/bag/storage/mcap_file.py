"""Reads an MCAP file from front to back, so that it needs neither the index nor the end.

The mcap library parses the records that describe the file. Messages are unpacked here, which is several
times faster, and saves the whole ones in a chunk that was cut short.
"""

import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import IO, Any

import lz4.frame
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

from pe_analysis.bag.storage.contents import Channel, Contents, Messages

MAGIC = b"\x89MCAP0\r\n"
MAX_RECORD_BYTES = 2**28

_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<H4xqq")  # channel, log time, publish time
_CHUNK = struct.Struct("<16xQII")  # size unpacked, checksum, length of the compression's name
_DAMAGE = (McapError, struct.error, ValueError, RuntimeError, OverflowError, zstandard.ZstdError)


class McapFile:
    """`stream` stands just past the magic."""

    def __init__(self, stream: IO[bytes], name: str, contents: Contents) -> None:
        self._stream, self._name, self._contents = stream, name, contents
        self._types: dict[int, str] = {}
        self._channels: dict[int, Channel] = {}
        self._strays = self._oversized = 0
        self._promised = 0
        self._finished = False

    def messages(self) -> Messages:
        before, damaged = self._contents.count, 0
        for opcode, body, whole in self._records():
            try:
                if opcode == Opcode.CHUNK and _CHUNK.unpack_from(body)[0] > MAX_RECORD_BYTES:
                    self._oversized += 1
                elif opcode == Opcode.CHUNK:
                    yield from self._inner(_unpack(body, whole=whole))
                elif whole:
                    yield from self._inner(_RECORD.pack(opcode, len(body)) + body)
            except _DAMAGE:  # noqa: PERF203
                damaged += whole
        read = self._contents.count - before
        problems = {
            f"is cut short; the {read:,} whole messages before the cut were read": not self._finished,
            f"has damaged chunks or records, which were left out: {damaged}": damaged,
            f"has a chunk or record past the limit of {MAX_RECORD_BYTES >> 20} MB": self._oversized,
            f"has messages on unnamed channels, which were left out: {self._strays}": self._strays,
            f"should hold {self._promised:,} messages, but {read:,} could be read": read < self._promised,
        }
        self._contents.notes += [f"{self._name} {text}." for text, found in problems.items() if found]

    def _records(self) -> Iterator[tuple[int, bytes, bool]]:
        while not self._finished and len(head := self._stream.read(_RECORD.size)) == _RECORD.size:
            opcode, length = _RECORD.unpack(head)
            if not opcode:
                return
            if length > MAX_RECORD_BYTES:
                self._oversized += 1
                return
            body = self._stream.read(length)
            self._finished = opcode == Opcode.FOOTER
            yield opcode, body, len(body) == length

    def _inner(self, data: bytes) -> Messages:
        end, size, message, head, lead = 0, len(data), int(Opcode.MESSAGE), _RECORD.size, _MESSAGE.size
        while (start := end + head) <= size:
            opcode, length = _RECORD.unpack_from(data, end)
            if (end := start + length) > size:
                return
            if opcode != message:
                self._describe(opcode, data[start:end])
                continue
            number, log_ns, sent_ns = _MESSAGE.unpack_from(data, start)
            if channel := self._channels.get(number):
                if channel.wanted:
                    channel.sent_ns.append(sent_ns)
                yield channel, log_ns, data[start + lead : end]
            else:
                self._strays += 1

    def _describe(self, opcode: int, body: bytes) -> None:
        stream: Any = ReadDataStream(BytesIO(body))
        if opcode == Opcode.SCHEMA:
            schema = records.Schema.read(stream)
            self._types[schema.id] = schema.name
        elif opcode == Opcode.CHANNEL:
            channel = records.Channel.read(stream)
            type_name = self._types.get(channel.schema_id, "unknown")
            if channel.message_encoding == "cdr" and type_name.count("/") == 1:  # as other tools spell it
                type_name = type_name.replace("/", "/msg/")
            self._channels[channel.id] = self._contents.channel(channel.topic, type_name)
        elif opcode == Opcode.STATISTICS:
            self._promised = records.Statistics.read(stream).message_count


def _unpack(chunk: bytes, *, whole: bool) -> bytes:
    size, checksum, name_length = _CHUNK.unpack_from(chunk)
    compression = chunk[_CHUNK.size : _CHUNK.size + name_length]
    data = chunk[_CHUNK.size + name_length + 8 :]
    if compression == b"zstd":
        data = zstandard.ZstdDecompressor().stream_reader(BytesIO(data), read_across_frames=True).read(size)
    elif compression == b"lz4":
        data = lz4.frame.LZ4FrameDecompressor().decompress(data, size)
    if whole and (len(data) < size or checksum not in (0, zlib.crc32(data))):
        raise ValueError("damaged")
    return data
