"""A bag as flat tables, in CSV or Parquet."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet

from pe_analysis.bag.metrics.analysis import Analysis
from pe_analysis.bag.timeline.recording import Recording
from pe_analysis.bag.timeline.streams import Table
from pe_core.files import atomic_path

TABLES_FORMAT = 1

_FORMULA = r"^([=+\-@\t\r])"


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
            made = decisions.values()
            actions, seen = np.array([d.action for d in made]).T, np.array([d.observation for d in made]).T
            yield pa.table(
                {
                    "robot": pa.repeat(robot.name, len(made)),
                    "stamp_ns": list(decisions),
                    "tick": [decision.tick for decision in made],
                    "weights_version": [decision.version for decision in made],
                    **{f"action_{index}": column for index, column in enumerate(actions)},
                    **dict(zip(recording.game.layout(robot.team).names, seen, strict=True)),
                }
            )


def _rows(rows: Table, **labels: str) -> pa.Table:
    numbers = {key: rows[key] for key in rows.dtype.names or () if key not in {"message", "t"}}
    return pa.table(
        {key: pa.repeat(text, len(rows)) for key, text in labels.items()} | {"time_s": rows.t} | numbers
    )


def _join(tables: Iterable[pa.Table]) -> pa.Table:
    return pa.concat_tables([pa.table({}), *tables], promote_options="default")
