"""The game `seek`, on small rooms that are drawn here."""

import math
import shutil
from copy import deepcopy

import numpy as np
import pytest
from PIL import Image
from scipy.sparse.csgraph import dijkstra

import pe_core
from pe_core import PeError, game_from_json, load_game
from pe_core.maps import survey
from pe_core.maps.chart import is_clear, nearest_solid, path_length, place_of
from pe_core.maps.floor import Floor
from pe_core.maps.generator import generate
from pe_core.play.match import Match
from pe_core.play.pilot import Pilot
from pe_core.sim.env import Env
from pe_core.state import SUCCESS


def save(folder, free, name="room"):
    """Its lower left corner is at (10, 20)."""
    Image.fromarray(np.where(free[::-1], 254, 0).astype("u1")).save(folder / f"{name}.png")
    about = "resolution: 0.05\norigin: [10, 20, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    (folder / f"{name}.yaml").write_text(f"image: {name}.png\n{about}")
    return str(folder / f"{name}.yaml")


@pytest.fixture
def two_rooms(tmp_path):
    """8 x 4 m, with a wall at x = 14 that has a door of 0.8 m at its top."""
    free = np.ones((80, 160), bool)
    free[:64, 79:81] = False
    return save(tmp_path, free)


def marks(*places):
    return {"marks": [(x, y, 0.0) for x, y in places], "on_marks": True}


def test_paths_are_the_shortest_and_sight_stops_at_walls(two_rooms):
    chart = load_game("seek", map=two_rooms).charts(0)
    west, east, north = (place_of(chart, *at) for at in ((13.6, 20.6), (14.4, 20.6), (13.6, 22.1)))
    assert path_length(chart, west, east) == pytest.approx(2 * math.hypot(0.15, 2.8) + 0.5, abs=0.3)
    assert (chart.paths[west, east] % 2, chart.paths[west, north] % 2) == (0, 1)
    assert nearest_solid(chart, 13.7, 21.0, 0.5) == pytest.approx((0.25, 13.95, 21.0))

    chart = survey.chart_of(generate(0, 3), 0.19, 2.0)
    steps = np.zeros(chart.paths.shape)
    lengths = np.linalg.norm(chart.places[chart.neighbours] - chart.places[:, None], axis=-1)
    np.put_along_axis(steps, chart.neighbours.astype(int), lengths, 1)
    assert chart.paths * chart.unit == pytest.approx(dijkstra(steps), rel=0.03, abs=0.03)


def test_no_line_of_sight_slips_through_a_thin_slanted_wall():
    chart = survey.chart_of(
        Floor(np.pad(np.eye(60, dtype=bool), 1, constant_values=True), 0.05, 0, 0), 0.19, 2.0
    )
    shifts = np.linspace(0, 0.05, 41).tolist()
    assert not any(is_clear(chart, (1 + d, 2.0), (2 + d, 1 + e), 0.0) for d in shifts for e in shifts)


def test_a_capture_needs_a_line_of_sight(tmp_path):
    free = np.ones((80, 160), bool)
    free[:64, 80] = False
    for y, outcome in ((21.0, 0), (23.6, SUCCESS)):
        match = Match(
            load_game("seek", map=save(tmp_path, free), pursuers=1, **marks((13.84, y), (14.21, y))), 0
        )
        match.begin(0)
        match.judge()
        assert match.episode.outcome == outcome


@pytest.mark.parametrize("fields", [{}, {"vary": True, "message_delay_s": 0.2, "message_loss": 0.3}], ids=str)
def test_nothing_of_an_unseen_evader_reaches_a_pursuer(two_rooms, fields):
    """Wherever it is, and whatever it does, pursuers observe and do the very same until one detects it."""
    runs = []
    for place, script in (((14.4, 20.6), "still"), ((17.5, 20.5), "roam"), ((16.0, 21.5), "flee")):
        game = load_game("seek", map=two_rooms, **marks((13.6, 20.6), (11, 21), (12, 20.5), place), **fields)
        env = pe_core.make(game, 4, scripts={"pursuer": "divide", "evader": script})
        runs.append([env.step({}).obs["pursuer"] for _ in range(150)])
    known = game.layout("pursuer").names.index("evader_known")
    runs = np.array(runs)
    found = runs[..., known].any((0, 2, 3)).argmax()
    assert found > 8
    assert all(np.array_equal(runs[0, : found - 1], run[: found - 1]) for run in runs)
    assert not np.array_equal(runs[0, found:], runs[1, found:])


def test_a_pursuers_decisions_do_not_read_reported_poses(two_rooms):
    game = load_game("seek", map=two_rooms)
    match, pilots = (
        Match(game, 0),
        [Pilot(game, 0, pe_core.load_player(game, "pursuer", "corner")) for _ in "ab"],
    )
    match.begin(0)
    tracks = match.all_tracks()[0]
    moved = deepcopy(tracks)
    moved["reported/evader_0"].x, moved["reported/evader_0"].y = (
        tracks["pursuer_0"].x + 0.3,
        tracks["pursuer_0"].y,
    )
    first, second = (pilot.step(own)[1] for pilot, own in zip(pilots, (tracks, moved), strict=True))
    assert np.array_equal(first.observation, second.observation)


