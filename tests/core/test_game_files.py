from pathlib import Path

import pytest

from pe_core import PeError, game_from_json, load_game
from pe_core.games.registry import PRESETS

CLEAN = "game: tag-wide\npursuers: 4\nobstacle_radius: 0.001\n"
BOMB = "a: &a [0, 0, 0, 0, 0, 0, 0, 0]\n" + "".join(
    f"{new}: &{new} [{', '.join(['*' + old] * 8)}]\n" for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.fixture
def load(tmp_path):
    def load(content):
        file = tmp_path / "game.yaml"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_game(str(file))

    return load


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("4", "'4'  # four"),
        CLEAN.strip(),
    ],
)
def test_files_as_people_save_them(load, content):
    assert load(content) == load_game("tag-wide", ["pursuers=4", "obstacle_radius=0.001"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "pursuers: 5\n", 'line 4.*duplicate key "pursuers"'),
        (CLEAN + "Evaders: 2\n", "line 4.*Evaders.*evaders"),
        (CLEAN + "\twidth: 2\n", "line 4.*tabs"),
        (CLEAN + "width: 2,5\n", "line 4.*width"),
        (CLEAN + "width: .nan\n", "line 4.*width"),
        (CLEAN + "evaders: true\n", "line 4.*evaders"),
        (CLEAN + "name: my room\n", "line 4.*name cannot be set"),
        (CLEAN + "format: 3\n", "format version 3"),
        ("game: tagg\n", "tag-wide"),
        ("game:\n", "line 1.*tag-wide"),
        ("", "key: value"),
        (BOMB, "limit"),
        ("a: " + "[" * 1000 + "]" * 1000, "limit"),
        ("#" * 300_000, "limit"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_file_names_the_cause(load, content, cause):
    with pytest.raises(PeError, match=cause):
        load(content)


def test_an_override_cannot_rename_a_game_that_its_policies_could_then_not_find():
    with pytest.raises(PeError, match="name cannot be set"):
        load_game("tag", ["name=mine"])


@pytest.mark.parametrize("name", PRESETS)
def test_a_game_round_trips(load, name):
    game = load_game(name, ["time_limit_s=7"])
    assert game_from_json(game.to_json()) == load(game.to_json()) == game


def test_format_1_opens():
    game = load_game(Path(__file__).parents[1] / "fixtures/game_v1.yaml")
    assert (game.name, game.width, game.pursuers, game.fixed_obstacles[0].x) == ("pursuit", 3.0, 2, 0.5)


def test_format_2_opens_without_its_map_file():
    game = load_game(Path(__file__).parents[1] / "fixtures/game_v2.yaml")
    assert (game.name, game.pursuers, game.floor(0).free_area) == ("seek", 2, pytest.approx(33.58))
