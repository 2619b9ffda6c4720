"""The way from one episode's end to the next one's starts."""

import math
from pathlib import Path

import pytest
from travel import Journey

from pe_core import PeError
from pe_core.files import read_yaml
from pe_core.planar import Planar
from pe_deploy.fleet import Fleet
from pe_deploy.series import Battery, drifting
from pe_deploy.traffic import Traffic

ROOT = Path(__file__).parents[2]


def fleet_of(name, **keys):
    data = read_yaml(path := ROOT / name)
    for robot in data["robots"]:
        robot.update(keys.get(robot["team"], {}))
    return Fleet(path, data)


@pytest.mark.parametrize("name", ["examples/room_fleet.yaml", "examples/fleet.yaml"])
def test_robots_drive_slowly_to_each_seeds_starts_after_a_countdown(name):
    mocap = {"pose_source": "mocap"}
    journey = Journey(fleet_of(name, pursuer=mocap, evader=mocap))
    journey.leg(1, limit_s=4.9)
    assert journey.fastest == 0
    assert [line.strip() for line in journey.series.news][1:] == list("54321")
    for episode in (1, 2, 3):
        journey.leg(episode)
        for body, start in zip(journey.match.bodies, journey.series.starts, strict=False):
            assert abs(Planar.of(body).at - start.at) < 0.3
            assert abs(math.remainder(body.yaw - start.yaw, math.tau)) < 0.2
    assert (journey.match.episode.contacts, round(journey.fastest, 2)) == (0, 0.12)


def test_two_robots_swap_sides_through_one_door():
    journey = Journey(fleet := fleet_of("tests/fixtures/fleet_v2/lab.yaml", evader={"policy": "still"}))
    series, goals = journey.series, [Planar(14.2 + 0j, 0.0), Planar(11.9 + 0j, 0.0), Planar(13.0 + 0j, 0.0)]
    series.set_out(1, 0.0)
    series.set_out, series._traffic = (
        lambda *_: None,
        Traffic(fleet.game, fleet.game.charts(0), goals, range(3)),
    )
    assert journey.leg(1) < 120
    assert [body.x for body in journey.match.bodies] == pytest.approx([14.2, 11.9, 13.0], abs=0.3)


def test_a_start_that_stays_blocked_ends_the_series():
    journey = Journey(fleet_of("examples/room_fleet.yaml"))
    journey.series.set_out(1, 0.0)
    with pytest.raises(PeError, match=r"butch: the way to its start, at x = .* stays blocked"):
        journey.leg(1, [journey.series.starts[1].at])


def test_a_robot_that_is_driven_by_hand_is_waited_for():
    journey = Journey(fleet_of("examples/room_fleet.yaml", evader={"policy": "manual"}))
    assert journey.leg(1, limit_s=100) >= 100
    assert any(line.startswith("Drive jerry to x = ") for line in journey.series.news)
    jerry, start = journey.match.bodies[2], journey.series.starts[2].at
    jerry.x, jerry.y = start.real + 0.1, start.imag
    assert journey.leg(1) < 10


def test_odometry_alone_plays_no_series_and_a_battery_must_stay_low():
    fleet = fleet_of("examples/fleet.yaml")
    assert "has only odometry" in next(drifting(fleet))
    battery = Battery(fleet.robots[0])  # a TurtleBot3's, in percent
    for now_s, percentage in enumerate((50.0, 9.0, 9.0, 20.0, math.nan, 0.9, 9.0, 9.0)):
        battery.hear(percentage, now_s)
        assert not battery.is_low(now_s)
    assert battery.is_low(8.0)
