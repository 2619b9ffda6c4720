import math

import numpy as np
import pytest
from geometry_msgs.msg import TwistStamped
from rclpy.serialization import deserialize_message, serialize_message

from pe_core import PeError, load_game
from pe_core.state import Body
from pe_core.transitions import Decision, Transition
from pe_ros import convert


def tracks_message(tracks):
    writer = convert.TracksWriter()
    writer.write(convert.to_time(1), 3, {"a": Body(), "b": Body(), "c": Body()})
    writer.write(convert.to_time(2_500_000_000), 7, tracks)
    return deserialize_message(serialize_message(writer.message), type(writer.message))


def test_tracks_survive_the_wire_and_hold_nothing_of_the_last_message():
    message = tracks_message({"evader_0": Body(1.0, -2.0, math.pi / 2, 0.1, 0.2, -0.3)})
    assert (message.header.stamp.sec, message.header.stamp.nanosec) == (2, 500_000_000)
    assert message.joint_names == ["episode:7", "evader_0"]
    assert message.transforms[1].rotation.z == pytest.approx(math.sqrt(0.5))
    episode, tracks = convert.read_tracks(message)
    assert episode == 7
    assert tracks == {"evader_0": Body(1.0, -2.0, pytest.approx(math.pi / 2), 0.1, 0.2, -0.3)}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda m: setattr(m.transforms[1].translation, "x", math.nan), "not finite"),
        (lambda m: setattr(m.twist[1].linear, "y", 1e300), "absurdly large"),
        (lambda m: setattr(m.transforms[1].rotation, "w", 0.0), "unit quaternion"),
        (lambda m: setattr(m.header, "frame_id", "map"), "'map'"),
        (lambda m: setattr(m, "joint_names", ["episode:x", "a"]), "number an episode"),
        (lambda m: setattr(m, "joint_names", ["a", "a"]), "name of its own"),
        (lambda m: m.twist.pop(), "one twist"),
    ],
)
def test_bad_tracks_are_refused_with_the_cause(spoil, cause):
    message = tracks_message({"a": Body()})
    spoil(message)
    with pytest.raises(PeError, match=cause):
        convert.read_tracks(message)


@pytest.mark.parametrize(("name", "fields"), [("pursuit", (0.1, 0.0, -0.5)), ("tag", (0.1, -0.5, 0.0))])
def test_a_command_fills_the_fields_of_its_kind_of_robot(name, fields):
    game, message = load_game(name), TwistStamped()
    convert.write_command(game, (0.1, -0.5), message.twist)
    assert (message.twist.linear.x, message.twist.linear.y, message.twist.angular.z) == fields
    assert convert.read_command(game, message)[:2] == (0.1, -0.5)
    with pytest.raises(PeError, match="not finite"):
        convert.write_command(game, (0.0, math.inf), message.twist)


def test_a_decision_keeps_a_wall_clock_stamp_exactly_and_a_short_one_is_refused():
    game, stamp_ns = load_game("pursuit"), 1_800_000_000_123_456_789
    observation = np.arange(game.features["pursuer"], dtype="f4")
    message = convert.write_decision(stamp_ns, 4, Decision(15, observation, np.array([0.5, -1.0]), 9))
    stamp, decision = convert.read_decision(game, 0, message)
    assert (stamp, decision.tick, decision.version) == (stamp_ns, 15, 9)
    assert decision.observation.tolist() == observation.tolist()
    assert decision.action.tolist() == [0.5, -1.0]
    message.data[-1] = 1e30
    with pytest.raises(PeError, match="absurdly large"):
        convert.read_decision(game, 0, message)
    message.data = message.data[:-1]
    with pytest.raises(PeError, match="finite numbers"):
        convert.read_decision(game, 0, message)


@pytest.mark.parametrize(("at", "value"), [(0, 2.0), (4, 7.0), (-1, math.nan), (-1, 1e30)])
def test_a_transition_that_no_game_could_give_is_refused(at, value):
    game = load_game("pursuit")
    size = sum(2 * game.features[game.team_of(k)] + 2 + len(game.reward_terms) for k in range(game.robots))
    data = np.array([1, 0, 0, 0, 0, *[0.5] * size], "f4")
    assert Transition.unpack(game, data).obs["evader"][0, 0] == 0.5
    data[at] = value
    with pytest.raises(PeError, match="transition"):
        Transition.unpack(game, data)
