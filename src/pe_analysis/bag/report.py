"""One self-contained HTML page for one bag, or for two side by side."""

import base64
import math
from bisect import bisect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from pe_analysis.bag import info
from pe_analysis.bag.metrics.analysis import Analysis
from pe_analysis.bag.storage.reader import bag_name
from pe_analysis.bag.timeline.events import Event
from pe_core.games.palette import body_colours
from pe_core.outputs import output_path
from pe_core.state import Array

MAX_SAMPLES = 400_000
"""Frames times robots. A longer bag is drawn from every nth frame; its figures still come from all."""

_COLOURS = ("#0073b3", "#e67300", "#009973", "#b8508f", "#7a5fc7", "#8c6d1f")
_PLAIN_RADIUS = 0.1
_UNKNOWN = 65535
_ORDINARY_EVENTS = {"episode_start", "episode_end", "player", "weights"}
_STOPS = {"stop", "watchdog_stop"}
_LONGEST_STOP_S = 3.0


def write_report(analyses: Sequence[Analysis], destination: Path) -> None:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("page")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["shown"] = shown
    scenes = [_scene(analysis) for analysis in analyses]
    runs = [
        {
            **analysis.summary,
            "name": bag_name(analysis.recording.path),
            "info": info.summarise(analysis.recording.streams.contents),
            "colours": [robot["colour"] for robot in scene["robots"]],
            "events": _notable(analysis),
        }
        for analysis, scene in zip(analyses, scenes, strict=True)
    ]
    with output_path(destination) as scratch:
        scratch.write_bytes(pages.get_template("report.html").render(runs=runs, scenes=scenes).encode())


def shown(value: float | None, form: str, unit: str = "", scale: float = 1.0) -> str:
    """A number for a table, or a dash for an unknown one."""
    return "\N{EN DASH}" if value is None else f"{value * scale:{form}}{unit}"


def _notable(analysis: Analysis) -> list[Event]:
    """Every episode on the floor ends with stops, which are of note only if they cut it short."""
    episodes = analysis.recording.episodes
    starts_s = [episode.start_s for episode in episodes]

    def is_routine(event: Event) -> bool:
        episode = episodes[max(bisect(starts_s, event.time_s) - 1, 0)] if episodes else None
        return (
            event.event in _STOPS
            and episode is not None
            and episode.success is not None
            and not episode.stopped
        )

    return [e for e in analysis.recording.events if e.event not in _ORDINARY_EVENTS and not is_routine(e)]


def _scene(analysis: Analysis) -> dict[str, Any]:
    """What the page's script draws."""
    recording, motion, game = analysis.recording, analysis.motion, analysis.motion.game
    frames = slice(None, None, max(1, math.ceil(motion.x.size / MAX_SAMPLES)))
    count = len(recording.robots)
    colours = [_COLOURS[index % len(_COLOURS)] for index in range(count)]
    if game:
        colours = ["#" + bytes(round(255 * part) for part in colour).hex() for colour in body_colours(game)]
    radii = [body.radius for body in game.bodies()] if game else [_PLAIN_RADIUS] * count
    series = ("x", "y", "yaw", "speed", "turn", "commanded_speed", "commanded_turn")
    return {
        "times": base64.b64encode(motion.times_s[frames].astype("<f8").tobytes()).decode(),
        "arena": game and [game.width, game.height],
        "capture": getattr(game, "capture_distance", None),
        "chase": analysis.chase and [_packed(values[frames]) for values in analysis.chase],
        "walled": bool(game and game.arena.walled),
        "headed": not game or game.robot.steers,
        "scenery": motion.scenery,
        "shapes": [
            {**vars(shape), "radius": radii[index], "colour": colours[index]}
            for index, shape in enumerate(game.shapes() if game else (), count)
        ],
        "episodes": [
            {
                "number": e.number,
                "start": e.start_s,
                "end": min(e.end_s, e.start_s + e.seconds + _LONGEST_STOP_S),
                "success": None if e.stopped else e.success,
            }
            for e in recording.episodes
        ],
        "robots": [
            {
                "name": robot.name,
                "colour": colours[index],
                "radius": radii[index],
                "hunted": robot.team == "evader",
                "spans": {
                    kind: spans.round(3).tolist() for kind, spans in analysis.spans[robot.name].items()
                },
                **{key: _packed(getattr(motion, key)[frames, index]) for key in series},
            }
            for index, robot in enumerate(recording.robots)
        ],
    }


def _packed(values: Array) -> dict[str, Any]:
    """Sixteen bits for each value, over the range of them all."""
    known = np.isfinite(values)
    low, high = (float(values[known].min()), float(values[known].max())) if known.any() else (0.0, 0.0)
    step = (high - low) / (_UNKNOWN - 1) or 1.0
    levels = np.where(known, np.round((values.astype(float) - low) / step), _UNKNOWN).astype("<u2")
    return {"low": low, "step": step, "levels": base64.b64encode(levels.tobytes()).decode()}
