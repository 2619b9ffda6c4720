"""No `--out` or `--picture` replaces a file that pe did not write."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from PIL import Image

from pe_analysis import picture
from pe_bringup.cli import cli
from pe_core import PeError, load_game, load_policy
from pe_core.outputs import check_output
from pe_core.sim.adapters import rendering

FIXTURES = Path(__file__).parents[1] / "fixtures"
FLEET = load_game(Path(__file__).parents[2] / "examples/fleet.yaml")
PATHS = [np.zeros((2, len(FLEET.bodies()), 3))]
BAG_OUTPUTS = {
    "page.html": ("report", "--out=page.html"),
    "bag_v1_floor.html": ("report",),
    "lab.yaml": ("fit", "--out=lab.yaml"),
    "bag_v1_floor-fitted.yaml": ("fit",),
    "pairs.csv": ("replay", "--policy=pure", "--out=pairs.csv"),
    "pairs.parquet": ("replay", "--policy=pure", "--out=pairs.parquet"),
    "events.csv": ("export", "--out=."),
    "poses.parquet": ("export", "--out=."),
}


def pe(*words):
    return CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False, standalone_mode=False)


@pytest.mark.parametrize("name", BAG_OUTPUTS)
def test_a_bag_tool_replaces_only_its_own_output_unless_forced(pe_bag, rehearsed, tmp_path, name):
    action, *options = BAG_OUTPUTS[name]
    Path(name).write_text("robots: mine\n")
    with pytest.raises(PeError, match="--force"):
        pe_bag(action, rehearsed, *options)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "robots: mine\n"}
    pe_bag(action, rehearsed, *options, "--force")
    pe_bag(action, rehearsed, *options)
    assert b"mine" not in Path(name).read_bytes()


def test_the_refusal_comes_before_the_bag_is_read(pe_bag):
    Path("lab.yaml").write_text("robots: mine\n")
    with pytest.raises(PeError, match="--force"):
        pe_bag("fit", "absent", "--out=lab.yaml")


def test_an_output_that_was_edited_is_the_users(pe_bag, rehearsed):
    pe_bag("fit", rehearsed, "--out=game.yaml")
    edited = Path("game.yaml").read_text().replace("\npose_noise: 0.0", "\npose_noise: 0.01")
    Path("game.yaml").write_text(edited)
    assert load_game("game.yaml").pose_noise == 0.01
    with pytest.raises(PeError, match="changed since"):
        pe_bag("fit", rehearsed, "--out=game.yaml")


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_another_commands_table_is_kept(pe_bag, recorded, kind):
    pe_bag("export", recorded, "--out=.")
    with pytest.raises(PeError, match="--force"):
        pe_bag("replay", recorded, "--policy=pure", f"--out=poses.{kind}")


def test_export_replaces_only_its_own_models(tmp_path):
    out = tmp_path / "chase.onnx"
    shutil.copy(FIXTURES / "run_v1/best.safetensors", out)
    with pytest.raises(PeError, match="--force"):
        pe("export", "chase", "--out", out)
    for force in (["--force"], []):
        pe("export", "chase", "--out", out, *force)
    assert load_policy(out).team == "pursuer"


@pytest.mark.parametrize("name", ["export_v1.onnx", "fitted_v1.yaml"])
def test_outputs_of_the_first_release_are_ours(tmp_path, name):
    check_output(Path(shutil.copy(FIXTURES / name, tmp_path)), force=False)
    with pytest.raises(PeError, match="--force"):
        check_output(Path(shutil.copy(FIXTURES / "game_v1.yaml", tmp_path / name)), force=False)


@pytest.mark.parametrize("suffix", [".gif", *picture.STILLS])
def test_a_picture_of_named_robots_replaces_only_our_pictures(tmp_path, suffix):
    path = tmp_path / f"run{suffix}"
    Image.new("RGB", (64, 48)).save(path) if suffix == ".gif" else Figure().savefig(path)
    with pytest.raises(PeError, match="--force"):
        picture.check_destination(path, force=False)
    unsealed = rendering.save_animation if suffix == ".gif" else rendering.save_still
    unsealed(FLEET, [(PATHS[0], "as the first release drew it")], path)
    picture.check_destination(path, force=False)
    picture.draw(FLEET, PATHS, ["episode 1"], path)
    picture.check_destination(path, force=False)
    if suffix in {".gif", ".png"}:
        assert np.asarray(Image.open(path).convert("RGB")).shape[1:] == (380, 3)


@pytest.mark.parametrize("name", ["file/run.png", "folder.png", f"{'long' * 62}.png", "nowhere/run.png"])
def test_a_picture_that_cannot_be_written_is_refused_even_if_forced(tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "folder.png").mkdir()
    (tmp_path / "nowhere").symlink_to("absent")
    with pytest.raises(PeError, match="Cannot write"):
        picture.check_destination(tmp_path / name, force=True)
