"""Rays, mock lidars, and the reading of their messages."""

import math

import numpy as np
import pytest

from pe_core import PeError, load_game
from pe_core.maps.floor import Floor
from pe_core.planar import Planar
from pe_core.play import wire
from pe_core.sensing.faces import faces
from pe_core.sensing.lidars import MODELS, Cylinder, Lidar
from pe_core.sensing.rays import cast
from pe_core.sensing.scan import Scan
from pe_core.state import Body
from pe_deploy.localisation.odometry import Odometry
from pe_deploy.mock_hardware.lidar import MockLidar, caster
from pe_deploy.perception.sweeps import Sweeps
from pe_deploy.profiles import PROFILES
from pe_ros import convert

BOX = Floor.around(np.ones((40, 80), bool), 0.05, -2.0, -1.0)


def through_ros(scan, make):
    return wire.read_scan(convert.write_scan(scan, make, "laser"), make.reach)


def in_the_box(origins, angles):
    return cast(BOX, (), origins, angles)


def test_rays_end_at_walls_and_at_the_near_side_of_round_things():
    angles = np.array([0.0, math.pi / 2, math.pi, math.radians(-30)])
    assert cast(BOX, (), np.full(4, 0.5 + 0j), angles) == pytest.approx([1.5, 1.0, 2.5, math.sqrt(3)])
    posts = [Cylinder(1 + 0.03j, 0.05), Cylinder(1.5 + 0j, 0.1)]
    assert cast(None, posts, np.zeros(4, complex), angles) == pytest.approx([0.96, *[math.inf] * 3])


@pytest.mark.parametrize(("marker", "width"), [(0.0, 0.062), (0.1, 0.1)])
def test_one_burger_is_to_another_only_its_turret_or_its_marker(marker, width):
    game, angles = load_game("seek", ["pursuers=1", f"marker_diameter={marker}"]), np.linspace(-0.2, 0.2, 801)
    bodies = [Body(radius=0.125), Body(x=1.032, radius=0.125)]
    hits = np.isfinite(caster(game, None, bodies, 0)(np.zeros(801, complex), angles))
    assert 2 * math.sin(angles[hits].max()) == pytest.approx(width, abs=0.002) == game.evader_width(0)
    assert not PROFILES["turtlebot3_waffle"].lidar.width_at(0.238, Lidar().height)


@pytest.mark.parametrize("model", MODELS)
def test_each_make_has_its_drivers_habits_and_is_read_alike(model):
    lidar, make = MockLidar(Lidar(model=model, x=0), "seed"), MODELS[model]
    lidar.trail.add(0.0, Planar(0j, 0.0))
    raw = [lidar.scan(10.0, in_the_box) for _ in range(30)]
    assert (len({len(scan.ranges) for scan in raw}) > 1) == (make.beams[0] < make.beams[1])
    assert (raw[0].stamp_s == 10.0) == (model != "rplidar")
    scans = [through_ros(scan, make) for scan in raw]
    errors = np.concatenate(
        [s.ranges - in_the_box(np.zeros(len(s.ranges), complex), s.angles()) for s in scans]
    )
    hidden = sum(stop - start for start, stop in make.blind_deg) / 360
    assert np.isnan(errors).mean() == pytest.approx(make.gaps + hidden, abs=0.02)
    assert 0.005 < np.nanstd(errors) < 0.025
    assert abs(np.nanmean(errors)) < 0.002


def test_too_near_is_an_obstacle_and_a_scan_of_no_shape_is_refused():
    make = MODELS["lds01"]
    scan = through_ros(Scan(1.0, 0.0, 1.0, 0.1, np.array([-np.inf, 0.05, 3.5, -1.0, 1.0])), make)
    assert scan.ranges.tolist() == pytest.approx([0.12, math.nan, math.nan, math.nan, 1.0], nan_ok=True)
    for step in (0.0, 3.0, math.nan):
        with pytest.raises(PeError):
            through_ros(Scan(1.0, 0.0, step, 0.1, np.ones(5)), make)


@pytest.mark.parametrize("lidar", [Lidar(model="lds01"), PROFILES["turtlebot4"].lidar])
def test_a_turning_robots_sweep_is_laid_out_straight_whatever_its_lidars_clock(lidar):
    mock, sweeps = MockLidar(lidar, "seed"), Sweeps(lidar, 0.125, 3.0)
    for step in range(10):
        pose = Planar(0j, 0.0).after(0.2, 2.0, 0.05 * step)
        mock.trail.add(0.05 * step, pose)
        sweeps.hear_odometry(Odometry(0.05 * step + 900, pose, 0.2, 2.0), 0.05 * step)
    sweep = sweeps.take(through_ros(mock.scan(0.45, in_the_box), lidar.make), 0.45)
    ends = sweep.rays.carried(sweep.odometry).ends()
    assert np.nanpercentile(abs(np.maximum(abs(ends.real) - 2, abs(ends.imag) - 1)), 95) < 0.05


def test_a_slanted_wall_is_drawn_as_a_few_faces_and_a_hidden_room_as_none():
    rows, columns = np.indices((60, 120))
    walls = Floor.around((rows + columns < 70) | (columns > 100), 0.05, 0.0, 0.0)
    drawn = faces(walls, Floor.around(rows + columns < 70, 0.05, 0.0, 0.0))
    assert 4 <= len(drawn) <= 9
    assert drawn.real.max() < 3.6
