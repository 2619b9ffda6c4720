"""Reads a rosbag2 sqlite3 file, of any schema version, and never writes beside it."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from pe_analysis.bag.storage.contents import Contents, Messages

MAGIC = b"SQLite f"
_JOURNALS = ("-wal", "-journal")


def messages(path: Path, name: str, contents: Contents, scratch: Path) -> Messages:
    """`scratch` is a folder for a copy, should the file need one."""
    journals = [journal for end in _JOURNALS if (journal := path.with_name(path.name + end)).is_file()]
    if any(journal.stat().st_size for journal in journals):
        # A killed recorder's last messages are in its journal, which sqlite folds into the file.
        copies = [shutil.copyfile(part, scratch / part.name) for part in (path, *journals)]
        address = copies[0].as_uri()
    else:
        address = f"{path.absolute().as_uri()}?immutable=1"
    before = contents.count
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            yield from _rows(database, name, contents)
    except sqlite3.DatabaseError as error:
        read = contents.count - before
        contents.notes.append(f"{name} is cut short or damaged ({error}); {read:,} messages were read.")


def _rows(database: sqlite3.Connection, name: str, contents: Contents) -> Messages:
    database.execute("PRAGMA writable_schema = ON")  # lets it open a file that is shorter than it claims
    topics = database.execute("SELECT id, name, type FROM topics")
    channels = {number: contents.channel(str(topic), str(kind)) for number, topic, kind in topics}
    wanted = ",".join(str(int(number)) for number, channel in channels.items() if channel.wanted)
    strays = 0
    columns = f"topic_id, timestamp, CASE WHEN topic_id IN ({wanted}) THEN data END"
    for number, log_ns, data in database.execute(f"SELECT {columns} FROM messages ORDER BY id"):
        if number in channels and isinstance(log_ns, int):
            yield channels[number], log_ns, data if isinstance(data, bytes) else b""
        else:
            strays += 1
    if strays:
        contents.notes.append(f"{name} has messages with no topic or time, which were left out: {strays}.")