def test_a_teammates_sighting_comes_late_or_not_at_all(two_rooms):
    def heard(**fields):
        places = marks((11, 21), (16, 21), (17, 21))
        match = Match(load_game("seek", map=two_rooms, pursuers=2, track_loss=0, **places, **fields), 0)
        match.begin(0)
        found = []
        for _ in range(200):
            found.append("evader_0" in match.all_tracks()[0])
            match.step([(0.0, 0.0)] * 3)
        return found

    assert heard(message_delay_s=0.3)[:5] == [False, False, False, True, True]
    assert np.mean(heard(message_loss=0.3)) == pytest.approx(0.7, abs=0.1)
    assert not any(heard(sensing_range=0.9))


def test_all_evaders_must_be_caught_and_one_that_is_stays(two_rooms):
    env = pe_core.make("seek", 16, map=two_rooms, evaders=2, scripts={"pursuer": "corner", "evader": "flee"})
    earned, won = np.zeros(16), 0
    for _ in range(120):
        caught, before = env.state.bodies["caught"] * (abs(env.velocities).sum(-1) == 0), env.positions
        step = env.step({})
        ended = step.terminated | step.truncated
        assert np.array_equal(
            env.positions[(caught > 0) & ~ended[:, None]], before[(caught > 0) & ~ended[:, None]]
        )
        earned += step.terms["pursuer"][:, 0, 0]
        assert (earned[step.success] == 2).all()
        earned[ended], won = 0, won + step.success.sum()
    assert won > 10


def test_robots_that_meet_in_a_door_get_through(tmp_path):
    free = np.ones((80, 200), bool)
    free[:, 96:104] = False
    free[32:48, 96:104] = True
    game = load_game(
        "seek", map=save(tmp_path, free), vary=True, **marks((14.4, 22), (15.6, 22), (14, 22), (10.3, 20.3))
    )
    env, chart = Env(game, 32), game.charts(0)
    env.script("evader", "still")
    goals = [place_of(chart, *at) for at in ((18, 22), (12, 23), (18, 21))]
    for _ in range(50):
        ways = chart.neighbours[env.state.minds["place"][:, :3]]
        moves = chart.paths[ways, np.array(goals)[:, None]].argmin(-1)
        assert not env.step({"pursuer": moves}).contacts.any()
    assert (np.sign(env.positions[:, :3, 0] - 15) == [1, -1, 1]).all()


@pytest.mark.parametrize(
    "fields",
    [{}, {"vary": True}, {"pose_noise": 0.02}, {"delay_s": 0.6}, {"pursuer_speed": 0.5, "evader_speed": 0.6}],
    ids=str,
)
def test_no_player_touches_anything(fields):
    env, random = pe_core.make("seek", 48, plans=48, pursuers=6, **fields), np.random.default_rng(0)
    env.script("pursuer", "nearest", slice(0, 16))
    for step in range(100):
        if step % 5 == 0:
            actions = {
                "pursuer": random.integers(10, size=(48, 6)),
                "evader": random.integers(8, size=(48, 1)),
            }
        assert not env.step(actions).contacts.any()


def test_each_episode_and_seed_has_a_plan_of_its_own():
    game = load_game("seek")
    floors = [game.for_seed(seed).floor(episode) for seed in (0, 2**31) for episode in range(10)]
    assert len({floor.solid.tobytes() for floor in floors}) == 20


def test_a_game_carries_its_map_and_a_file_finds_it_beside_itself(two_rooms, tmp_path):
    (tmp_path / "game.yaml").write_text("game: seek\nmap: room.yaml\nregion: [10, 20, 13.5, 24]\n")
    game = load_game(tmp_path / "game.yaml")
    assert game.floor(0).free_area == pytest.approx(14)
    assert game.replace(region=None).floor(0).free_area == pytest.approx(32 - 0.32)
    shutil.rmtree(tmp_path)
    assert np.array_equal(
        game_from_json(game.to_json()).replace(pursuers=2).floor(0).solid, game.floor(0).solid
    )


@pytest.mark.parametrize(
    ("free", "fields", "cause"),
    [
        (np.ones((6, 200), bool), {}, "no room to play"),
        (np.ones((24, 24), bool), {}, "no room to play"),
        (np.ones((560, 560), bool), {}, "past the limit of 625"),
        (
            np.arange(160) != np.full((80, 1), 80),
            {"pursuers": 1, **marks((11, 21), (17, 21))},
            "cannot drive",
        ),
    ],
)
def test_a_map_that_cannot_be_played_is_refused(tmp_path, free, fields, cause):
    with pytest.raises(PeError, match=cause):
        load_game("seek", map=save(tmp_path, free), **fields)


def test_a_large_chart_is_kept_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "_KEPT_FROM", 0)
    floor = generate(0, 1)
    made = survey.chart_of(floor, 0.19, 2.0)
    monkeypatch.setattr(survey, "_survey", None)
    assert all(map(np.array_equal, made, survey.chart_of(floor, 0.19, 2.0)))


def test_a_pursuer_goes_round_a_leg_that_it_can_see_past_but_not_drive_past(tmp_path):
    free = np.ones((80, 80), bool)
    free[40:42, 40:42] = False
    game = load_game("seek", map=save(tmp_path, free), pursuers=1, **marks((11.86, 21.93), (12.36, 21.98)))
    assert pe_core.evaluate(game.replace(time_limit_s=20), "nearest", "still", episodes=4)["failures"] == 0
