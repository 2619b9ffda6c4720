"""The rules of `shadow`, `chase`, `formation` and `escort`, on scenes worked out on paper."""

import math

import numpy as np
import pytest

from pe_core import PeError, evaluate, load_game, load_player
from pe_core.play.match import Match
from pe_core.play.pilot import Pilot
from pe_core.sim.evaluation import trace
from pe_core.state import FAILURE, RUNNING, SUCCESS, TIMEOUT, UNSEEN


def scene(game, places, still=True):
    """A match with its first bodies at these places. If `still`, a step judges them where they are."""
    match = Match(game, 0, (lambda *_: None) if still else None)
    match.begin(0)
    for body, place in zip(match.bodies, places, strict=False):
        body.x, body.y, body.vx, body.vy = (*place, 0.0, 0.0)[:4]
    return match


def step(match, commands=None):
    terms = match.step(commands or [(0.0, 0.0)] * match.game.robots)
    return dict(zip(match.game.reward_terms, terms.T.tolist(), strict=True))


def polar(length, degrees):
    return length * math.cos(math.radians(degrees)), length * math.sin(math.radians(degrees))


def ring(first=(8, 0, 1, 0), evader=(0, 0, 1, 0)):
    return [first, (*polar(8, 120), *evader[2:]), (*polar(8, 240), *evader[2:]), evader]


@pytest.mark.parametrize(
    ("places", "outcome"),
    [
        (ring(), SUCCESS),
        (ring((10.1, 0, 1, 0)), RUNNING),
        (ring((8, 0, 1.29, 0)), SUCCESS),
        (ring((8, 0, 1.31, 0)), RUNNING),
        (ring((8, 0, *polar(1, 14))), SUCCESS),
        (ring((8, 0, *polar(1, 16))), RUNNING),
        (ring((8, 0, -0.2, 0), (0, 0, 0.2, 0)), SUCCESS),
    ],
)
def test_shadow_needs_every_pursuer_in_the_band_at_the_same_velocity(places, outcome):
    match = scene(load_game("shadow"), places)
    step(match)
    assert match.episode.outcome == outcome


@pytest.mark.parametrize(("pursuer_vx", "charged", "then"), [(-2.0, 0, RUNNING), (-0.5, 3, SUCCESS)])
def test_a_breach_is_charged_to_the_faster_closer_whose_side_cannot_win(pursuer_vx, charged, then):
    match = scene(load_game("shadow"), ring((5.9, 0, pursuer_vx, 0)))
    assert np.flatnonzero(step(match)["collision"]).tolist() == [charged]
    match.bodies[0].x, match.bodies[0].vx = 8.0, 1.0
    step(match)
    assert match.episode.outcome == then


@pytest.mark.parametrize(("evader", "outcome"), [((30, 10), FAILURE), ((48, 10), TIMEOUT), ((0, 0), TIMEOUT)])
def test_the_evader_wins_only_unwatched_and_within_the_constraints(evader, outcome):
    match = scene(load_game("shadow", ["time_limit_s=0.25"]), [*ring()[:3], evader])
    step(match)
    assert match.episode.outcome == outcome


def test_chase_turns_within_its_steering_limit_and_pays_for_the_bearing():
    match = scene(load_game("chase"), [(0, 0), (0, 5)], still=False)
    terms = step(match, [(1.0, 99.0), (0.0, 0.0)])
    turned, car = 0.1 * math.tan(0.5) / 0.3, match.bodies[0]
    assert (car.x, car.y, car.yaw) == pytest.approx((0.1, 0.0, turned))
    assert terms["bearing"][0] == pytest.approx(2 * math.exp(-((math.atan2(5, -0.1) - turned) ** 2)) - 1)


def test_the_chase_baseline_takes_its_known_time():
    game = load_game("chase", ["start_x=5", "start_y=5", "start_spread=0"])
    players = {
        "pursuer": load_player(game, "pursuer", "pure"),
        "evader": load_player(game, "evader", "dodge"),
    }
    path, success, seconds = trace(game, players)
    assert (success, seconds) == (True, pytest.approx(10.7))
    assert math.dist(*path[-1, :, :2]) <= 0.1 < math.dist(*path[-2, :, :2])


def square(x, y):
    return [np.add((x, y), polar(0.6, degrees)) for degrees in (45, 135, 225, 315)]


