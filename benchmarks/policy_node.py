"""A policy node's memory, and its time from serialised tracks to a published command.

python benchmarks/policy_node.py [POLICY] [--game GAME] [--set FIELD=VALUE]...
"""

import argparse
import multiprocessing
import os
import sys
import time

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the launchers set them

import numpy as np
import psutil
from rclpy.serialization import deserialize_message, serialize_message

from pe_bringup import isolation
from pe_core import load_game, load_player
from pe_core.play.match import Match
from pe_core.play.pilot import Pilot
from pe_core.play.tracker import warm_up
from pe_core.play.wire import split_poses
from pe_policy_node.node import PolicyNode
from pe_ros import convert
from pe_ros.node import open_node

TICKS = 4000


def record_inputs(name: str, overrides: list[str]) -> list[list[bytes]]:
    """What pursuer_0 is sent in each tick of scripted games: its tracks, and any poses."""
    game, writer, ticks = load_game(name, overrides), convert.TracksWriter(), []
    teams = map(game.team_of, range(game.robots))
    pilots = [Pilot(game, k, load_player(game, team, game.scripts[team][1])) for k, team in enumerate(teams)]
    match, episode = Match(game, seed=0), 0
    while len(ticks) < TICKS:
        match.begin(episode)
        for pilot in pilots:
            pilot.begin(episode)
        while match.running:
            tracks = match.all_tracks()
            own, poses = split_poses(tracks)
            ticks.append([])
            for entries in filter(None, (own[0], poses)):
                writer.write(convert.to_time(len(ticks)), episode, entries)
                ticks[-1].append(serialize_message(writer.message))
            match.step([pilot.step(seen)[0] for pilot, seen in zip(pilots, tracks, strict=True)])
        episode += 1
    return ticks


def measure(name: str, overrides: list[str], policy: str | None) -> None:
    with multiprocessing.Pool(1) as elsewhere:
        ticks = elsewhere.apply(record_inputs, (name, overrides))
    game, kind, times_ms, counts = load_game(name, overrides), type(convert.TracksWriter().message), [], []
    with open_node("policy", "/pursuer_0") as node:
        pilot = Pilot(game, 0, load_player(game, "pursuer", policy))
        warm_up(pilot.game, [0])
        inputs = PolicyNode(node, pilot).inputs
        for tick in ticks:
            episode = convert.read_tracks(deserialize_message(tick[0], kind))[0]
            if episode + 1 != counts.count(0) and (floor := game.floor(episode)):
                inputs.on_map(convert.write_map(0, floor))
            started = np.array([time.perf_counter(), time.thread_time()])
            for take, data in zip((inputs.on_tracks, inputs.on_poses), tick, strict=False):
                take(deserialize_message(data, kind))
            times_ms.append(1e3 * ([time.perf_counter(), time.thread_time()] - started))
            counts.append(pilot.tick - 1)
        megabytes = psutil.Process().memory_info().rss / 1e6
    deciding = np.array(times_ms)[np.mod(counts, game.decision_ticks) == 0]
    for steps, times in (("steps", times_ms), ("of them decide", deciding)):
        for clock, (median, p99) in zip(("wall", "CPU"), np.percentile(times, (50, 99), 0).T, strict=True):
            print(f"{len(times)} {steps}, {clock} time: median {median:.2f} ms, 99th percentile {p99:.2f} ms")
    print(f"resident memory {megabytes:.0f} MB")
    print("heavy imports:", ", ".join(sys.modules.keys() & {"torch", "numba", "scipy", "PIL"}) or "none")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("policy", nargs="?")
    parser.add_argument("--game", default="pursuit")
    parser.add_argument("--set", action="append", default=[])
    given = parser.parse_args()
    with isolation.claim_domain(isolation.user_domain(os.environ)) as domain:
        isolated = isolation.in_domain(isolation.on_loopback(os.environ), domain)
        os.environ.clear()
        os.environ.update(isolated)
        measure(given.game, given.set, given.policy)
