import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pe_core
from pe_core.play.match import Match
from pe_core.play.pilot import Pilot
from pe_core.play.tracker import Tracker
from pe_core.robots import unicycle
from pe_core.robots.safety import safe_command
from pe_core.state import Body, Drive, Mind

GAME = pe_core.load_game("pursuit")
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def view(**own):
    """The default game's bodies, far from pursuer 0, which is at the centre unless `own` says otherwise."""
    bodies = [replace(body, x=-1.5, y=-1.5 + 0.5 * k) for k, body in enumerate(GAME.bodies())]
    bodies[0] = replace(bodies[0], **{"x": 0.0, "y": 0.0, **own})
    return bodies


def filtered(bodies, speed, turn):
    tracker = Tracker(GAME, 0)
    tracker.update(dict(zip(GAME.body_names, bodies, strict=True)))
    tracker.view[0].age_s = bodies[0].age_s
    return safe_command(GAME.limits, GAME.sensor, tracker.view, 0, Mind(), (speed, turn))


@pytest.mark.parametrize(("team", "rate"), [("pure", 0.56), ("lead", 0.94)])
def test_calibration_with_no_filter(team, rate):
    result = pe_core.evaluate(GAME.replace(safety_filter=False), team, "lookahead", episodes=1500)
    assert result["success_rate"] == pytest.approx(rate, abs=0.04)
    assert result["contacts"] > 0


def test_a_steady_command_follows_its_circle():
    body = Body(vx=0.1, turn=0.5)
    for _ in range(30):
        unicycle.roll(body, 0.1, 0.5, 1.0, 8.0, 0.1)
    assert (body.x, body.y, body.yaw) == pytest.approx((0.2 * math.sin(1.5), 0.2 - 0.2 * math.cos(1.5), 1.5))


def test_a_delay_of_a_tick_and_a_half_blends_two_commands():
    drive = Drive(delay_s=0.15)
    arrived = [unicycle.delayed(drive, speed, 0.0, 0.1)[0] for speed in (1.0, 3.0, 5.0, 7.0)]
    assert arrived == pytest.approx([0.0, 0.5, 2.0, 4.0])


def test_the_filter_leaves_a_safe_command_alone():
    assert filtered(view(), 0.15, 0.1) == (0.15, 0.1)


def test_a_capture_that_the_filter_would_never_allow_is_refused():
    with pytest.raises(pe_core.PeError, match="capture_distance must exceed"):
        GAME.replace(delay_s=1.2)


def test_the_filter_stops_a_robot_at_a_wall_or_with_no_track_of_itself():
    assert filtered(view(x=1.85), 0.16, 0.0) == pytest.approx((0, 0))
    assert filtered(view(age_s=0.4), 0.16, 1.0) == (0, 0)


def test_beside_a_wall_the_filter_slows_a_robot_and_holds_back_only_a_turn_towards_it():
    away, towards = (filtered(view(x=1.8, yaw=0.8), 0.12, turn) for turn in (0.4, -0.4))
    assert 0 < away[0] < 0.12
    assert away[1] == pytest.approx(0.4)
    assert towards[1] == pytest.approx(0)


@seeded
@given(st.integers(0, 1000), st.floats(0, 0.16), st.floats(-2, 2))
def test_the_filter_never_speeds_a_robot_up(episode, speed, turn):
    match = Match(GAME, 0)
    match.begin(episode)
    speed, turn = unicycle.within_wheels(speed, turn, 0.16, 0.08)
    safe_speed, safe_turn = filtered(match.bodies, speed, turn)
    assert 0 <= safe_speed <= speed + 1e-12
    assert safe_speed + 0.08 * abs(safe_turn) <= 0.16 + 1e-12


def test_a_dropped_track_is_still_avoided():
    pilot = Pilot(GAME, 0, pe_core.load_player(GAME, "pursuer", "pure"))
    tracks = dict(zip(GAME.body_names, view(), strict=True))
    tracks["evader_0"], tracks["pursuer_1"] = Body(x=1.5), Body(x=0.29)
    assert pilot.step(tracks)[0][0] == pytest.approx(0)
    del tracks["pursuer_1"]
    assert [pilot.step(tracks)[0][0] for _ in range(30)] == pytest.approx([0] * 30)


@seeded
@given(st.integers(0, 1000), st.integers(0, 3))
def test_observations_do_not_change_when_the_world_is_turned(episode, robot):
    match = Match(GAME, 0)
    match.begin(episode)
    match.step([(0.1, 0.3)] * 4)
    turned = [replace(b, x=-b.y, y=b.x, vx=-b.vy, vy=b.vx, yaw=b.yaw + math.pi / 2) for b in match.bodies]
    seen = np.zeros((2, GAME.features[GAME.team_of(robot)]))
    GAME.observe(match.bodies, robot, seen[0])
    GAME.observe(turned, robot, seen[1])
    assert seen[0] == pytest.approx(seen[1], abs=1e-9)


def test_tracks_hold_only_what_is_in_range():
    match = Match(GAME.replace(sensing_range=1.0), 0)
    match.begin(0)
    match.bodies[:] = view()
    match.bodies[1] = replace(match.bodies[1], x=0.9, y=0.0)
    assert list(match.all_tracks()[0]) == ["pursuer_0", "pursuer_1"]
