"""When something other than the player decided what a robot did, and when its data went missing."""

from copy import copy

import numpy as np

from pe_analysis.bag.metrics.motion import EPSILON_S
from pe_analysis.bag.timeline import timing
from pe_analysis.bag.timeline.recording import Decisions, Recording
from pe_analysis.bag.timeline.robots import Robot
from pe_analysis.bag.timeline.senses import answers, ticks, trackers
from pe_analysis.bag.timeline.streams import BODY_FIELDS, Table
from pe_analysis.bag.timeline.timing import by_time
from pe_core.game import Game
from pe_core.play.steps import hold
from pe_core.play.wire import NS_PER_S
from pe_core.state import Array

_SAME = 1e-6
_LAST_WORD_S = 1.0
_SHOWN_STOP_S = 0.5
NONE = np.zeros((0, 2))
"""Spans are (count, 2): each a start and an end on the bag's clock."""


def latencies_s(recording: Recording, robot: Robot) -> tuple[Array, Array]:
    """When each tracks message came, and how long its command took. Lock-step hides the recorder's delays."""
    if not (robot.steps and robot.requests and (pairs := answers(robot))):
        return np.zeros(0), np.zeros(0)
    asked_ns, answered_ns = (
        recording.streams.unpolled_ns(source.topic, rows) if recording.lock_step else rows.log_ns
        for source, rows in zip((robot.steps, robot.requests), pairs, strict=True)
    )
    return pairs[0].t, (answered_ns - asked_ns) / NS_PER_S


def filtered(recording: Recording, robot: Robot) -> tuple[float | None, Array]:
    """The share of commands that the safety filter changed, and their spans.

    A script chooses anew each tick but publishes only some of its choices, so only those are checked.
    """
    game, pairs = recording.game, answers(robot)
    if not (
        game and pairs and getattr(game, "safety_filter", False) and (decisions := recording.decisions(robot))
    ):
        return None, NONE
    if game.memory_size:
        return _filtered_in_full(recording, robot, decisions)
    stamps_ns = decisions.stamp_ns
    steps, sent = pairs
    player = recording.players.get(robot.name)
    holds = player is not None and player.player not in game.scripts.get(robot.team or "", ())
    period_s = game.tick_s * game.decision_ticks
    held = timing.latest(stamps_ns, steps.stamp_ns)
    age_s = (steps.stamp_ns - stamps_ns[held]) / NS_PER_S
    known = (held >= 0) & (age_s < (period_s - game.tick_s / 2 if holds else EPSILON_S))
    if recording.on_floor:  # between episodes, nothing obeys it
        known &= steps.episode > 0
    if not known.any():
        return None, NONE
    steps, sent, held = steps[known], sent[known], held[known]
    wishes = _unfiltered(game, robot, decisions.action.tolist(), held, _own_tracks(game, robot, steps))
    changed = abs(np.stack([sent.speed, sent.turn], 1) - wishes).max(1) > _SAME
    return float(changed.mean()), spans(steps.t[changed], game.tick_s if holds else period_s)


def _filtered_in_full(recording: Recording, robot: Robot, decisions: Decisions) -> tuple[float | None, Array]:
    """Where a command depends on all that the robot remembers, its ticks are played again."""
    if not (pairs := ticks(recording, robot)):
        return None, NONE
    (steps, sent), me, changed, unfiltered = pairs, recording.robots.index(robot), [], {}
    actions = decisions.action[timing.latest(decisions.stamp_ns, steps.stamp_ns)].tolist()
    commands = zip(sent.speed.tolist(), sent.turn.tolist(), strict=True)
    for (game, tracker, _), action, command in zip(
        trackers(recording, robot, steps), actions, commands, strict=True
    ):
        if (episode := tracker.mind.episode) not in unfiltered:
            unfiltered = {episode: game.replace(safety_filter=False).for_seed(recording.seed)}
        hold(game, tracker.mind, action)
        wish = unfiltered[episode].command(tracker.view, me, mind := copy(tracker.mind))
        changed.append(max(abs(wish[0] - command[0]), abs(wish[1] - command[1])) > _SAME)
        if changed[-1]:  # being held back leaves its mark on the mind
            game.command(tracker.view, me, tracker.mind)
        else:
            tracker.mind = mind
    return float(np.mean(changed)), spans(steps.t[changed], game.tick_s)


