"""A report's figures, on bags with the habits of real drivers and recorders."""

import cmath
import json
import math
from pathlib import Path

import numpy as np
import pytest

from pe_analysis.bag.experience import transitions
from pe_analysis.bag.metrics.analysis import Analysis
from pe_analysis.bag.storage.cdr import typestore
from pe_analysis.bag.timeline.recording import Recording
from pe_analysis.bag.timeline.streams import STRING
from pe_core import PeError, load_game

SPEED, TURN, SECONDS = 0.2, 0.5, 20
EPOCH_S = 1_700_000_000


def circle(speed=SPEED):
    """Times, and x, y and yaw, 20 times a second."""
    for t in np.arange(20 * SECONDS + 1) / 20:
        at = speed / TURN * cmath.exp(1j * TURN * t) * -1j
        yield t, at.real, at.imag, TURN * t


TWISTS = {
    "right": lambda t, yaw: {"speed": SPEED, "turn": TURN},
    "zero": lambda t, yaw: {},
    "near zero": lambda t, yaw: {"speed": -1e-12, "turn": 1e-12},
    "in centimetres": lambda t, yaw: {"speed": 100 * SPEED, "turn": math.degrees(TURN)},
    "dead for a while": lambda t, yaw: {"speed": SPEED, "turn": TURN} if t > 6 else {},
    "world axes": lambda t, yaw: {
        "speed": SPEED * math.cos(yaw),
        "left": SPEED * math.sin(yaw),
        "turn": TURN,
    },
    "spike at 180 degrees": lambda t, yaw: {"speed": SPEED, "turn": -125.0 if t == 6.3 else TURN},
}


@pytest.mark.parametrize("habit", TWISTS)
def test_speeds_are_right_whatever_the_twist_says(messages, tmp_path, habit):
    for t, x, y, yaw in circle():
        messages.odometry("/odom", t, x + 5 * (t > 10), y, yaw, **TWISTS[habit](t, yaw))  # carried, once
    motion = Analysis(Recording(messages.write(tmp_path / "bag"))).motion
    assert np.percentile(motion.speed, (2, 100)) == pytest.approx(SPEED, abs=1e-3)
    assert motion.turn == pytest.approx(TURN, abs=1e-3)


def test_a_twist_is_kept_where_the_poses_are_noisy_or_empty(pe_bag, messages, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.02, (20 * SECONDS + 1, 2))
    for (t, x, y, yaw), (dx, dy) in zip(circle(), noise, strict=True):
        messages.odometry("/noisy/odom", t, x + dx, y + dy, yaw, SPEED, turn=TURN)
        messages.odometry("/empty/odom", t, 0.0, speed=SPEED)
    robots = pe_bag("report", messages.write(tmp_path / "bag"))["robots"]
    assert [robot["mean_speed"] for robot in robots.values()] == pytest.approx([SPEED, SPEED])


@pytest.mark.parametrize("driven", [lambda t: t > 10, lambda t: t < 10, lambda t: not 5 < t < 15])
def test_commanded_and_measured_means_cover_the_same_time(pe_bag, messages, tmp_path, driven):
    x = 0.0
    for t, *_ in circle():
        messages.odometry("/odom", t, x := x + SPEED * driven(t) / 20, speed=SPEED * driven(t))
        if driven(t):
            messages.command("/cmd_vel", t, SPEED)
    (robot,) = pe_bag("report", messages.write(tmp_path / "bag"))["robots"].values()
    assert robot["mean_commanded_speed"] == pytest.approx(SPEED)
    assert robot["mean_speed"] == pytest.approx(SPEED, abs=0.01)


@pytest.mark.parametrize(
    ("topic", "parent", "child", "name"),
    [
        ("/tf", "odom", "base_footprint", "/tf:base_footprint"),
        ("/tf", "/tom/odom", "/tom/base_link", "tom"),
        ("/tom/tf", "odom", "base_link", "tom"),
        ("/tf", "world", "tom", "tom"),
    ],
)
def test_a_robot_is_found_on_tf(pe_bag, messages, tmp_path, topic, parent, child, name):
    for t, *pose in circle():
        messages.tf(t, (parent, child, *pose), (child, "wheel", 0.0, 0.1, 9 * t), topic=topic)
        messages.tf(t, (child, "slider", t, 0.0, 0.0), topic=topic)
    result = pe_bag("report", messages.write(tmp_path / "bag"))
    assert (list(result["robots"]), result["duration_s"]) == ([name], pytest.approx(SECONDS))
    figures = [result["robots"][name][key] for key in ("path_length", "mean_speed")]
    assert figures == pytest.approx([SPEED * SECONDS, SPEED], rel=1e-3)


