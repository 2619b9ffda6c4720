"""Robots that use their lidars, as a user runs them."""

import json
import math
import re
from pathlib import Path

import pytest
from terminal import spare_domain

ROOMS = Path(__file__).parents[1] / "fixtures/fleet_v2/rooms.yaml"
SMALL = [f"--set=map={ROOMS}", "--set=region=[10, -2, 12.8, 2]", "--set=start_distance=1.2"]
FLEET = f"""
arena: {{map: {ROOMS}, region: [10.6, -1, 12.8, 0.6]}}
timeout_s: 1.0  # so that a busy machine stops nothing
rules: {{start_distance: 1.2, capture_distance: 0.9}}
robots:
  - {{name: cat, team: pursuer, profile: turtlebot3_burger, start: {{x: 11.0, y: -0.5}}}}
  - {{name: mouse, team: evader, profile: turtlebot3_burger, start: {{x: 12.3, y: 0.2}}, policy: still}}
"""


@pytest.mark.parametrize("sim", ["builtin", pytest.param("gazebo", marks=pytest.mark.gazebo)])
def test_pursuers_catch_on_their_own_scans_and_a_bag_repeats_their_perception(sim, start_pe):
    words = "--episodes=2", "--opponent=still", "--set=pursuers=2", "--record=bag", "--patience=60", "--json"
    result = start_pe(
        "run", "seek", f"--sim={sim}", *["--perception=lidar"] * (sim == "builtin"), *SMALL, *words
    ).result()
    assert (result["perception"], result["success_rate"], result["contacts"]) == ("lidar", 1, 0)
    assert 1e-4 < result["localisation"]["error_m"] < 0.05
    replayed = start_pe("bag", "replay", "bag", "--perception=lidar", "--json").result()
    assert (replayed["differing"], replayed["notes"]) == (0, [])
    assert replayed["commands"] == round(20 * sum(each["seconds"] for each in result["outcomes"]))
    if sim == "builtin":
        fields = start_pe("bag", "fit", "bag", "--json").result()["fields"]
        assert min(fields["detection_rate"]) > 0.8
        assert 0.01 < fields["sighting_noise"] < 0.05


@pytest.mark.gazebo
def test_with_no_renderer_the_run_names_the_package(start_pe, tmp_path):
    run = start_pe("run", "seek", __EGL_VENDOR_LIBRARY_DIRS=str(tmp_path))
    assert run.finish() == 1
    assert "mesa-llvmpipe" in run.output


def test_lidar_perception_needs_a_map(start_pe):
    run = start_pe("run", "pursuit", "--sim=builtin", "--perception=lidar")
    assert run.finish() == 1
    assert "needs a game on a map" in run.output


def test_one_start_plays_a_series_with_nobody_carried(domain, start_pe, tmp_path):
    (tmp_path / "lab.yaml").write_text(FLEET)
    with spare_domain():
        words = "--rehearse", "--sim=builtin", "--episodes=2", "--record=bag", "--json"
        rehearsal = start_pe("deploy", "lab.yaml", *words)
        rehearsal.wait_for("Ready.")
        (own,) = re.findall(r"in ROS domain (\d+)", rehearsal.output)
        doctor = start_pe("doctor", "lab.yaml", "--robot=cat", "--json", ROS_DOMAIN_ID=own)
        doctor.finish()
        texts = [each["text"] for each in json.loads(doctor.stdout)["findings"] if each["verdict"] == "ok"]
        assert any(re.search(r"of its scan fits the map, at x = 1[01]\.\d+ m", text) for text in texts)
        assert start_pe("start", "--wait=60", "--episodes=2", ROS_DOMAIN_ID=own).finish() == 0
        rehearsal.wait_for("[1]")
        result = rehearsal.result()
    assert (result["success_rate"], result["contacts"], result["early_stops"]) == (1, 0, 0)
    assert rehearsal.output.count("Armed") == 1
    first, second = (each["starts"] for each in result["outcomes"])
    assert math.dist(first[0][:2], second[0][:2]) > 0.1
    replayed = start_pe("bag", "replay", "bag", "--perception=lidar", "--json").result()
    assert replayed["robots"]["cat"]["mean_speed_difference"] < 0.05
