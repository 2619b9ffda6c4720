"""Pictures of `seek`: the map, what each pursuer sees, and the belief."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.colors import to_rgb
from PIL import Image

from pe_analysis import picture
from pe_analysis.map_picture import COLOURS
from pe_bringup.cli import cli
from pe_core import PeError, load_game, parallel_env
from pe_core.games.palette import SOLID
from pe_core.play.match import Match

ROOM = Path(__file__).parents[2] / "examples/room.yaml"


def share_of(pixels, colour):
    return (abs(np.asarray(pixels)[..., :3] / 255 - to_rgb(colour)).max(-1) < 0.03).mean()


def check_search(pixels):
    """Walls, and pale washes of blue and of orange."""
    red, green, blue = np.moveaxis(np.asarray(pixels)[..., :3].astype(int), -1, 0)
    sight, belief = (green > 170) & (blue > red + 15), (green > 150) & (red > blue + 25)
    assert min(share_of(pixels, SOLID), sight.mean(), belief.mean()) > 0.02


def pe_list(*words):
    words = ["list", *map(str, words)]
    return CliRunner().invoke(cli, words, catch_exceptions=False, standalone_mode=False).stdout


def test_a_run_draws_the_search(run_of):
    check_search(Image.open(run_of("seek").bag.with_name("run.png")))


def test_an_animation_has_each_episodes_own_map(tmp_path):
    match, paths, tracks = Match(load_game("seek"), 5), [], []
    for episode in range(2):
        match.begin(episode)
        paths.append(np.array([[(body.x, body.y, body.yaw) for body in match.bodies]]))
        tracks.append(match.all_tracks()[:1])
    picture.draw(match.game, paths, ["", ""], tmp_path / "run.gif", tracks)
    walls = []
    with Image.open(tmp_path / "run.gif") as animation:
        for episode in range(2):
            animation.seek(episode)
            check_search(frame := animation.convert("RGB"))
            solid = match.game.floor(episode).solid
            walls.append(share_of(frame, SOLID) / (solid.sum() / max(solid.shape) ** 2))
    assert walls[0] == pytest.approx(walls[1], rel=0.2)


def test_pettingzoo_renders_the_search():
    env = parallel_env("seek", seed=1, render_mode="rgb_array")
    env.reset()
    check_search(env.render())


def test_list_draws_the_playing_area_and_what_a_region_leaves_out(tmp_path):
    def draw(*overrides):
        words = (f"--set={each}" for each in (f"map={ROOM}", *overrides))
        area = json.loads(pe_list("seek", *words, "--picture", tmp_path / "a.png", "--json"))[
            "playing_area_m2"
        ]
        with Image.open(tmp_path / "a.png") as pixels:
            return (
                area,
                share_of(pixels, COLOURS["playing area"]),
                share_of(pixels, COLOURS["free, but left out"]),
            )

    whole, blue, left_out = draw()
    assert whole == pytest.approx(load_game("seek", [f"map={ROOM}"]).floor(0).free_area, rel=0.03)
    assert left_out < 0.02 * blue
    part, blue, left_out = draw("region=[-2, -2, 2, 6]")
    assert part / whole == pytest.approx(blue / (blue + left_out), abs=0.05)
    assert part < 0.6 * whole


def test_list_keeps_other_files_and_prints_no_stored_map(tmp_path):
    assert "stored_map" not in pe_list("seek", f"--set=map={ROOM}")
    (tmp_path / "mine.png").write_text("mine")
    for name, file, cause in (
        ("seek", "mine.png", "--force"),
        ("seek", "a.gif", "png"),
        ("tag", "a.png", "has none"),
    ):
        with pytest.raises(PeError, match=cause):
            pe_list(name, "--picture", tmp_path / file)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
