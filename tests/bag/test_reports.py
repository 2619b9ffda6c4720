"""Every game's report, against the same episodes played again with no ROS."""

import base64
import math
import re
from copy import deepcopy
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from pe_analysis.bag.metrics.analysis import Analysis
from pe_analysis.bag.replay import replay
from pe_analysis.bag.scene import scene
from pe_analysis.bag.timeline.recording import Recording
from pe_core import load_player
from pe_core.games.seek import settings
from pe_core.games.shadow import airspace
from pe_core.maps import generator
from pe_core.maps.chart import nearest_solid
from pe_core.play.match import Match
from pe_core.play.pilot import Pilot
from pe_core.sensing.sight import belief_image
from pe_core.state import UNSEEN

EPISODES = 2


def gaps(match, playing):
    """The room to each kind of contact after a tick, by each game's own rules and helpers."""
    game, bodies = match.game, match.bodies
    robots, pairs = bodies[: game.robots], list(combinations(playing, 2))
    apart = {(a, b): math.dist((bodies[a].x, bodies[a].y), (bodies[b].x, bodies[b].y)) for a, b in pairs}
    if game.name == "escort":
        return [d - game.crash_distance for d in apart.values()], []
    if game.name == "shadow":
        fixed = [airspace.room(game, own.x, own.y) - game.clearance for own in robots]
        return [d - game.separation for d in apart.values()], fixed
    if game.name == "formation":
        steps = [
            (d.from_x, d.from_y, b.x - d.from_x, b.y - d.from_y)
            for d, b in zip(match.drives, robots, strict=True)
        ]
        fixed = [game.room(bodies, *step) - game.body_radius for step in steps]
        return [game.passing(bodies, match.drives, *pair) - 2 * game.body_radius for pair in pairs], fixed
    if game.name == "chase":
        return [], []
    if game.name == "seek":
        chart = game.charts(match.episode.index)
        fixed = [nearest_solid(chart, own.x, own.y, 0.7)[0] - own.radius for own in robots]
        return [d - 2 * game.body_radius for d in apart.values()], fixed
    solid = [(a, b) for a, b in pairs if game.name == "pursuit" or game.team_of(a) == game.team_of(b)]
    fixed = [min(game.width / 2 - abs(own.x), game.height / 2 - abs(own.y)) - own.radius for own in robots]
    fixed += [
        math.dist((a.x, a.y), (b.x, b.y)) - a.radius - b.radius for a in robots for b in bodies[game.robots :]
    ]
    return [apart[a, b] - bodies[a].radius - bodies[b].radius for a, b in solid], fixed


def places_of(match):
    return [complex(body.x, body.y) for body in match.bodies[: match.game.robots]]


def wish(free, pilot, before):
    """The command that a pilot has just sent, had there been no filter."""
    mind = replace(deepcopy(pilot.tracker.mind), heading=before.heading, heading_s=before.heading_s)
    return free.command(pilot.tracker.view, pilot.robot, mind)[:2]


def play(game, players):
    """Each episode's outcome and gaps; each tick's speeds, and who was filtered; each robot's path."""
    specs, match = dict(zip(game.teams, players, strict=True)), Match(game, 0)
    teams = [game.team_of(k) for k in range(game.robots)]
    free = game.replace(safety_filter=False) if hasattr(game, "safety_filter") else game
    free, measures = free.for_seed(0), []
    pilots = [Pilot(game, k, load_player(game, team, specs[team])) for k, team in enumerate(teams)]
    episodes, speeds, filtered, paths = [], [], [], np.zeros(game.robots)
    for episode in range(EPISODES):
        match.begin(episode)
        for pilot in pilots:
            pilot.begin(episode)
        found = [gaps(match, range(game.robots))] if game.name not in {"formation", "escort"} else []
        places = [places_of(match)]
        while match.running:
            playing = [k for k in range(game.robots) if match.bodies[k].age_s < UNSEEN]
            speeds.append([math.hypot(body.vx, body.vy) for body in match.bodies[: game.robots]])
            before = [deepcopy(pilot.tracker.mind) for pilot in pilots]
            commands = [pilot.step(own)[0] for pilot, own in zip(pilots, match.all_tracks(), strict=True)]
            wishes = [wish(free, *each) for each in zip(pilots, before, strict=True)]
            filtered.append(abs(np.array(commands)[:, :2] - wishes).max(1) > 1e-6)
            match.step(commands)
            places.append(places_of(match))
            found.append(gaps(match, playing))
        outcome = [match.game.wins(teams[0], match.episode.outcome), match.seconds]
        out = [body.caught or body.age_s >= UNSEEN for body in match.bodies[: game.robots]]
        measures.append((match.measures, set(np.flatnonzero(out))))
        if match.brake():
            found.append(gaps(match, playing))
        paths += abs(np.diff([*places, places_of(match)], axis=0)).sum(0)
        least = [min((gap for tick in found for gap in tick[kind]), default=None) for kind in range(2)]
        episodes.append([*outcome, match.episode.contacts, *least])
    return episodes, np.array(speeds), np.array(filtered), paths, measures


