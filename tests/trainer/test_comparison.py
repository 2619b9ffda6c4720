"""What a paper needs: statistics worked out on paper, cross-play, and pictures of episodes."""

import json

import av
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import pe_core
from pe_bringup.cli import cli
from pe_core import PeError
from pe_core.policies.players import load_player
from pe_core.sim.adapters import rendering
from pe_core.sim.evaluation import play_episodes, trace
from pe_trainer.experiments.comparison import area_under, figure_of, paired_lead, steps_to, verdict
from pe_trainer.runs.folder import read_curves


def pe(line, *more):
    result = CliRunner().invoke(cli, [*line.split(), *map(str, more), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def test_the_area_under_a_curve_and_the_steps_to_a_threshold():
    steps, rates = np.array([10, 30, 50]), np.array([0.5, 0.9, 0.7])
    assert area_under(steps, rates) == pytest.approx((5 + 14 + 16) / 50)
    assert [steps_to(level, steps, rates) for level in (0.5, 0.8, 0.95)] == [10, 30, 50]


def test_pairing_shows_a_lead_that_the_spread_of_seeds_hides():
    first, second = figure_of([11, 22, 33]), figure_of([9, 19.5, 30])
    lead = paired_lead(first, second)
    assert first["margin95"] > 20
    assert (lead["mean"], lead["margin95"]) == pytest.approx((2.5, 4.303 * 0.5 / 3**0.5), abs=1e-3)
    leads = lead, paired_lead(second, first), figure_of([3, -1, 2]), figure_of([3])
    assert list(map(verdict, leads)) == ["ahead", "behind", "not shown", "not shown"]


def test_a_sweep_says_who_imitated_and_has_a_script_and_a_curve_to_read(tmp_path):
    line = "sweep tag --vary algo.imitation_steps=0,256 --seeds 1 --jobs 1 --steps 3200 --set algo.envs=32"
    untaught, taught = pe(line, "--out", tmp_path)["settings"].values()
    assert (untaught["imitated"], taught["imitated"]) == ([], ["janosov"])
    assert untaught["best_script"]["policy"] == "lead"
    assert taught["lead_of_first"]["area"]["mean"] < 0
    text = (tmp_path / "table.md").read_text()
    assert "=256`, imitating janosov |" in text
    assert "last policy, not its best" in text
    assert len(read_curves(tmp_path / "algo.imitation_steps=0/seed_0")) >= 25


def test_cross_play_holds_each_pairs_own_score_and_a_response_to_each_team(tmp_path):
    line = "eval tag --policy pure --policy learned --opponent random --opponent lookahead --episodes 200"
    table = pe(line, "--best-response=256", "--out", tmp_path, "--picture", tmp_path / "map.png")["table"]
    assert [list(row) for row in table.values()] == [["random", "lookahead", "best response"]] * 2
    alone = pe("eval tag --policy pure --opponent lookahead --episodes 200")
    assert table["pure"]["lookahead"] == alone["rungs"]["lookahead"]
    assert alone["success_rate"] < 0.7 < table["learned"]["lookahead"]["success_rate"]
    for name, row in table.items():
        assert pe_core.load_policy(row["best response"]["file"]).provenance["opponent"] == name
    assert Image.open(tmp_path / "map.png").width > 400


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tag --policy pure --policy pure", "twice"),
        ("tag --policy pure --policy lookahead", "pursuer player"),
        ("tag --policy pure --policy lead --picture x.gif", "picture format"),
        ("formation --best-response 10", "no opponent"),
        ("tag --failures", "needs --picture"),
        ("tag --out x", "--best-response"),
        ("seek --policy paper", "No 'paper' policy"),
    ],
)
def test_an_eval_that_makes_no_sense_is_refused(line, cause):
    result = CliRunner().invoke(cli, ["eval", *line.split()])
    assert result.exit_code
    assert cause in (str(result.exception) if isinstance(result.exception, PeError) else result.output)


def test_an_episode_that_is_drawn_is_the_one_that_was_scored():
    game = pe_core.load_game("tag")
    players = {
        "pursuer": load_player(game, "pursuer", "pure"),
        "evader": load_player(game, "evader", "lookahead"),
    }
    scores = play_episodes(game, players, 12, 5)
    again = [trace(game, players, 5, index)[1:] for index in range(12)]
    assert again == list(zip(scores.success, scores.seconds, strict=True))


def test_failures_draws_only_lost_episodes_and_nothing_if_none_was(tmp_path, monkeypatch):
    titles, save = [], rendering.save_still
    monkeypatch.setattr(
        rendering, "save_still", lambda g, e, to: (titles.extend(x.title for x in e), save(g, e, to))
    )
    line = "eval tag --opponent lookahead --episodes 6 --failures --picture"
    result = pe(line, tmp_path / "lost.png", "--policy=pure")
    assert 0 < len(titles) == result["failures"] < 6
    assert titles == [f"Episode {index}: failure, 3.0 s" for index in result["first_failures"]]
    assert "picture" not in pe(line, tmp_path / "none.png")
    assert [file.name for file in tmp_path.iterdir()] == ["lost.png"]


def test_a_video_plays_and_only_our_own_is_replaced(tmp_path):
    line, file = "eval tag --opponent lookahead --episodes 1 --picture", tmp_path / "it.mp4"
    pe(line, file)
    pe(line, file)
    with av.open(str(file)) as video:
        frames = [frame.to_ndarray(format="gray").astype(int) for frame in video.decode(video=0)]
    assert len(frames) > 20
    assert abs(frames[0] - frames[-1]).max() > 80
    file.write_bytes(b"mine")
    with pytest.raises(PeError, match="--force"):
        pe(line, file)