def test_tf_adds_only_the_robots_that_have_no_odometry(pe_bag, messages, tmp_path):
    messages.drive("/tom")
    for t, *pose in circle():
        messages.tf(t, ("tom/odom", "tom/base_link", *pose), ("jerry/odom", "jerry/base_link", *pose))
    robots = pe_bag("report", messages.write(tmp_path / "bag"))["robots"]
    assert {name: r["pose_topic"] for name, r in robots.items()} == {
        "jerry": "/jerry/tf:base_link",
        "tom": "/tom/odom",
    }


@pytest.mark.parametrize("unset_s", [1, 99])
def test_messages_logged_at_time_0_distort_nothing(pe_bag, messages, tmp_path, unset_s):
    messages.drive(seconds=SECONDS)
    messages[:] = [(topic, t if t >= unset_s else -EPOCH_S, message) for topic, t, message in messages]
    info, report = (
        pe_bag(action, bag) for bag in [messages.write(tmp_path / "bag")] for action in ("info", "report")
    )
    odometry = info["topics"]["/odom"]
    assert (info["duration_s"], odometry["count"], odometry["gaps"]) == (max(SECONDS - unset_s, 0), 401, 0)
    assert odometry["rate_hz"] == (pytest.approx(20) if unset_s == 1 else None)
    assert ["logged at time 0" in note for note in info["notes"]] == [True]
    assert (report["duration_s"], report["robots"]["/odom"]["path_length"]) == pytest.approx((SECONDS, 4))


@pytest.mark.parametrize(("bag", "poll_ms"), [("bag_v1", 20), ("bag_v1_floor", 50)])
def test_latencies_are_not_the_recorders_polling_times(pe_bag, rewritten, tmp_path, bag, poll_ms):
    bag, poll_ns, sent = Path(__file__).parents[1] / "fixtures" / bag, poll_ms * 10**6, {}

    def taken_at_the_next_poll(topic, data, _, sent_ns):
        sent.setdefault((topic.split("/")[1], topic.rpartition("/")[2], data[4:12]), sent_ns)
        return topic, data, -(-sent_ns // poll_ns) * poll_ns, sent_ns

    result = pe_bag("report", rewritten(bag, tmp_path / "polled", taken_at_the_next_poll))
    answer = "cmd_vel_raw" if poll_ms == 50 else "cmd_vel"
    for name, robot in result["robots"].items():
        stamps = [s for n, kind, s in sent if (n, kind) == (name, answer) and (name, "tracks", s) in sent]
        true_ms = np.median([sent[name, answer, s] - sent[name, "tracks", s] for s in stamps]) / 1e6
        assert robot["latency_ms"]["median"] == pytest.approx(true_ms, abs=1)


def test_a_fault_stop_is_no_failure_and_a_fixed_start_has_no_interval(pe_bag, rehearsed, rewritten, tmp_path):
    keys = ("episodes", "failures", "early_stops", "success_rate", "ci95", "contacts")
    assert [pe_bag("report", rehearsed)[key] for key in keys] == [0, 0, 1, None, None, 0]

    def captured(topic, data, *times):
        if topic == "/pe/events" and b"episode_end" in data:
            message = typestore().deserialize_cdr(data, STRING)
            message.data = json.dumps(json.loads(message.data) | {"success": True, "stopped": None})
            data = bytes(typestore().serialize_cdr(message, STRING))
        return topic, data, *times

    result = pe_bag("report", rewritten(rehearsed, tmp_path / "won", captured))
    assert [result[key] for key in keys] == [1, 0, 0, 1.0, None, 0]


def test_a_format_2_bag_opens_whole(pe_bag):
    """`pe run shadow --sim builtin --policy station --opponent random`: 1 pursuer, for 3 s."""
    bag = Path(__file__).parents[1] / "fixtures/bag_v2"
    assert "/pe/bag/pursuer_0/cmd_vel" in pe_bag("info", bag)["topics"]
    result = pe_bag("report", bag)
    assert (result["notes"], result["robots"]["pursuer_0"]["command_topic"]) == ([], "/pursuer_0/cmd_vel")
    replayed = pe_bag("replay", bag, "--policy=station")
    assert (replayed["commands"], replayed["differing"]) == (12, 0)
    assert pe_bag("export", bag)["files"]["commands.csv"] == 24
    game = load_game("shadow", ["pursuers=1"])
    assert len(transitions(bag, game.replace(lag_s=0.3), "pursuer")[0]) == 6
    for field, value in {"distance_weight": 1.2, "watch_range": 12}.items():
        with pytest.raises(PeError, match=f"differs.*{field}"):
            transitions(bag, game.replace(**{field: value}), "pursuer")
