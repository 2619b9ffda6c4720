import csv
import math
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pyarrow.parquet
import pytest

from pe_analysis.bag.experience import transitions
from pe_analysis.bag.timeline.recording import Recording
from pe_core import PeError
from pe_deploy.fleet import Fleet

FLEET = """
arena: {width: 6, height: 4, obstacles: [{x: -1, y: 0, radius: 0.2}], frames: {world: {x: 10, yaw_deg: 90}}}
robots:
  - {name: tom, team: pursuer, profile: turtlebot3_burger, start: {x: -2, y: -1, yaw_deg: 90}}
  - {name: jerry, team: evader, profile: turtlebot3_burger, start: {x: 1, y: 1}, pose_source: mocap}
"""


def test_a_format_1_bag_gives_the_outcomes_that_its_referee_printed(pe_bag, recorded):
    result = pe_bag("report", recorded)
    assert [(row["success"], row["seconds"]) for row in result["outcomes"]] == [(True, 2.2), (False, 4.0)]
    assert (result["episodes"], result["success_rate"], result["notes"]) == (2, 0.5, [])
    assert 0.37 < result["outcomes"][0]["closest"] < 0.4 < result["outcomes"][1]["closest"]
    assert [robot["player"] for robot in result["robots"].values()] == ["pure", "pure", "random"]
    assert all(0 < robot["filter_share"] < 1 for robot in list(result["robots"].values())[:2])
    assert "1 successes in 2 episodes" in pe_bag("report", recorded, text=True)


def test_a_stop_is_laid_to_the_watchdog_that_made_it(pe_bag, rehearsed):
    result = pe_bag("report", rehearsed)
    assert [row["stopped"] for row in result["outcomes"]] == [
        "tom: its tracks are stale, or its policy is silent"
    ]
    assert {name: robot["watchdog_stops"] for name, robot in result["robots"].items()} == {
        "tom": 1,
        "jerry": 0,
    }
    replayed = pe_bag("replay", rehearsed, "--policy=pure")
    assert (replayed["commands"], replayed["differing"]) == (110, 0)


def test_replay_agrees_with_the_recorded_player_and_shows_where_another_differs(pe_bag, recorded):
    same = pe_bag("replay", recorded, "--policy=pure")
    assert (same["commands"], same["differing"]) == (2 * (22 + 40), 0)
    assert pe_bag("replay", recorded, "--team=evader", "--policy=random")["differing"] == 0
    other = pe_bag("replay", recorded, "--policy=lead", "--out=lead.parquet")
    table = pyarrow.parquet.read_table("lead.parquet").to_pydict()
    assert 0 < other["differing"] == sum(difference > 1e-5 for difference in table["difference"])
    places = [place for robot in other["robots"].values() for place in robot["places"]]
    assert max(place["max_difference"] for place in places) == max(table["difference"])
    assert "lead differs in" in pe_bag("replay", recorded, "--policy=lead", text=True)


def test_export_writes_the_same_rows_in_both_formats(pe_bag, recorded):
    files = pe_bag("export", recorded, "--out=tables")["files"]
    topics = pe_bag("info", recorded)["topics"]
    for table, ending in (("poses", "/odom"), ("commands", "/cmd_vel"), ("decisions", "/decision")):
        assert files[f"{table}.csv"] == sum(t["count"] for name, t in topics.items() if name.endswith(ending))
    parquet = pyarrow.parquet.read_table("tables/tracks.parquet")
    rows = list(csv.DictReader(Path("tables/tracks.csv").read_text().splitlines()))
    assert [float(row["x"]) for row in rows] == parquet["x"].to_pylist()
    assert parquet.schema.metadata[b"pe_format"] == b"1"


def test_a_plain_bag_gives_paths_speeds_and_dropouts(pe_bag, messages, tmp_path):
    messages.drive("/tom", speed=0.2)
    messages.drive("/jerry", speed=0.1)
    messages[:] = [m for m in messages if not (m[0] == "/jerry/odom" and 4 < m[1] < 5.5)]
    result = pe_bag("report", messages.write(tmp_path / "bag"))
    keys = ("path_length", "mean_speed", "mean_commanded_speed", "pose_hz", "longest_dropout_s")
    assert [result["robots"]["tom"][key] for key in keys] == pytest.approx([2.0, 0.2, 0.2, 20, 0], abs=1e-4)
    assert [result["robots"]["jerry"][key] for key in keys] == pytest.approx([1, 0.1, 0.1, 20, 1.5], abs=1e-4)
    assert (result["episodes"], result["success_rate"]) == (0, None)
    with pytest.raises(PeError, match="lacks the game"):
        pe_bag("replay", "bag", "--policy=pure")


