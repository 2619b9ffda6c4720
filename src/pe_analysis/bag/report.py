"""One self-contained HTML page for one bag, or for two side by side. What a bag cannot tell is left out."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from pe_analysis.bag import info
from pe_analysis.bag.metrics.analysis import Analysis
from pe_analysis.bag.metrics.motion import EPSILON_S
from pe_analysis.bag.scene import scene
from pe_analysis.bag.storage.reader import bag_name
from pe_analysis.bag.timeline.recording import Recording
from pe_core.outputs import output_path

_ORDINARY_EVENTS = {"episode_start", "episode_end", "player", "weights"}
_STOPS = {"stop", "watchdog_stop"}
_SPREAD = "{0[median]:.1f} / {0[p95]:.1f} / {0[max]:.1f}"
_ROBOT_COLUMNS = {
    "path_length": ("Path ({})", "{:.2f}", ""),
    "mean_commanded_speed": (
        "Commanded ({}/s)",
        "{:.3f}",
        "speeds are means, over the time in which both are known",
    ),
    "mean_speed": ("Measured ({}/s)", "{:.3f}", ""),
    "speed_error": ("Mean error ({}/s)", "{:.3f}", ""),
    "filter_share": ("Filtered", "{:.1%}", "the commands that the safety filter changed"),
    "watchdog_stops": ("Watchdog stops", "{}", "the episodes that it cut short"),
    "watchdog_limited": ("Limited", "{}", "the commands that the watchdog limited"),
    "latency_ms": ("Latency (ms)", _SPREAD, "from tracks to their command, median / 95th percentile / worst"),
    "pose_age_ms": ("Pose age (ms)", _SPREAD, "from stamp to arrival, median / 95th percentile / worst"),
    "pose_hz": ("Poses (Hz)", "{:.1f}", ""),
    "command_hz": ("Commands (Hz)", "{:.1f}", ""),
    "dropouts": ("Dropouts", "{}", ""),
    "longest_dropout_s": ("Longest (s)", "{:.2f}", ""),
}
_TOPIC_COLUMNS = {
    "type": ("Type", "{}", ""),
    "count": ("Messages", "{:,}", ""),
    "rate_hz": ("Rate (Hz)", "{:.1f}", ""),
    "gaps": ("Gaps", "{}", ""),
    "longest_silence_s": ("Longest silence (s)", "{:.2f}", ""),
}


def write_report(analyses: Sequence[Analysis], destination: Path) -> None:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("page")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    runs = [_run(analysis) for analysis in analyses]
    unlike = _unlike(*(analysis.recording for analysis in analyses)) if len(analyses) > 1 else ""
    with output_path(destination) as scratch:
        scratch.write_bytes(pages.get_template("report.html").render(runs=runs, unlike=unlike).encode())


def _run(analysis: Analysis) -> dict[str, Any]:
    summary, recording, figures = analysis.summary, analysis.recording, analysis.figures
    about, unit = info.summarise(recording.streams.contents), figures.unit
    room = "the least room left before a contact"
    episode_columns = {
        "seconds": ("Time (s)", "{:.1f}", ""),
        **{
            key: (column.label, f"{{:{column.form}}}", column.meaning)
            for key, column in figures.columns.items()
        },
        **({"contacts": ("Contacts", "{}", "")} if _can_touch(summary) else {}),
        **{kind: (f"To {kind} ({unit})", "{:.3f}", room) for kind in summary["clearance"]},
        "cause": ("How it was lost", "{}", ""),
    }
    robot_columns = {key: (label.format(unit), *rest) for key, (label, *rest) in _ROBOT_COLUMNS.items()}
    robots = [r | {"longest_dropout_s": r["longest_dropout_s"] or None} for r in summary["robots"].values()]
    return summary | {
        "name": bag_name(recording.path),
        "info": about,
        "scene": scene(analysis),
        "players": _players(summary),
        "missing": _missing(analysis),
        "tiles": list(_tiles(analysis)),
        "episode_table": _table(episode_columns, [row | row["clearance"] for row in summary["outcomes"]]),
        "robot_table": _table(robot_columns, robots),
        "topic_table": _table(_TOPIC_COLUMNS, about["topics"].values()),
        "events": list(_notable(recording)),
    }


def _table(columns: dict[str, Any], rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """The columns that have any value."""
    return [
        {
            "label": label,
            "meaning": meaning,
            "is_text": any(isinstance(row[key], str) for row in rows),
            "cells": ["" if row[key] is None else form.format(row[key]) for row in rows],
        }
        for key, (label, form, meaning) in columns.items()
        if any(row[key] is not None for row in rows)
    ]


def _can_touch(summary: dict[str, Any]) -> bool:
    return bool(summary["contacts"]) or any(gap is not None for gap in summary["clearance"].values())


def _tiles(analysis: Analysis) -> Iterator[tuple[str, str, str]]:
    summary, figures = analysis.summary, analysis.figures

    def known(rows: Iterable[dict[str, Any]], key: str) -> list[float]:
        return [row[key] for row in rows if row[key] is not None]

    robots, interval = summary["robots"].values(), "one fixed start, so no interval"
    if summary["ci95"]:
        interval = "95% interval {:.0%} to {:.0%}".format(*summary["ci95"])
    plain = () if summary["outcomes"] else robots
    tiles = [
        (
            "Success",
            summary["success_rate"],
            "{:.0%}",
            f"{summary['episodes'] - summary['failures']} of {summary['episodes']}; {interval}",
        ),
        (f"Time to {figures.win}", summary["mean_success_s"], "{:.1f} s", "mean of the successes"),
        *(
            (column.label, np.mean(values), f"{{:{column.form}}}", column.mean)
            for key, column in figures.columns.items()
            if column.mean and (values := known(summary["outcomes"], key))
        ),
        (
            "Encirclement",
            summary["widest_gap_deg"] if "widest_gap_deg" in figures.columns else None,
            "{:.0f}°",
            "widest opening at capture",
        ),
        ("Capture distance", summary.get("capture_distance"), "{:.2f} m", "mean, as episodes ended"),
        ("Early stops", summary["early_stops"] or None, "{}", "neither successes nor failures"),
        ("Contacts", summary["contacts"] if _can_touch(summary) else None, "{}", "counted by the referee"),
        ("Robots", len(plain) or None, "{}", "found from the topics"),
        ("Longest path", max(known(plain, "path_length"), default=None), "{:.2f} m", "from pose to pose"),
        ("Top speed", max(known(plain, "top_speed"), default=None), "{:.2f} m/s", "measured"),
        (
            "Least clearance",
            min((gap for gap in summary["clearance"].values() if gap is not None), default=None),
            f"{{:.3f}} {figures.unit}",
            "before a contact",
        ),
        (
            "Dropouts",
            sum(known(robots, "dropouts")) if known(robots, "pose_topic") else None,
            "{}",
            "gaps in poses, tracks or answers",
        ),
    ]
    return ((label, form.format(value), detail) for label, value, form, detail in tiles if value is not None)


def _players(summary: dict[str, Any]) -> list[str]:
    """Who played each team, and the seed. A policy file is told by the start of its SHA-256."""
    teams: dict[str, dict[str, None]] = {}
    for robot in (robot for robot in summary["robots"].values() if robot["team"] and robot["player"]):
        teams.setdefault(robot["team"], {})[f"{robot['player']} {(robot['sha256'] or '')[:8]}".strip()] = None
    seeds = [] if summary["seed"] is None else [f"seed {summary['seed']}"]
    return [f"{team}: {', '.join(players)}" for team, players in teams.items()] + seeds


def _missing(analysis: Analysis) -> str:
    """A sentence on what the bag lacks, if it lacks anything."""
    recording, robots = analysis.recording, analysis.recording.robots
    if not robots:
        return "This bag has no odometry, poses or commands, so no robot can be shown."
    unposed, unsent = ([r.name for r in robots if not getattr(r, kind)] for kind in ("path", "commands"))
    parts = [
        (not analysis.motion.game, "game", ["an arena", "clearances"]),
        (not recording.episodes, "episodes", ["outcomes"]),
        (not any(robot.steps for robot in robots), "tracks", ["latency"]),
        *(
            (names, kind, shown)
            if len(names) == len(robots)
            else (names, f"{kind} of {_listed(names, 'or')}", [f"their {each}" for each in shown])
            for names, kind, shown in (
                (unposed, "poses", ["paths", "measured speeds"]),
                (unsent, "commands", ["commanded speeds"]),
            )
        ),
    ]
    lacks = [kind for lacking, kind, _ in parts if lacking]
    lost = [each for lacking, _, shown in parts if lacking for each in shown]
    return (
        f"This bag has no {_listed(lacks, 'or')}, so the page cannot show {_listed(lost, 'or')}."
        if lacks
        else ""
    )


def _listed(words: Sequence[str], last: str) -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _unlike(first: Recording, second: Recording) -> str:
    """Why two bags' episodes of one number are not the same episode, if they are not."""
    if not (first.game and second.game and first.episodes and second.episodes):
        return "Only bags with a game and episodes can be paired"
    if first.game.name != second.game.name:
        return f"The games differ ({first.game.name} and {second.game.name})"
    ours, theirs = (
        each.model_dump(exclude={"map"} if hasattr(each, "stored_map") else None)
        for each in (first.game, second.game)
    )
    if fields := [key for key in ours if ours[key] != theirs.get(key)]:
        return f"The games differ in {_listed(fields, 'and')}"
    if first.on_floor != second.on_floor:
        return "Only one is a deployment"
    return f"The seeds differ ({first.seed} and {second.seed})" if first.seed != second.seed else ""


def _notable(recording: Recording) -> Iterator[dict[str, Any]]:
    """Every episode on the floor ends with stops, which are of note only if they cut it short."""
    episodes = recording.episodes
    starts_s = [episode.start_s for episode in episodes]
    for event in (event for event in recording.events if event.event not in _ORDINARY_EVENTS):
        part = max(bisect(starts_s, event.time_s + EPSILON_S) - 1, 0) if episodes else -1
        episode = episodes[part] if episodes else None
        if not (event.event in _STOPS and episode and episode.success is not None and not episode.stopped):
            details = event.model_dump(exclude={"event", "time_s"}, exclude_unset=True)
            yield {"part": part, "time_s": event.time_s, "name": event.event, "details": details}