def test_a_report_has_the_figures_of_a_replay(run):
    game, players, name = run.game, run.players, run.game.name
    episodes, speeds, filtered, paths, measures = play(game, players)
    recording = Recording(run.bag, every_track=True)
    analysis = Analysis(recording)
    summary = analysis.summary

    assert (summary["notes"], summary["ci95"] is None) == ([], name == "chase")
    for row, expected in zip(summary["outcomes"], episodes, strict=True):
        robot, *fixed = row["clearance"].values()
        fixed = min((gap for gap in fixed if gap is not None), default=None)
        found = [row["success"], row["seconds"], row["contacts"], robot, fixed]
        assert found == pytest.approx(expected, abs=2e-4)
        assert row["contacts"] or all(gap is None or gap > -1e-4 for gap in (robot, fixed))
    for row, (measured, out) in zip(summary["outcomes"], measures, strict=True):
        shares = {key: value for key, value in measured.items() if key.startswith("share")}
        assert {key: row[key] for key in shares} == pytest.approx(shares)
        assert set(analysis.figures.out_s[row["episode"]]) == out
        assert (row["cause"] is None) == row["success"]
    for k, robot in enumerate(summary["robots"].values()):
        assert robot["mean_speed"] == pytest.approx(speeds[:, k].mean(), rel=0.1)
        assert (
            0.9 * robot["mean_speed"] <= robot["mean_commanded_speed"] <= 1.001 * game.bodies()[k].top_speed
        )
        assert robot["path_length"] == pytest.approx(paths[k])
        assert robot["dropouts"] == 0
        every = (
            1 if robot["player"] == "learned" or name == "seek" else game.decision_ticks
        )  # a script's are sampled
        share = pytest.approx(filtered[::every, k].mean()) if hasattr(game, "safety_filter") else None
        assert robot["filter_share"] == share
    for team, player in zip(game.teams, players, strict=True):
        assert replay(recording, team, player)[0]["differing"] == 0


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("pursuit", {}, r"Time ran out: no pursuer came nearer than 0\.\d+ m, and a capture needs 0\.4 m"),
        ("seek", {}, "Time ran out"),
        ("shadow", {}, r"Time ran out.*(band|watching range)"),
        ("escort", {}, r"Every runner was out: runner_\d at [\d.]+ s, runner_\d at"),
        ("escort", {"seconds": 400}, "Time ran out before a runner reached the goal"),
        ("formation", {"contacts": 1}, "A collision"),
        ("formation", {}, "never formed"),
        ("formation", {"seconds": 1000}, r"Time ran out: \d of 4 had arrived"),
    ],
)
def test_a_loss_is_explained(run_of, name, changes, cause):
    figures = Analysis(recording := Recording(run_of(name).bag)).figures
    assert re.search(cause, figures.of(replace(recording.episodes[-1], success=False, **changes))["cause"])


def test_a_breach_is_laid_to_the_pursuer_that_made_it(run_of):
    figures = Analysis(recording := Recording(run_of("shadow").bag)).figures
    figures.at[9, 1] = 49.0
    cause = figures.of(replace(recording.episodes[0], success=False, contacts=1))["cause"]
    assert cause.startswith("pursuer_1 came too near an obstacle or the boundary at 2.2 s")


def test_a_bag_of_seek_needs_no_generator_and_plays_back_harmlessly(run_of, pe_bag, monkeypatch):
    run = run_of("seek")
    expected = pe_bag("report", run.bag)
    settings._charts.cache_clear()
    monkeypatch.setattr(generator, "generate", None)
    assert pe_bag("report", run.bag) == expected
    assert pe_bag("replay", run.bag, "--policy=divide")["differing"] == 0
    assert pe_bag("export", run.bag)["files"]["episodes.csv"] == EPISODES
    assert pe_bag("fit", run.bag)["fields"]["wheel_gain"] == pytest.approx(1, abs=0.01)
    counts = {name: topic["count"] for name, topic in pe_bag("info", run.bag)["topics"].items()}
    ticks = counts["/pe/bag/pursuer_0/tracks"]
    own = [counts[f"/pe/bag/{name}"] for name in ("map", "pe/poses", "pe/team/pursuer", "pe/team/evader")]
    assert own == [EPISODES, ticks, 2 * ticks, 2 * ticks]
    assert not [name for name in counts if name == "/map" or name.startswith(("/pe/poses", "/pe/team"))]


def test_a_bag_of_a_map_file_opens_without_it(pe_bag):
    """`pe run seek --sim builtin --policy divide --opponent flee`: 1 pursuer, 3 s, the example room."""
    bag = Path(__file__).parents[1] / "fixtures/bag_v2_seek"
    assert not Path(Recording(bag).game.map).exists()
    result = pe_bag("report", bag)
    assert (result["notes"], result["clearance"]["wall"] > 0) == ([], True)
    assert pe_bag("export", bag)["files"]["commands.csv"] == 60


def test_the_belief_drawn_is_the_pursuers_own(run_of):
    run = run_of("seek")
    drawn = scene(Analysis(Recording(run.bag)))["beliefs"][1]
    match, expected = Match(run.game, 0), []
    pilots = [
        Pilot(run.game, k, load_player(run.game, run.game.team_of(k), run.players[k >= 2])) for k in range(4)
    ]
    for each in (match, *pilots):
        each.begin(1)
    while match.running:
        answers = [pilot.step(own) for pilot, own in zip(pilots, match.all_tracks(), strict=True)]
        if answers[0][1]:
            expected.append(belief_image(match.game.floor(1), pilots[0].tracker.belief()).tobytes())
        match.step([command for command, _ in answers])
    assert [base64.b64decode(image) for _, image in drawn] == expected
    assert len(set(expected)) > 1
