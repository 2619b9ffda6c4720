"""The watchdog's rules, on a clock that the test turns."""

import math
from pathlib import Path

import pytest

from pe_core.files import read_yaml
from pe_core.planar import Planar
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.odometry import Odometry
from pe_deploy.pulse import Pulse
from pe_deploy.signals import BEAT_S, Heartbeat
from pe_deploy.watchdog import ZERO, Watchdog

FIXTURE = Path(__file__).parents[1] / "fixtures/fleet_v1.yaml"
STREAMS = ("heartbeat", "commands", "odometry", "guard")


class Bench:
    """Feeds the watchdog of `cat` all that it needs, from a referee whose clock is an hour ahead."""

    def __init__(self, policy="lead", **rules):
        data = read_yaml(FIXTURE)
        data["robots"][1]["policy"] = policy
        data["rules"] = {**data.get("rules", {}), **rules}
        self.fleet = Fleet(FIXTURE, data)
        self.dog = Watchdog(self.fleet, "cat")
        self.dog.wiring = []
        self.now_s, self.wish, self.pose, self.stuck = 0.0, (0.1, 0.0), Planar(0j, 0.0), False
        self.beat = {"fleet": self.fleet.digest(), "armed": False, "reason": "a capture", "referee": "a"}
        self.tracks = dict(zip(self.fleet.game.body_names, self.fleet.marks(), strict=True))

    def run(self, seconds, without=()):
        sent = []
        for _ in range(round(seconds / BEAT_S)):
            self.now_s += BEAT_S
            dog, now_s, stamp_s = self.dog, self.now_s, self.now_s + 3600
            if "heartbeat" not in without:
                dog.hear_beat(Heartbeat(stamp_s=stamp_s, **self.beat), now_s)
            if self.fleet.robot("cat").manual:
                dog.hear_tracks(self.tracks, stamp_s, now_s)
                if "commands" not in without:
                    dog.hear_person(self.wish, now_s)
            elif "commands" not in without:
                dog.hear_policy(self.wish, stamp_s, now_s)
            if "odometry" not in without:
                dog.hear_odometry(Odometry(now_s - 50, self.pose, 0.0, 0.0), now_s)
            if "guard" not in without:
                dog.guard.hear(now_s, now_s)
            sent.append(dog.step(now_s))
            if not self.stuck:
                self.pose = self.pose.after(*sent[-1], BEAT_S)
        return sent

    def arm(self):
        self.beat["armed"] = False
        assert set(self.run(0.1)) == {ZERO}
        self.beat["armed"] = True
        return self.run(0.5)


@pytest.fixture
def bench():
    bench = Bench()
    assert bench.arm()[-1] == pytest.approx((0.1, 0.0))
    return bench


def test_one_that_starts_in_mid_episode_stays_disarmed():
    bench = Bench()
    bench.beat["armed"] = True
    assert set(bench.run(2)) == {ZERO}


@pytest.mark.parametrize(
    ("stream", "word"),
    [("heartbeat", "heartbeat"), ("commands", "policy"), ("odometry", "/odom"), ("guard", "guard")],
)
def test_a_silent_stream_stops_it_at_the_ninth_beat_until_it_is_armed_again(bench, stream, word):
    assert [command == ZERO for command in bench.run(0.25, without=[stream])] == [False] * 8 + [True] * 2
    assert word in bench.dog.reason
    assert set(bench.run(3)) == {ZERO}
    assert bench.arm()[-1] == pytest.approx((0.1, 0.0))


def test_seven_losses_in_a_row_stop_nothing(bench):
    for _ in range(10):
        assert ZERO not in bench.run(7 * BEAT_S, without=STREAMS) + bench.run(BEAT_S)


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"armed": False}, "a capture"), ({"referee": "b"}, "second referee"), ({"fleet": "0"}, "file differs")],
)
def test_a_changed_heartbeat_stops_it_at_once(bench, change, reason):
    bench.beat |= change
    assert set(bench.run(1)) == {ZERO}
    assert reason in bench.dog.reason


