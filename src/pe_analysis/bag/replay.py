"""Runs a player over a bag's tracks, as its node would have, and compares the commands."""

from typing import Any

import numpy as np
from tqdm import tqdm

from pe_analysis.bag.metrics import incidents
from pe_analysis.bag.perceive import perceive
from pe_analysis.bag.timeline import senses
from pe_analysis.bag.timeline.recording import Recording
from pe_analysis.bag.timeline.robots import Robot
from pe_core.errors import PeError
from pe_core.play import wire
from pe_core.play.pilot import Pilot
from pe_core.policies.players import Player, identity, load_player
from pe_core.state import Array

TOLERANCE = 1e-5


def replay(
    recording: Recording, team: str | None, spec: str | None, *, from_scans: bool = False
) -> tuple[dict[str, Any], dict[str, Array]]:
    """A summary, and a table with each recorded command beside the replayed one.

    `from_scans`, the player gets the tracks that perception now makes, and not the recorded ones.
    """
    game = recording.played_game()
    team = game.check_team(team)
    robots, tables, remade = {}, [], perceive(recording) if from_scans else {}
    for index in game.teams[team]:
        robot, player = recording.robots[index], load_player(game, team, spec)
        if table := _compare(recording, index, robot, player, remade.get(robot.name, {})):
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
        "perception": "lidar" if from_scans else "recorded",
        "replayed": identity(player, spec),
        "commands": sum(robot["commands"] for robot in robots.values()),
        "differing": sum(robot["differing"] for robot in robots.values()),
        "max_difference": max(robot["max_difference"] for robot in robots.values()),
        "tolerance": TOLERANCE,
        "robots": robots,
        "notes": recording.notes,
    }
    return summary, {key: np.concatenate([table[key] for table in tables]) for key in tables[0]}


def _compare(
    recording: Recording, index: int, robot: Robot, player: Player, remade: dict[int, wire.Tracks]
) -> dict[str, Array]:
    """Tracks that the recorded player left unanswered never reached it, so they are skipped here too."""
    if not (pairs := senses.ticks(recording, robot)):
        return {}
    (steps, sent), commands = pairs, []
    stamps = iter(steps.stamp_ns.tolist())
    with tqdm(desc=robot.name, total=len(steps), leave=False, disable=None) as progress:
        for episode, all_tracks in senses.by_episode(recording, robot, steps):
            pilot = Pilot(recording.game_of(episode), index, player, recording.seed_of(robot))
            pilot.begin(episode)
            for recorded, stamp_ns in zip(all_tracks, stamps, strict=False):
                (own,), poses = wire.split_poses([recorded])
                commands.append(pilot.step(wire.merge_poses(remade.get(stamp_ns, own), poses))[0])
            progress.update(len(commands) - progress.n)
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
