"""Nodes started by hand, and watched or played from the test's own node."""

import json
import math

import numpy as np
import pytest
from geometry_msgs.msg import TwistStamped

from pe_core import game_from_json, load_game
from pe_core.state import RUNNING, TIMEOUT
from pe_core.transitions import Transition
from pe_ros import convert, patience, topics

GAME = load_game("pursuit", ["pursuers=1", "obstacles=1", "time_limit_s=2"])


@pytest.fixture
def start_referee(start_module, tmp_path):
    (tmp_path / "game.yaml").write_text(GAME.to_json())
    return lambda *arguments: start_module("pe_env_node", "game.yaml", "--sim", "builtin", *arguments)


def test_every_topic_tells_the_same_story(start_referee, start_module, node, spin, listen):
    transitions, events, games = listen(topics.TRANSITIONS), listen(topics.EVENTS), listen(topics.GAME)
    clock, markers, odometry = listen(topics.CLOCK), listen(topics.MARKERS), listen(topics.odom("pursuer_0"))
    tracks, decisions = listen(topics.tracks("pursuer_0")), listen(topics.decision("pursuer_0"))
    # One robot is up before the referee, and the other only after it has begun to wait.
    start_module("pe_policy_node", "game.yaml", "pursuer_0", "--policy", "pure")
    spin(lambda: node.count_publishers("/pursuer_0/cmd_vel"))
    start_referee("--episodes", 1000, "--rate", 10)
    spin(lambda: tracks)
    start_module("pe_policy_node", "game.yaml", "evader_0", "--policy", "potential")

    def unpacked():
        return [Transition.unpack(GAME, np.asarray(message.data)) for message in transitions]

    spin(lambda: len(transitions) >= 12 and clock and markers and odometry and decisions and games and events)
    episode = unpacked()[-1].episode + 1
    spin(lambda: any(json.loads(m.data).get("episode", 0) > episode + 1 for m in events))

    assert game_from_json(games[0].data) == GAME
    kinds = [kind for m in events if (kind := json.loads(m.data)["event"]) != "player"]
    assert kinds[:4] == ["episode_start", "episode_end"] * 2
    ticks = [m.clock.sec * convert.NS_PER_S + m.clock.nanosec for m in clock]
    assert np.all(np.diff(ticks) > 0)
    assert {marker.ns for marker in markers[-1].markers} == {"walls", *GAME.body_names}

    sensed = {convert.stamp_of(m): convert.read_tracks(m)[1]["pursuer_0"] for m in tracks}
    pairs = [(m, sensed[convert.stamp_of(m)]) for m in odometry if convert.stamp_of(m) in sensed]
    assert len(pairs) >= GAME.max_ticks
    for message, body in pairs:
        assert (message.pose.pose.position.x, message.pose.pose.position.y) == (body.x, body.y)
        assert message.twist.twist.linear.x == pytest.approx(math.hypot(body.vx, body.vy), abs=1e-9)

    whole = [transition for transition in unpacked() if transition.episode == episode]
    assert [(t.tick, t.outcome) for t in whole] == [(0, RUNNING), (5, RUNNING), (10, RUNNING), (15, TIMEOUT)]
    assert np.diff([t.sequence for t in whole]).tolist() == [1, 1, 1]
    assert np.array_equal(whole[0].next_obs["evader"], whole[1].obs["evader"])
    own = [m for m in decisions if m.data[convert.DECISION_HEADER.index("episode")] == episode]
    first = convert.read_decision(GAME, 0, own[0])[1]
    assert whole[0].obs["pursuer"][0] == pytest.approx(first.observation)
    assert whole[0].action["pursuer"][0] == pytest.approx(first.action)


def test_a_users_own_controller_cannot_outrun_the_wheels_or_send_nan(start_referee, node, spin, listen):
    listen(topics.TRANSITIONS)  # which must not make the referee wait for decisions that will never come
    diagnostics, speeds = listen(topics.DIAGNOSTICS), []

    def control(robot):
        publisher = topics.cmd_vel(robot).publisher(node)

        def answer(tracks):
            own, command = convert.read_tracks(tracks)[1][robot], TwistStamped(header=tracks.header)
            speeds.append(math.hypot(own.vx, own.vy) * (robot == "pursuer_0"))
            for speed in (math.nan, 50.0):
                command.twist.linear.x = speed
                publisher.publish(command)

        topics.tracks(robot).subscribe(node, answer)

    for robot in GAME.robot_names:
        control(robot)
    start_referee("--episodes", 100_000)
    spin(lambda: len(speeds) > 100 and any("not finite" in m.status[0].message for m in diagnostics))
    assert max(speeds) == pytest.approx(GAME.pursuer_speed)


def test_the_referee_names_a_robot_that_never_starts(start_referee):
    referee = start_referee("--patience", 1)
    assert referee.finish() == 1
    assert "pursuer_0, evader_0 did not answer" in referee.output


def test_a_crowded_machine_stretches_patience_only_until_the_first_answer(node, monkeypatch):
    monkeypatch.setattr(patience, "core_share", lambda: 0.25)
    monkeypatch.setattr(patience, "REPEAT_S", 2**-7)
    peer, repeats = patience.Patience(node, 2**-5), []
    for expected in (15, 3):
        repeats.clear()
        assert not peer.wait(lambda: False, lambda: repeats.append(1))
        assert len(repeats) == expected
        assert peer.wait(lambda: True)