def test_a_silent_referee_is_blamed_though_its_tracks_ended_first(bench):
    bench.run(2 * BEAT_S, without=["commands"])
    assert bench.run(0.3, without=["commands", "heartbeat"])[-1] == ZERO
    assert "heartbeat is stale" in bench.dog.reason


def test_it_stops_after_being_frozen_though_every_stream_is_fresh(bench):
    bench.now_s += 0.3
    assert set(bench.run(1)) == {ZERO}
    assert "frozen" in bench.dog.reason


def test_it_stops_when_odometry_does_not_follow_the_wheels(bench):
    bench.stuck = True
    assert bench.run(1.7)[-1] == ZERO
    assert "stuck" in bench.dog.reason


@pytest.mark.parametrize(("delay_s", "armed"), [(0.0, False), (0.7, True)])
def test_commands_within_the_stated_delay_are_not_yet_missed(delay_s, armed):
    bench = Bench(delay_s=delay_s)
    bench.wish, bench.stuck = (0.16, 0.0), True
    bench.arm()
    bench.run(0.8)
    assert bench.dog.armed == armed
    assert bench.run(0.7)[-1] == ZERO


@pytest.mark.parametrize("wish", [(5.0, 0.0), (0.1, -50.0), (-1.0, 0.5), (9.0, 9.0)])
def test_it_keeps_to_the_limits_of_speed_and_acceleration(wish):
    bench = Bench()
    bench.wish = wish
    sent = bench.arm()
    assert sent[-1] != ZERO
    for (speed, turn), (last_speed, last_turn) in zip(sent, [ZERO, *sent], strict=False):
        assert 0 <= speed <= speed + 0.1165 * abs(turn) <= 0.16 + 1e-9
        assert abs(speed - last_speed) <= 0.9 * BEAT_S + 1e-9
        assert abs(turn - last_turn) <= 8 * BEAT_S + 1e-9


def test_a_person_who_lets_go_stops_only_their_robot_and_cannot_drive_it_into_a_wall():
    bench = Bench("manual")
    assert bench.arm()[-1] == pytest.approx((0.1, 0.0))
    assert bench.run(1, without=["commands"])[-1] == ZERO
    assert bench.run(0.5)[-1] == pytest.approx((0.1, 0.0))
    bench.tracks["cat"].x, bench.tracks["cat"].yaw = -1.3, math.pi
    assert bench.run(0.5)[-1][0] == pytest.approx(0)
    assert bench.dog.armed


def test_a_repeated_or_queued_message_is_not_fresh():
    pulse = Pulse()
    assert pulse.age_s(0.0) == math.inf
    assert pulse.hear(100.0, 1.0)
    assert not pulse.hear(100.0, 1.3)
    assert pulse.age_s(1.3) == pytest.approx(0.3)
    assert pulse.hear(100.025, 1.5)
    assert pulse.age_s(1.5) == pytest.approx(0.46)


def test_a_start_that_crosses_a_stop_on_the_robot_moves_nothing():
    bench = Bench()
    bench.run(0.1)
    bench.dog.press("the space bar", pressed_s := bench.now_s)
    bench.beat["armed"] = True
    assert set(bench.run(1)) == {ZERO}
    assert bench.dog.status(bench.now_s).pressed_s == pressed_s


def test_another_nodes_command_to_its_base_stops_it_and_its_own_do_not(bench):
    assert not any(bench.dog.overhear(command, bench.now_s) for command in [ZERO, *bench.run(0.1)])
    assert bench.dog.overhear((0.2, 0.0), bench.now_s)
    assert set(bench.run(1)) == {ZERO}
    assert "another node drives it" in bench.dog.reason


def test_a_speed_too_low_for_a_turtlebot3_to_follow_is_no_stall():
    bench = Bench()
    bench.wish, bench.stuck = (0.009, 0.0), True
    bench.arm()
    assert bench.run(25)[-1] == pytest.approx((0.009, 0.0))