def _own_tracks(game: Game, robot: Robot, steps: Table) -> Array:
    """What a command may be relative to, (steps, fields). A speed and a turn rate are relative to nothing."""
    if game.robot.steers or robot.name not in robot.tracks:
        return np.zeros((len(steps), 0))
    own: Table = np.sort(robot.tracks[robot.name], order="message")
    return np.stack([own[key][timing.latest(own.message, steps.message)] for key in BODY_FIELDS], axis=1)


def _unfiltered(game: Game, robot: Robot, actions: list[list[float]], held: Array, own: Array) -> Array:
    """The command that each step's action asks for. It is worked out anew wherever its inputs change."""
    game, view, mind = game.replace(safety_filter=False), game.bodies(), game.mind()
    me, wishes = game.robot_names.index(robot.name), []
    new = np.r_[True, (np.diff(held) != 0) | np.diff(own, axis=0).any(axis=1)]
    for decision, track in zip(held[new].tolist(), own[new].tolist(), strict=True):
        for key, value in zip(BODY_FIELDS, track, strict=False):
            setattr(view[me], key, value)
        hold(game, mind, actions[decision])
        wishes.append(game.command(view, me, mind)[:2])
    return np.array(wishes)[np.cumsum(new) - 1]


def watchdog_stops(recording: Recording, robot: Robot) -> Array:
    """From when its watchdog cut an episode short, until all were at rest. The others only follow suit."""
    stops_s = np.array(
        [e.time_s for e in recording.events if (e.event, e.robot) == ("watchdog_stop", robot.name)]
    )
    found = []
    for episode in (e for e in recording.episodes if (e.stopped or "").startswith(f"{robot.name}:")):
        own = stops_s[(stops_s > episode.start_s) & (stops_s < episode.end_s + _LAST_WORD_S)]
        found += [(stop_s, max(episode.end_s, stop_s + _SHOWN_STOP_S)) for stop_s in own[:1]]
    return np.reshape(found, (-1, 2))


def dropouts(recording: Recording, robot: Robot) -> Array:
    """Gaps in the robot's poses and tracks, and tracks that its player never answered, while it played."""
    sources = [source for source in (robot.odometry or robot.path, robot.steps) if source]
    parts = [NONE]
    for source in sources:
        times_s = by_time(source.rows).t
        parts.append(timing.gaps(times_s))
        if recording.end_s - times_s[-1] > timing.gap_threshold_s(times_s) + _LAST_WORD_S:
            parts.append(np.array([[times_s[-1], recording.end_s]]))
    gaps = np.concatenate(parts)
    if recording.game and robot.steps and (pairs := answers(robot)):
        gaps = np.concatenate([gaps, timing.gaps(by_time(pairs[0]).t)])
    if recording.episodes:
        starts_s, ends_s = np.array([(e.start_s, e.start_s + e.seconds) for e in recording.episodes]).T
        episode = timing.latest(starts_s, gaps[:, 0] + EPSILON_S)
        gaps = gaps[(episode >= 0) & (gaps[:, 0] < ends_s[episode] - timing.LEAST_GAP_S - EPSILON_S)]
    return merged(gaps)


def spans(times_s: Array, length_s: float) -> Array:
    """Moments that each last `length_s`, joined where they touch."""
    return merged(np.stack([times_s, times_s + length_s], axis=1), length_s / 2)


def merged(parts: Array, slack_s: float = 0.0) -> Array:
    if not len(parts):
        return NONE
    starts_s, ends_s = parts[np.argsort(parts[:, 0])].T
    ends_s = np.maximum.accumulate(ends_s)
    breaks = starts_s[1:] > ends_s[:-1] + slack_s
    return np.stack([starts_s[np.r_[True, breaks]], ends_s[np.r_[breaks, True]]], axis=1)
