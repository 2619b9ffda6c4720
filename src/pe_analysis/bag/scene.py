"""What the page's script draws of one bag, as JSON."""

import base64
import math
from typing import Any

import numpy as np

from pe_analysis.bag.metrics.analysis import Analysis
from pe_analysis.bag.metrics.motion import FRAME_S
from pe_analysis.bag.timeline import senses
from pe_analysis.bag.timeline.events import Episode
from pe_analysis.bag.timeline.recording import Recording
from pe_core.games.palette import body_colours
from pe_core.games.seek import Seek
from pe_core.sensing.sight import belief_image, belief_side
from pe_core.state import Array

MAX_SAMPLES = 400_000
"""Frames times robots. A longer bag is drawn from every nth frame; its figures still come from all."""
MAX_BELIEF_BYTES = 4_000_000
"""Past this, every nth belief is drawn."""

_COLOURS = ("#0073b3", "#e67300", "#009973", "#b8508f", "#7a5fc7", "#8c6d1f")
_LINE_COLOURS = ("#1c2430", "#56b4e9", "#7a5fc7", "#8c6d1f", "#0073b3", "#d8402f", "#8a9099", "#14784f")
_PLAIN_RADIUS = 0.1
_UNKNOWN = 65535
_LONGEST_STOP_S = 3.0
_SERIES = ("x", "y", "yaw", "speed", "turn", "commanded_speed", "commanded_turn")


def scene(analysis: Analysis) -> dict[str, Any]:
    recording, motion, figures, game = (
        analysis.recording,
        analysis.motion,
        analysis.figures,
        analysis.motion.game,
    )
    frames = slice(None, None, max(1, math.ceil(motion.x.size / MAX_SAMPLES)))
    count = len(recording.robots)
    colours = [_COLOURS[index % len(_COLOURS)] for index in range(count)]
    if game:
        colours = ["#" + bytes(round(255 * part) for part in colour).hex() for colour in body_colours(game)]
    radii = [body.radius for body in game.bodies()] if game else [_PLAIN_RADIUS] * count
    roles = [role for role, size in game.role_sizes.items() for _ in range(size)] if game else []
    series = {key: getattr(motion, key) for key in _SERIES} | {"latency": analysis.latency_ms}
    bounded = game and (game.arena.walled or figures.bounded)
    return {
        "times": _encoded(motion.times_s[frames].astype("<f8")),
        "tick": game.tick_s if game else FRAME_S,
        "unit": figures.unit,
        "arena": [game.width, game.height] if game and bounded else None,
        "headed": not game or game.robot.steers,
        "ring": figures.ring,
        "slots": figures.slots,
        "floors": _floors(recording) if isinstance(game, Seek) else {},
        "beliefs": _beliefs(recording) if isinstance(game, Seek) else {},
        "scenery": motion.scenery,
        "shapes": [
            {**vars(shape), "radius": radii[index], "colour": colours[index]}
            for index, shape in enumerate(game.shapes() if game else (), count)
        ],
        "charts": [
            vars(chart)
            | {
                "lines": [
                    {"label": label, "colour": colour, "values": _packed(values[frames])}
                    for (label, values), colour in zip(chart.lines.items(), _LINE_COLOURS, strict=False)
                ]
            }
            for chart in figures.charts
        ],
        "episodes": [
            _episode(analysis, *each)
            for each in zip(recording.episodes, analysis.summary["outcomes"], strict=True)
        ],
        "robots": [
            {
                "name": robot.name,
                "role": roles[index] if game else None,
                "colour": colours[index],
                "radius": radii[index],
                "sight": game.sight_range(index) if game else 0,
                "hunted": robot.team == "evader",
                "spans": {
                    kind: spans.round(3).tolist() for kind, spans in analysis.spans[robot.name].items()
                },
                "series": {key: _packed(values[frames, index]) for key, values in series.items()},
            }
            for index, robot in enumerate(recording.robots)
        ],
    }


def outcome_of(episode: Episode) -> str:
    return (
        "stopped"
        if episode.stopped
        else {True: "success", False: "failure", None: "unfinished"}[episode.success]
    )


def _episode(analysis: Analysis, episode: Episode, row: dict[str, Any]) -> dict[str, Any]:
    figures = analysis.figures
    closest = None
    if (frame := figures.closest_frame(episode)) is not None:
        ends = [(round(end.real, 3), round(end.imag, 3)) for end in figures.ends[frame].tolist()]
        closest = {"at": row["closest_s"], "distance": row["closest"], "ends": ends}
    return {
        "number": episode.number,
        "start": episode.start_s,
        "seconds": episode.seconds,
        "end": min(episode.end_s, episode.start_s + episode.seconds + _LONGEST_STOP_S),
        "outcome": outcome_of(episode),
        "cause": row["cause"],
        "closest": closest,
        "out": figures.out_s[episode.number],
    }


def _floors(recording: Recording) -> dict[int, dict[str, Any]]:
    """By episode, or under 0 the one map of all. Each solid cell is a bit."""
    game: Any = recording.game
    numbers = [0] if game.stored_map else [episode.number for episode in recording.episodes]
    return {
        number: vars(floor)
        | {
            "solid": _encoded(np.packbits(floor.solid)),
            "shape": floor.solid.shape,
            "side": belief_side(floor),
        }
        for number in numbers
        for floor in [recording.game_of(number).floor(number)]
    }


def _beliefs(recording: Recording) -> dict[int, list[tuple[float, str]]]:
    """By episode: the first pursuer's, worked out from its tracks, each with its time."""
    robot, found, count, stride = recording.robots[0], dict[int, list[tuple[float, str]]](), 0, 0
    if not (pairs := senses.ticks(recording, robot)):
        return {}
    steps = pairs[0]
    for time_s, (game, tracker, due) in zip(
        steps.t.tolist(), senses.trackers(recording, robot, steps), strict=True
    ):
        if (episode := tracker.mind.episode) not in found:
            floor, found[episode], count = game.floor(episode), [], 0
        if due and count % (stride or 1) == 0 and floor and (belief := tracker.belief()):
            image = belief_image(floor, belief)
            stride = stride or math.ceil(image.size * len(steps) / game.decision_ticks / MAX_BELIEF_BYTES)
            found[episode].append((time_s, _encoded(image)))
        count += due
    return found


def _packed(values: Array) -> dict[str, Any] | None:
    """Sixteen bits for each value, over the range of them all. None if none is known."""
    if not (known := np.isfinite(values)).any():
        return None
    low, high = float(values[known].min()), float(values[known].max())
    step = (high - low) / (_UNKNOWN - 1) or 1.0
    levels = np.where(known, np.round((values.astype(float) - low) / step), _UNKNOWN).astype("<u2")
    return {"low": low, "step": step, "levels": _encoded(levels)}


def _encoded(values: Array) -> str:
    return base64.b64encode(values.tobytes()).decode()