def test_formation_pays_an_arrival_once_and_a_broken_shape_only_after_forming():
    game = load_game("formation", ["obstacles=0"])
    match = scene(game, [(-1, -1), *square(2.8, 2.5)[1:]], still=False)
    assert not any(step(match)["broken"])
    match.bodies[0].x, match.bodies[0].y = square(2.8, 2.5)[0]
    north, rest = (0.0, 0.2), (0.0, 0.0)
    assert step(match, [north, rest, rest, rest])["arrival"] == [1, 0, 0, 0]
    assert not any(step(match)["arrival"])
    assert step(match, [rest, rest, rest, (0.0, -0.2)])["broken"] == [0, 0, 0, 0]
    assert step(match, [rest, rest, rest, (0.0, -0.2)])["broken"] == [0, 0, 0, -1]
    for body, (x, y) in zip(match.bodies, square(2.8, 2.8), strict=False):
        body.x, body.y = x, y
    step(match)
    assert match.episode.outcome == SUCCESS


@pytest.mark.parametrize(("clear", "outcome"), [(0.11, FAILURE), (0.13, RUNNING)])
def test_a_corner_cut_in_the_middle_of_a_step_is_a_collision(clear, outcome):
    start = np.add(np.add((0.25, 0.25), polar(clear, 45)), polar(0.1, -45))
    match = scene(load_game("formation", ["obstacles=1"]), [start], still=False)
    match.bodies[-1].x = match.bodies[-1].y = 0.0
    step(match, [polar(0.2, 135), *[(0.0, 0.0)] * 3])
    assert match.episode.outcome == outcome


def test_a_kept_map_gains_its_late_obstacles_in_training():
    match = Match(load_game("formation", ["map=3", "late_obstacles=2", "late_episode=5"]).for_training(), 0)

    def obstacles(episode):
        match.begin(episode)
        return [(body.x, body.y) for body in match.bodies[8:] if body.age_s < UNSEEN]

    assert obstacles(0) == obstacles(4) == obstacles(5)[:5]
    assert len(obstacles(5)) == 7


ASIDE = [(-40, 10 * k) for k in range(5)]


@pytest.mark.parametrize(
    ("runner", "shielder", "out"),
    [
        (polar(9, 44), polar(14, 30), False),
        (polar(9, 16), polar(14, 30), False),
        (polar(9, 46), polar(14, 30), True),
        (polar(9, 14), polar(14, 30), True),
        (polar(9, 210), polar(14, 30), True),
        (polar(9, 30), polar(15.1, 30), True),
        (polar(10.1, 90), polar(14, 30), False),
    ],
)
def test_a_sentinel_tags_all_but_the_masked_sector(runner, shielder, out):
    places = [runner, ASIDE[1], shielder, *ASIDE[3:], (40, 40), (0, 0)]
    match = scene(load_game("escort", ["sentinels=1"]), places)
    step(match)
    assert [body.age_s >= UNSEEN for body in match.bodies[:5]] == [out, False, False, False, False]


def test_the_goal_tags_once_and_the_last_move_stops_on_it():
    game = load_game("escort", ["sentinels=1"])
    match = scene(game, [(9, 0), (0, 9), *ASIDE[2:], (0, 0), (40, 40)], still=False)
    step(match)
    assert [body.age_s >= UNSEEN for body in match.bodies[:2]] == [True, False]
    match.bodies[1].y = 0.6
    command, _ = Pilot(game, 1, load_player(game, "escort", "convoy")).step(match.all_tracks()[1])
    step(match, [(0.0, 0.0), command, *[(0.0, 0.0)] * 3])
    assert match.episode.outcome == SUCCESS


def test_what_nobody_has_seen_reads_minus_one():
    game = load_game("escort", ["sentinels=1", "aids=false"])
    match, seen = scene(game, [*ASIDE, (40, 40), (-25, 40)]), np.zeros(game.features["escort"])
    step(match)
    game.observe(match.bodies, 0, seen)
    assert seen[-4:] == pytest.approx([-1, -1, 0.25, 0.9])


@pytest.mark.parametrize(
    ("name", "override", "cause"),
    [
        ("shadow", "watch_range=5", "must exceed separation"),
        ("shadow", "response_s=0.05", "unstable"),
        ("shadow", "width=10", "no room"),
        ("formation", "obstacles=60", "no room"),
        ("formation", "late_obstacles=8", "cannot exceed"),
        ("escort", "ring=40", "6 times"),
        ("chase", "pursuer_steering=2", "1.2"),
    ],
)
def test_an_unplayable_game_is_refused(name, override, cause):
    with pytest.raises(PeError, match=cause):
        load_game(name, [override])


def test_the_shadow_baseline_finds_it_neither_trivial_nor_hopeless():
    assert 0.2 < evaluate(load_game("shadow"), "station", "jink", episodes=400)["success_rate"] < 0.7
