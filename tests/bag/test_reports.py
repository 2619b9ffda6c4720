"""Every game's report, against the same episodes played again with no ROS."""

import math
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from pe_analysis.bag.metrics.analysis import Analysis
from pe_analysis.bag.replay import replay
from pe_analysis.bag.timeline.recording import Recording
from pe_core import load_game, load_player
from pe_core.games.registry import PRESETS
from pe_core.games.shadow import airspace
from pe_core.play.match import Match
from pe_core.play.pilot import Pilot
from pe_core.state import UNSEEN

RUNS = {
    "pursuit": (["time_limit_s=6", "pose_noise=0.02", "width=3", "height=3"], ["learned", "learned"]),
    "tag": ([], ["learned", "potential"]),
    "shadow": (["time_limit_s=20"], ["learned", "random"]),
    "chase": (
        ["start_spread=0", "start_x=2"],
        [str(Path(__file__).parents[1] / "fixtures/export_v1.onnx"), "flee"],
    ),
    "formation": ([], ["learned"]),
    "escort": ([], ["convoy"]),
}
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
    solid = [(a, b) for a, b in pairs if game.name == "pursuit" or game.team_of(a) == game.team_of(b)]
    fixed = [min(game.width / 2 - abs(own.x), game.height / 2 - abs(own.y)) - own.radius for own in robots]
    fixed += [
        math.dist((a.x, a.y), (b.x, b.y)) - a.radius - b.radius for a in robots for b in bodies[game.robots :]
    ]
    return [apart[a, b] - bodies[a].radius - bodies[b].radius for a, b in solid], fixed


def places_of(match):
    return [complex(body.x, body.y) for body in match.bodies[: match.game.robots]]


def play(game, players):
    """Each episode's outcome and gaps; each tick's speeds, and who was filtered; each robot's path."""
    specs, match = dict(zip(game.teams, players, strict=True)), Match(game, 0)
    teams = [game.team_of(k) for k in range(game.robots)]
    free = game.replace(safety_filter=False) if hasattr(game, "safety_filter") else game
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
            commands = [pilot.step(own)[0] for pilot, own in zip(pilots, match.all_tracks(), strict=True)]
            wishes = [free.command(pilot._tracker.view, pilot.robot, pilot._mind)[:2] for pilot in pilots]
            filtered.append(abs(np.array(commands)[:, :2] - wishes).max(1) > 1e-6)
            match.step(commands)
            places.append(places_of(match))
            found.append(gaps(match, playing))
        outcome = [match.game.wins(teams[0], match.episode.outcome), match.seconds]
        if match.brake():
            found.append(gaps(match, playing))
        paths += abs(np.diff([*places, places_of(match)], axis=0)).sum(0)
        least = [min((gap for tick in found for gap in tick[kind]), default=None) for kind in range(2)]
        episodes.append([*outcome, match.episode.contacts, *least])
    return episodes, np.array(speeds), np.array(filtered), paths


def test_no_game_is_left_out():
    assert {game.rules for game in PRESETS.values()} == {PRESETS[name].rules for name in RUNS}


@pytest.mark.parametrize("name", RUNS)
def test_a_report_has_the_figures_of_a_replay(start_pe, tmp_path, name):
    overrides, players = RUNS[name]
    options = [f"--{option}={spec}" for option, spec in zip(("policy", "opponent"), players, strict=False)]
    options += [*(f"--set={each}" for each in overrides), f"--episodes={EPISODES}", "--patience=100"]
    run = start_pe("run", name, "--sim=builtin", *options, "--record=bag", "--json")
    game = load_game(name, overrides)
    episodes, speeds, filtered, paths = play(game, players)
    run.result()
    recording = Recording(tmp_path / "bag", every_track=True)
    summary = Analysis(recording).summary

    assert (summary["notes"], summary["ci95"] is None) == ([], name == "chase")
    for row, expected in zip(summary["outcomes"], episodes, strict=True):
        robot, *fixed = row["clearance"].values()
        fixed = min((gap for gap in fixed if gap is not None), default=None)
        found = [row["success"], row["seconds"], row["contacts"], robot, fixed]
        assert found == pytest.approx(expected, abs=2e-4)
        assert row["contacts"] or all(gap is None or gap > -1e-4 for gap in (robot, fixed))
    for k, robot in enumerate(summary["robots"].values()):
        assert robot["mean_speed"] == pytest.approx(speeds[:, k].mean(), rel=0.1)
        assert robot["path_length"] == pytest.approx(paths[k])
        assert robot["dropouts"] == 0
        every = 1 if robot["player"] == "learned" else game.decision_ticks  # a script's are sampled
        share = pytest.approx(filtered[::every, k].mean()) if hasattr(game, "safety_filter") else None
        assert robot["filter_share"] == share
    for team, player in zip(game.teams, players, strict=True):
        assert replay(recording, team, player)[0]["differing"] == 0
