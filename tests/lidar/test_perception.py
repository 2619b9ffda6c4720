"""Perception and the filter in closed loop, against the true poses."""

import math
from pathlib import Path

import lidar as trials
import numpy as np
import pytest
from lidar_rig import Rig, move_furniture

from pe_core import load_game
from pe_core.geometry import distance, wrap
from pe_core.planar import Planar
from pe_core.sensing.detection_rates import Sightings
from pe_core.sensing.lidars import MODELS, Cylinder
from pe_core.state import POINT

ROOM = Path(__file__).parents[2] / "examples/room.yaml"
TWO_ROOMS = Path(__file__).parents[1] / "fixtures/fleet_v2/rooms.yaml"


def room(*fields):
    return load_game("seek", [f"map={ROOM}", "pursuers=1", *fields])


@pytest.mark.parametrize("model", MODELS)
def test_robots_keep_their_place_with_bad_wheels_and_moved_furniture(model):
    rig, errors = Rig(room(f"lidar_model={model}"), ("nearest", "roam")), []
    rig.rebuild = lambda walls: move_furniture(walls, rig.match, 0.1, 0)
    rig.begin(1)
    for wheels in rig.sensors.wheels:
        wheels.stretch, wheels.veer = 0.05, 0.3
    for _ in rig.play(15):
        own, true = rig.messages[0]["pursuer_0"], rig.match.bodies[0]
        errors.append((distance(own, true), abs(wrap(own.yaw - true.yaw))))
    assert (np.percentile(errors, 95, axis=0) < (0.03, math.radians(2))).all()
    assert abs(rig.sensors.wheels[0].pose.at) > 0.5


@pytest.mark.parametrize("ticks", [1, 10])
@pytest.mark.parametrize("episode", range(3))
def test_a_robot_knows_that_it_was_carried(episode, ticks):
    assert trials.carry(Rig(room()), episode, ticks) <= 0.7


@pytest.mark.parametrize("model", MODELS)
def test_a_chair_leg_is_not_touched(model):
    assert trials.at_a_leg(model, 0) > 0.2


def test_walking_legs_are_neither_driven_into_nor_chased():
    gap, _, chased = trials.past_a_walker(Rig(room(), (None, "hide")), 1)
    assert 0.1 < gap < 0.6
    assert not chased


def test_a_lone_shin_is_a_target_that_the_veto_makes_an_obstacle():
    rig = Rig(room(), ("nearest", "still"), scenery=lambda _: [Cylinder(0.3 - 0.2j, 0.05)])
    rig.begin(0, [(-0.5, -0.2, 0.0), (3.4, 3.4, 0.0)])
    for _ in range(12):
        tracks = rig.sense()[0]
        rig.match.step([(0.0, 0.0)] * 2)
    (target,) = rig.steppers[0].eyes.targets()
    assert abs(target.at - (0.3 - 0.2j)) < 0.05
    assert "evader_0" not in tracks
    assert {body.slack for name, body in tracks.items() if name.startswith(POINT) and body.x > 0.2} == {0.3}


def test_a_pursuer_goes_round_a_chair_to_a_capture():
    legs = [Cylinder(complex(11.35 + x, -0.2 + y), 0.0125) for x in (0, 0.35) for y in (0, 0.35)]
    rig, gaps = Rig(room(f"map={TWO_ROOMS}"), ("nearest", "still"), scenery=lambda _: legs), []
    rig.begin(0, [(10.6, 0.0, 0.0), (12.5, 0.0, 0.0)])
    for _ in rig.play(45):
        gaps += [abs(leg.at - Planar.of(rig.match.bodies[0]).at) - 0.125 for leg in legs]
    assert rig.match.bodies[1].caught
    assert min(gaps) > 0.27


@pytest.mark.parametrize("marker", [0.1, 0.0])
def test_the_batched_simulator_has_perceptions_own_figures(marker):
    rig, tally = Rig(game := room(f"marker_diameter={marker}"), ("nearest", "roam")), Sightings()
    for episode, apart in enumerate((0.9, 1.4, 1.9)):
        rig.begin(episode, [(2.2, 0.9, 0.0), (2.2 + apart, 0.9, 0.0)])
        for _ in range(70):
            seen = rig.sense()[0].get("evader_0")
            tally.add(*rig.match.bodies, seen, in_sight=True, tick_s=0.1)
            rig.match.step([(0.0, 0.3)] * 2)
    measured = tally.fields()
    assert measured["detection_rate"][1:] == pytest.approx(game.detection_rates[1:4], abs=0.1)
    assert measured["sighting_noise"] == pytest.approx(game.sighting_noise, abs=0.012)
    assert measured["false_alarms"] == game.false_alarms


def test_teammates_tell_each_other_a_tick_later():
    rig = Rig(room("pursuers=2"), ("nearest", "still"))
    rig.begin(0, [(2.2, 0.9, 0.0), (-0.5, 4.0, 0.0), (3.2, 0.9, 0.0)])
    known = []
    for _ in range(5):
        known.append(["evader_0" in tracks for tracks in rig.sense()[:2]])
        rig.match.step([(0.0, 0.0)] * 3)
    assert known == [[False, False]] * 2 + [[True, False]] + [[True, True]] * 2


@pytest.mark.gazebo
def test_gazebos_lidar_sees_what_rays_do_and_repeats_itself(domain, monkeypatch):
    from pe_deploy.mock_hardware.lidar import caster
    from pe_env_node.gazebo.world import GazeboWorld

    monkeypatch.setenv("GZ_PARTITION", "lidars")
    game, seen = room("region=[1.5, -1, 5, 2]"), []
    rig = Rig(game, world=GazeboWorld(game, scans=True))
    origins, angles = np.full(360, 2.168 + 0.9j), np.radians(np.arange(360))
    for _ in range(2):
        rig.begin(0, [(2.2, 0.9, 0.0), (3.2, 0.9, 0.0)])
        seen.append(rig.world.look(rig.match.bodies)()[0](origins, angles))
    expected = caster(game, game.walls(0), rig.match.bodies, 0)(origins, angles)
    assert seen[0] == pytest.approx(seen[1], abs=1e-3)
    assert np.percentile(abs(seen[0] - expected), 80) < 0.04
    assert seen[0][0] == pytest.approx(0.95, abs=0.01)  # the marker
    assert seen[0][180] > 0.8  # and no wall at the region's edge