def test_a_fleet_puts_odometry_and_motion_capture_in_the_arena(pe_bag, messages, tmp_path):
    (tmp_path / "fleet.yaml").write_text(FLEET)
    messages.drive("/tom")  # from its mark, from (-2, -1) to (-2, 1)
    for step in range(201):
        messages.pose("/jerry/pose", step / 20, 9.0, 1.0, 0.0)  # (1, 1) in the arena
    result = pe_bag("report", messages.write(tmp_path / "bag"), "--fleet=fleet.yaml")
    radius = Fleet(tmp_path / "fleet.yaml").game.body_radius
    assert result["clearance"] == pytest.approx(
        {"robot": 3 - 2 * radius, "obstacle": 0.8 - radius, "wall": 1 - radius}, abs=1e-4
    )
    (tmp_path / "fleet.yaml").write_text(FLEET.replace("tom", "a").replace("jerry", "b"))
    with pytest.raises(PeError, match=r"no topic of.*/tom/odom"):
        pe_bag("report", "bag", "--fleet=fleet.yaml")


def test_encirclement_is_the_widest_angle_between_pursuers(pe_bag, recorded):
    pe_bag("export", recorded, "--out=tables", "--format=parquet")
    poses = pyarrow.parquet.read_table("tables/poses.parquet").to_pylist()
    outcome = pe_bag("report", recorded)["outcomes"][0]
    captured_s = outcome["start_s"] + outcome["seconds"]
    at = {p["robot"]: complex(p["x"], p["y"]) for p in poses if math.isclose(p["time_s"], captured_s)}
    between = np.angle((at["pursuer_0"] - at["evader_0"]) / (at["pursuer_1"] - at["evader_0"]), deg=True)
    assert outcome["widest_gap_deg"] == pytest.approx(360 - abs(between), abs=0.01)


def test_names_cannot_steer_a_terminal_or_a_spreadsheet(pe_bag, messages, tmp_path):
    messages.drive("/=1+1\x1b[2J", seconds=1)
    messages.write(tmp_path / "bag")
    assert "=1+1\\x1b[2J" in pe_bag("info", "bag", text=True)
    pe_bag("export", "bag", "--format=csv")
    assert Path("bag-tables/poses.csv").read_text().splitlines()[1].startswith("\"'=1+1")


@pytest.mark.parametrize(("action", "out"), [("report", "bag/bag.mcap"), ("fit", "bag/metadata.yaml")])
def test_no_output_replaces_part_of_a_bag(pe_bag, recorded, action, out):
    with pytest.raises(click.BadParameter, match="no part of a bag"):
        pe_bag(action, recorded, f"--out={out}")


def test_transitions_are_given_only_to_the_game_that_they_are_from(recorded):
    game = Recording(recorded).game
    found, notes = transitions(recorded, game.replace(delay_s=0.1, width=3), "pursuer")
    assert (len(found), notes) == (5 + 8, [])
    with pytest.raises(PeError, match=r"differs.*team size"):
        transitions(recorded, game.replace(pursuers=3), "pursuer")


def test_training_starts_with_a_bags_transitions(start_pe, recorded, tmp_path):
    (tmp_path / "game.yaml").write_text(Recording(recorded).game.to_json())
    quick = [f"--set=algo.{each}" for each in ("imitation_steps=0", "review_episodes=4")]
    run = start_pe("train", "game.yaml", "--from-bag", recorded, "--steps=1", "--out=run", "--json", *quick)
    assert run.result()["bag_transitions"] == 13


def test_a_report_needs_no_ros_gazebo_or_torch(recorded, tmp_path):
    barred = "import sys; sys.modules.update(dict.fromkeys(['rclpy', 'gz', 'torch', 'std_msgs', 'numba']))"
    script = f"{barred}; from pe_bringup.cli import main; main()"
    subprocess.run([sys.executable, "-c", script, "bag", "report", recorded], cwd=tmp_path, check=True)
    assert (tmp_path / "bag_v1.html").exists()
