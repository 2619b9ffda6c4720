import itertools
import json
import math
from array import array

import psutil
import pytest
from std_msgs.msg import UInt8MultiArray

from pe_core import load_game
from pe_core.play.tracker import MAX_STRANGERS
from pe_core.state import Body
from pe_ros import convert, topics

GAME = load_game("pursuit")
FULL_SPEED, STAND = (20.0, 0.0), (-20.0, 0.0)


class Robot:
    """A real policy node for pursuer_0, told to drive at full speed, with this test as its referee."""

    def __init__(self, program, node, spin, listen):
        self.program, self._spin = program, spin
        self.commands = listen(topics.cmd_vel("pursuer_0"))
        self.tracks = topics.tracks("pursuer_0").publisher(node)
        self._diagnostics = listen(topics.DIAGNOSTICS)
        self._stamps = itertools.count(1)

    def message(self, episode=0, x=0.0, **others):
        writer = convert.TracksWriter()
        writer.write(convert.to_time(next(self._stamps)), episode, {"pursuer_0": Body(x=x), **others})
        return writer.message

    def speed_for(self, message):
        def answers():
            return [c.twist.linear.x for c in self.commands if c.header.stamp == message.header.stamp]

        self._spin(answers, lambda: self.tracks.publish(message))
        return answers()[-1]

    def health(self):
        statuses = [m.status[0] for m in self._diagnostics]
        return {value.key: value.value for status in statuses for value in status.values}


@pytest.fixture
def robot(start_module, node, spin, listen, linear_policy, tmp_path):
    linear_policy(GAME, bias=FULL_SPEED).save(tmp_path / "go.safetensors")
    program = start_module("pe_policy_node", "pursuit", "pursuer_0", "--policy", "go.safetensors")
    return Robot(program, node, spin, listen)


def test_it_is_light_reads_only_its_own_tracks_and_stops_quietly(robot, node, spin):
    assert robot.speed_for(robot.message()) == pytest.approx(GAME.pursuer_speed)
    process = psutil.Process(robot.program.process.pid)
    assert process.memory_info().rss < 120e6
    libraries = " ".join(region.path for region in process.memory_maps())
    assert not [name for name in ("libtorch", "llvmlite", "libgz-") if name in libraries]
    inputs = {"/pursuer_0/tracks", "/pe/weights/pursuer"}
    spin(lambda: ("policy", "/pursuer_0") in node.get_node_names_and_namespaces())
    spin(lambda: set(dict(node.get_subscriber_names_and_types_by_node("policy", "/pursuer_0"))) == inputs)
    process.terminate()
    assert robot.program.finish() == 0
    assert robot.program.output == ""


def test_it_remembers_a_dropped_track_until_the_next_episode(robot):
    ahead = Body(x=GAME.body_radius + GAME.obstacle_radius + 0.02)
    assert robot.speed_for(robot.message(obstacle_0=ahead)) == pytest.approx(0.0, abs=1e-3)
    assert robot.speed_for(robot.message()) == pytest.approx(0.0, abs=1e-3)
    assert robot.speed_for(robot.message(episode=1)) == pytest.approx(GAME.pursuer_speed)


def test_passers_by_without_end_do_not_make_it_forget_one_that_it_saw_lately(robot):
    def pass_by(numbers, **others):
        return robot.speed_for(robot.message(**{f"person_{k}": Body(x=-1.5) for k in numbers}, **others))

    assert pass_by(range(MAX_STRANGERS)) == pytest.approx(GAME.pursuer_speed)
    assert pass_by([], box=Body(x=0.4)) == pytest.approx(0.0, abs=1e-3)
    assert pass_by(range(100, 100 + MAX_STRANGERS - 1)) == pytest.approx(0.0, abs=1e-3)


def test_bad_tracks_are_counted_and_never_answered(robot, spin):
    robot.speed_for(robot.message())
    crowd = {f"person_{k}": Body(x=1.5) for k in range(MAX_STRANGERS + 1)}
    bad = [robot.message(x=math.nan), robot.message(x=1e30), robot.message(**crowd), robot.message()]
    bad[-1].twist.pop()
    for message in bad:
        robot.tracks.publish(message)
    assert robot.speed_for(robot.message()) == pytest.approx(GAME.pursuer_speed)
    assert set(map(convert.stamp_of, bad)).isdisjoint(map(convert.stamp_of, robot.commands))
    spin(lambda: robot.health().get("dropped_tracks") == "4")


def test_weights_are_swapped_only_if_they_are_sound_and_fit(robot, node, spin, listen, linear_policy):
    events, weights = listen(topics.EVENTS), topics.weights("pursuer").publisher(node)
    unfit = [
        b"not a policy",
        linear_policy(GAME, bias=(math.nan, 0.0)).to_bytes(),
        linear_policy(GAME, scale=1e37).to_bytes(),
        linear_policy(GAME, version=10**400).to_bytes(),
        linear_policy(load_game("tag"), bias=STAND).to_bytes(),
    ]
    for count, data in enumerate(unfit, 1):
        weights.publish(UInt8MultiArray(data=array("B", data)))
        spin(lambda count=count: robot.health().get("dropped_weights") == str(count))
    assert robot.speed_for(robot.message()) == pytest.approx(GAME.pursuer_speed)

    weights.publish(UInt8MultiArray(data=array("B", linear_policy(GAME, bias=STAND, version=3).to_bytes())))
    spin(lambda: len(events) > 1)
    assert json.loads(events[0].data)["event"] == "player"
    assert (
        json.loads(events[1].data).items() >= {"event": "weights", "robot": "pursuer_0", "version": 3}.items()
    )
    speeds = [robot.speed_for(robot.message()) for _ in range(GAME.decision_ticks)]
    assert speeds == pytest.approx([GAME.pursuer_speed] * (GAME.decision_ticks - 1) + [0.0])
