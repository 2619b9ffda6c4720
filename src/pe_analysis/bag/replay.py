"""Runs a player over a bag's tracks, as its node would have, and compares the commands."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from tqdm import tqdm

from pe_analysis.bag.metrics import incidents
from pe_analysis.bag.timeline import timing
from pe_analysis.bag.timeline.recording import Recording
from pe_analysis.bag.timeline.robots import Robot
from pe_analysis.bag.timeline.streams import BODY_FIELDS, Table
from pe_core.errors import PeError
from pe_core.play.pilot import Pilot
from pe_core.play.wire import tick_of
from pe_core.policies.players import Player, identity, load_player
from pe_core.state import Array, Body

TOLERANCE = 1e-5


def replay(
    recording: Recording, team: str | None, spec: str | None
) -> tuple[dict[str, Any], dict[str, Array]]:
    """A summary, and a table with each recorded command beside the replayed one."""
    game = recording.played_game()
    team = game.check_team(team)
    robots, tables = {}, []
    for index in game.teams[team]:
        robot, player = recording.robots[index], load_player(game, team, spec)
        if table := _compare(recording, index, robot, player):
            recorded = recording.players.get(robot.name)
            robots[robot.name] = {
                "recorded": recorded
                and recorded.model_dump(include={"player", "sha256"}, exclude_defaults=True),
                **_summarise(table, game.tick_s),
            }
            tables.append(table)
    if not tables:
        raise PeError(f"{recording.path} has no episode in which a {team} answered its tracks.")
    if any(event.event == "weights" and event.robot in robots for event in recording.events):
        recording.notes.append("A trainer changed the weights during the run, so no one policy repeats it.")
    summary = {
        "bag": str(recording.path),
        "team": team,
        "replayed": identity(player, spec),
        "commands": sum(robot["commands"] for robot in robots.values()),
        "differing": sum(robot["differing"] for robot in robots.values()),
        "max_difference": max(robot["max_difference"] for robot in robots.values()),
        "tolerance": TOLERANCE,
        "robots": robots,
        "notes": recording.notes,
    }
    return summary, {key: np.concatenate([table[key] for table in tables]) for key in tables[0]}


def _compare(recording: Recording, index: int, robot: Robot, player: Player) -> dict[str, Array]:
    """Tracks that the recorded player left unanswered never reached it, so they are skipped here too."""
    if not (pairs := incidents.answers(robot)):
        return {}
    steps, sent = pairs
    if recording.on_floor:  # tracks come several times a tick, and the player takes the first
        ticks = tick_of(recording.played_game(), steps.stamp_ns)
        first = np.r_[True, (np.diff(ticks) != 0) | (np.diff(steps.episode) != 0)] & (steps.episode > 0)
        if not first.any():
            return {}
        steps, sent = steps[first], sent[first]
    seeds = [event.seed for event in recording.events if event.event == "episode_start"]
    recorded = recording.players.get(robot.name)
    pilot = Pilot(recording.played_game(), index, player, recorded.seed if recorded else next(iter(seeds), 0))
    commands, last = [], None
    tracks = tqdm(_tracks(robot, steps), robot.name, len(steps), leave=False, disable=None)
    for episode, seen in zip(steps.episode.tolist(), tracks, strict=True):
        if episode != last:
            pilot.begin(last := episode)
        commands.append(pilot.step(seen)[0])
    speed, turn, other = np.array(commands).T
    return {
        "robot": np.full(len(steps), robot.name),
        "episode": steps.episode,
        "time_s": steps.t,
        "recorded_speed": sent.speed,
        "recorded_turn": sent.turn,
        "replayed_speed": speed,
        "replayed_turn": turn,
        "difference": np.abs([speed - sent.speed, turn - sent.turn, other - sent.other]).max(0),
    }


def _tracks(robot: Robot, steps: Table) -> Iterator[dict[str, Body]]:
    entries = []
    for name, rows in robot.tracks.items():
        ordered = rows[np.argsort(rows.message)]
        at = timing.latest(ordered.message, steps.message)
        values = np.stack([ordered[key][at] for key in BODY_FIELDS], axis=1)
        entries.append((name, ordered.message[at] == steps.message, values))
    for step in range(len(steps)):
        yield {
            name: Body(**dict(zip(BODY_FIELDS, values[step].tolist(), strict=True)))
            for name, present, values in entries
            if present[step]
        }


def _summarise(table: dict[str, Array], tick_s: float) -> dict[str, Any]:
    times_s, difference = table["time_s"], table["difference"]
    differs, places = difference > TOLERANCE, []
    for start_s, end_s in incidents.spans(times_s[differs], tick_s).tolist():
        first, stop = np.searchsorted(times_s, (start_s, end_s - tick_s / 2))
        episode, largest = int(table["episode"][first]), float(difference[first : max(stop, first + 1)].max())
        places.append({"episode": episode, "start_s": start_s, "end_s": end_s, "max_difference": largest})
    return {
        "commands": len(difference),
        "differing": int(differs.sum()),
        "max_difference": float(difference.max()),
        **{
            f"mean_{key}_difference": float(abs(table[f"replayed_{key}"] - table[f"recorded_{key}"]).mean())
            for key in ("speed", "turn")
        },
        "places": places,
    }
