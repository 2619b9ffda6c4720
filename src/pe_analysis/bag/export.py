"""A bag as flat tables, in CSV or Parquet."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet

from pe_analysis.bag.metrics.analysis import Analysis
from pe_analysis.bag.timeline.recording import Recording
from pe_analysis.bag.timeline.streams import Table
from pe_core.files import atomic_path
from pe_core.outputs import check_output

TABLES_FORMAT = 1

_FORMULA = r"^([=+\-@\t\r])"
_COLUMNS = {
    "poses": "robot,topic,time_s,log_ns,stamp_ns,x,y,yaw(,speed,turn)?",
    "commands": "robot,topic,time_s,log_ns,stamp_ns,speed,turn",
    "tracks": "robot,body,time_s,log_ns,stamp_ns,episode,x,y,yaw,vx,vy,turn,slack(,caught)?",
    "decisions": "robot,stamp_ns,tick,weights_version,action_0,.*",
    "episodes": "episode,success,seconds,contacts,stopped,start_s,closest,widest_gap_deg,.*,wall_clearance",
    "events": "time_s,event,fields",
    "replay": "robot,episode,time_s,recorded_speed,recorded_turn,replayed_speed,replayed_turn,difference",
}
_UNEXPORTED = {"message", "t", "lateral", "other"}
_MAX_HEADER_BYTES = 2**20


def is_table(name: str, path: Path) -> bool:
    """Whether a file is that table, with the columns and the spelling that `write_table` gives it."""
    if path.suffix.lower() == ".csv":
        with path.open("rb") as file:
            header = file.readline(_MAX_HEADER_BYTES).decode(errors="replace")
        return bool(re.fullmatch('"' + _COLUMNS[name].replace(",", '","') + '"\n', header))
    try:
        schema = pyarrow.parquet.read_schema(path)
    except pa.ArrowException:
        return False
    ours = list(schema.metadata or ()) == [b"pe_format"]
    return ours and bool(re.fullmatch(_COLUMNS[name], ",".join(schema.names)))


def check_folder(folder: Path, formats: Iterable[str], *, force: bool) -> None:
    """Refuse now if any table could not be written there, or would replace another file."""
    for name in (name for name in _COLUMNS if name != "replay"):
        for kind in formats:
            check_output(folder / f"{name}.{kind}", force=force, is_ours=partial(is_table, name))


def export(recording: Recording, folder: Path, formats: Iterable[str]) -> dict[str, int]:
    """Write each table that has rows, in each format. Returns the rows in each file."""
    written = {}
    for name, table in _tables(recording):
        for kind in formats if len(table) else ():
            write_table(table, folder / f"{name}.{kind}")
            written[f"{name}.{kind}"] = len(table)
    return written


def write_table(columns: Mapping[str, Any] | pa.Table, path: Path) -> None:
    """Parquet if the name says so, and otherwise CSV, in which no text can be taken for a formula."""
    table = pa.table(columns)
    with atomic_path(path) as scratch:
        if path.suffix.lower() == ".parquet":
            pyarrow.parquet.write_table(
                table.replace_schema_metadata({"pe_format": str(TABLES_FORMAT)}), scratch
            )
        else:
            safe = [
                _as_text(column) if pa.types.is_string(column.type) else column for column in table.columns
            ]
            pyarrow.csv.write_csv(pa.table(safe, table.column_names), scratch)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pyarrow.compute.replace_substring_regex(column, _FORMULA, r"'\1")


def _tables(recording: Recording) -> Iterator[tuple[str, pa.Table]]:
    streams, robots = recording.streams, recording.robots
    owners = {
        source.topic: robot.name
        for robot in reversed(robots)
        for source in (robot.odometry, robot.outside, robot.commands, robot.requests)
        if source
    }
    for name, tables in (("poses", streams.odometry | streams.poses), ("commands", streams.commands)):
        yield (
            name,
            _join(_rows(tables[topic], robot=owners.get(topic, ""), topic=topic) for topic in sorted(tables)),
        )
    yield (
        "tracks",
        _join(_rows(r.tracks[body], robot=r.name, body=body) for r in robots for body in sorted(r.tracks)),
    )
    yield "decisions", _join(_decisions(recording))
    outcomes = Analysis(recording).summary["outcomes"]
    for row in outcomes:
        row.update({f"{kind}_clearance": gap for kind, gap in row.pop("clearance").items()})
    yield "episodes", pa.Table.from_pylist(outcomes)
    events = [
        {
            "time_s": e.time_s,
            "event": e.event,
            "fields": e.model_dump_json(exclude={"event", "time_s"}, exclude_unset=True),
        }
        for e in recording.events
    ]
    yield "events", pa.Table.from_pylist(events)


def _decisions(recording: Recording) -> Iterator[pa.Table]:
    for robot in recording.robots:
        if recording.game and robot.team and (decisions := recording.decisions(robot)):
            yield pa.table(
                {
                    "robot": pa.repeat(robot.name, len(decisions.tick)),
                    "stamp_ns": decisions.stamp_ns,
                    "tick": decisions.tick,
                    "weights_version": decisions.version,
                    **{f"action_{index}": column for index, column in enumerate(decisions.action.T)},
                    **dict(
                        zip(recording.game.layout(robot.team).names, decisions.observation.T, strict=True)
                    ),
                }
            )


def _rows(rows: Table, **labels: str) -> pa.Table:
    numbers = {key: rows[key] for key in rows.dtype.names or () if key not in _UNEXPORTED}
    return pa.table(
        {key: pa.repeat(text, len(rows)) for key, text in labels.items()} | {"time_s": rows.t} | numbers
    )


def _join(tables: Iterable[pa.Table]) -> pa.Table:
    return pa.concat_tables([pa.table({}), *tables], promote_options="default")
