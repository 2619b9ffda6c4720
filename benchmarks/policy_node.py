"""A policy node's memory, and its time from serialised tracks to a published command.

python benchmarks/policy_node.py [POLICY]
"""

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
from pe_policy_node.node import PolicyNode
from pe_ros import convert
from pe_ros.node import open_node

EPISODES = 30


def record_tracks() -> list[bytes]:
    """What pursuer_0 is sent in scripted games."""
    game, writer, messages = load_game("pursuit"), convert.TracksWriter(), []
    scripts = {"pursuer": "lead", "evader": "lookahead"}
    teams = map(game.team_of, range(game.robots))
    pilots = [Pilot(game, robot, load_player(game, team, scripts[team])) for robot, team in enumerate(teams)]
    match = Match(game, seed=0)
    for episode in range(EPISODES):
        match.begin(episode)
        for pilot in pilots:
            pilot.begin(episode)
        while match.running:
            tracks = match.all_tracks()
            writer.write(convert.to_time(len(messages)), episode, tracks[0])
            messages.append(serialize_message(writer.message))
            match.step([pilot.step(seen)[0] for pilot, seen in zip(pilots, tracks, strict=True)])
    return messages


def measure(policy: str | None) -> None:
    game, kind, times_ms = load_game("pursuit"), type(convert.TracksWriter().message), []
    with open_node("policy", "/pursuer_0") as node:
        player = PolicyNode(node, Pilot(game, 0, load_player(game, "pursuer", policy)))
        for data in record_tracks():
            started = np.array([time.perf_counter(), time.thread_time()])
            player.on_tracks(deserialize_message(data, kind))
            times_ms.append(1e3 * ([time.perf_counter(), time.thread_time()] - started))
        megabytes = psutil.Process().memory_info().rss / 1e6
    for clock, (median, p99) in zip(
        ("wall", "CPU"), np.percentile(times_ms, (50, 99), axis=0).T, strict=True
    ):
        print(f"{len(times_ms)} steps, {clock} time: median {median:.2f} ms, 99th percentile {p99:.2f} ms")
    print(f"resident memory {megabytes:.0f} MB")
    print("heavy imports:", ", ".join(sys.modules.keys() & {"torch", "numba"}) or "none")


if __name__ == "__main__":
    with isolation.claim_domain(isolation.user_domain(os.environ)) as domain:
        isolated = isolation.in_domain(isolation.on_loopback(os.environ), domain)
        os.environ.clear()
        os.environ.update(isolated)
        measure(sys.argv[1] if len(sys.argv) > 1 else None)
