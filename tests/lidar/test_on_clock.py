"""A real robot's perception, on a clock that the test turns, and the fleet file's keys for it."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from lidar_rig import as_read

from pe_core import PeError
from pe_core.files import parse_yaml
from pe_core.planar import Planar
from pe_core.play import wire
from pe_core.sensing.lidars import Cylinder
from pe_core.state import POINT
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.odometry import Odometry
from pe_deploy.manual import ManualDrive
from pe_deploy.mock_hardware.lidar import MockLidar, caster
from pe_deploy.perception.on_clock import OnClock
from pe_deploy.signals import BEAT_S
from pe_deploy.watchdog import Watchdog

EXAMPLE = Path(__file__).parents[2] / "examples/room_fleet.yaml"
MAP, RECTANGLE = "{map: room.yaml}", "{width: 10, height: 8}"


def fleet_of(arena=MAP, tom="", jerry="", profile="turtlebot3_burger"):
    text = f"""
    arena: {arena}
    robots:
      - {{name: tom, team: pursuer, profile: turtlebot3_burger, start: {{x: 2.2, y: 0.9}}, {tom}}}
      - {{name: jerry, team: evader, profile: {profile}, start: {{x: 3.4, y: 3.4}}, {jerry}}}
    """
    return Fleet(EXAMPLE, parse_yaml(text, str(EXAMPLE)), survey=False)


class Bench:
    """`tom`, driven by hand behind the filter. `spoil` may change or drop each scan."""

    def __init__(self, *arguments, **keys):
        self.fleet = fleet = fleet_of(*arguments, **keys)
        self.sight, self.bodies, self.person = (
            OnClock(fleet, "tom"),
            fleet.marks(),
            ManualDrive(fleet.game, 0),
        )
        self.mock, self.things, self.spoil = MockLidar(fleet.game.lidar_of(0), "seed"), [], lambda scan: scan
        self.beats, self.pose, self.command, self.problem = 0, Planar.of(self.bodies[0]), (0.0, 0.0), ""

    def run(self, seconds, wish=(0.0, 0.0)):
        """Returns how long it took for a problem to show."""
        game, body, began = self.fleet.game, self.bodies[0], None
        began_well = self.beats > 0
        for beat in range(round(seconds / BEAT_S)):
            self.beats, self.pose = self.beats + 1, self.pose.after(*self.command, BEAT_S)
            (body.x, body.y, body.yaw), now_s = (
                (self.pose.at.real, self.pose.at.imag, self.pose.yaw),
                self.beats * BEAT_S,
            )
            self.mock.trail.add(now_s, self.pose)
            self.sight.eyes.sweeps.hear_odometry(Odometry(now_s + 50, self.pose, *self.command), now_s)
            rays = caster(game, game.walls(0), self.bodies, 0, self.things)
            if self.beats % 4 == 0 and (scan := self.spoil(as_read(self.mock.scan(now_s, rays)))):
                self.sight.hear_scan(scan, now_s)
            known = dict(zip(game.robot_names, self.bodies, strict=True))
            poses = known if wire.has_poses(game) else {}
            self.tracks = self.sight.answer(0, wire.merge_poses(known, poses), now_s)[1]
            self.person.tracks, self.problem = wire.merge_poses(self.tracks, poses), self.sight.problem(now_s)
            self.command = self.person.filtered(
                (0.0, 0.0) if self.problem and not began_well else wish, now_s + 1e-6
            )
            began = began or (self.problem and (beat + 1) * BEAT_S)
        return began or math.inf

    def kept(self):
        return [
            Planar.of(body).at for name, body in self.tracks.items() if name.startswith(POINT) and body.slack
        ]


@pytest.mark.parametrize("arena", [MAP, RECTANGLE])
def test_a_silent_scan_stops_the_robot_and_one_lost_scan_does_not(arena):
    bench = Bench(arena)
    bench.run(1)
    bench.spoil = lambda scan: None if bench.beats == 48 else scan
    assert bench.run(1) == math.inf
    bench.spoil = lambda _: None
    assert bench.run(1) <= 0.1 + 0.2
    assert bench.problem == "its scan on /tom/scan is silent"
    dog = Watchdog(bench.fleet, "tom")
    dog.armed = True
    dog.hear_outlook(bench.sight.outlook(bench.beats * BEAT_S), 0.0)
    assert (dog.armed, dog.reason) == (False, bench.problem)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda first, _: first, "is silent"),
        (lambda first, scan: first._replace(stamp_s=scan.stamp_s), "repeats itself"),
        (lambda _, scan: scan._replace(ranges=scan.ranges * np.nan), "is empty"),
    ],
)
def test_a_scan_that_repeats_or_is_empty_stops_the_robot(spoil, cause):
    bench, scans = Bench(), []
    bench.run(1)
    bench.spoil = lambda scan: (scans.append(scan), spoil(scans[0], scan))[1]
    assert bench.run(1, (0.2, 0.0)) <= 0.7
    assert cause in bench.problem


def test_empty_scans_are_no_fault_in_the_open_and_a_map_needs_a_scan():
    bench = Bench(RECTANGLE, jerry="lidar_mount: {z: 0.1}")
    bench.run(0.4)
    assert bench.run(2, (0.2, 0.0)) == math.inf
    assert not OnClock(fleet_of(RECTANGLE), "tom").problem(0.0)
    for fleet in (fleet_of(), fleet_of(RECTANGLE, "lidar: true")):
        assert "nothing publishes /tom/scan" in OnClock(fleet, "tom").problem(0.0)


@pytest.mark.parametrize("arena", [MAP, RECTANGLE])
def test_a_leg_that_comes_too_near_to_be_seen_stays_an_obstacle(arena):
    bench = Bench(arena)
    for x in (2.7, 2.5, 2.35):
        bench.things = [Cylinder(x + 0.9j, 0.03)]
        bench.run(0.5)
    bench.run(25)
    bench.run(2, (0.2, 0.0))
    assert bench.pose.at == 2.2 + 0.9j


def test_it_keeps_its_gap_in_a_rectangle_and_drives_on_once_it_sees_past():
    bench = Bench(RECTANGLE)
    bench.things = [Cylinder(3.3 + 0.9j, 0.05), Cylinder(9.5 + 0.9j, 4.4)]
    bench.run(8, (0.2, 0.0))
    assert 0.3 < 3.25 - 0.125 - bench.pose.at.real < 0.42
    del bench.things[0]
    bench.run(6, (0.2, 0.0))
    assert bench.pose.at.real > 3.5


@pytest.mark.parametrize(("model", "away"), [("lds03", 0.2), ("lds02", 0.15)])
def test_a_leg_at_start_up_is_never_learned_as_the_robots_own(model, away):
    bench = Bench(MAP, f"lidar_model: {model}")
    bench.things = [Cylinder(2.2 + away + 0.9j, 0.05)]
    bench.run(5, (0.2, 0.0))
    assert bench.pose.at == 2.2 + 0.9j
    bench.run(4, (0.0, 1.6))
    assert min(abs(at - bench.things[0].at) for at in bench.kept()) < 0.12


def test_a_wall_beyond_the_scans_own_range_is_no_leg():
    bench = Bench()
    bench.spoil = lambda scan: scan._replace(
        ranges=np.where(scan.ranges < 2, scan.ranges, np.nan), range_max=2.0
    )
    bench.run(3, (0.2, 0.0))
    assert bench.pose.at.real > 2.6


def test_a_post_that_turns_with_the_robot_is_learned():
    bench = Bench(MAP, "lidar_model: lds03")
    bench.spoil = lambda scan: scan._replace(
        ranges=np.where(abs(scan.angles() - 0.5) < 0.1, 0.14, scan.ranges)
    )
    bench.run(2, (0.2, 0.0))
    assert bench.pose.at == 2.2 + 0.9j
    bench.run(4, (0.0, 1.6))
    bench.run(1.5, (0.2, 0.0))
    assert abs(bench.pose.at - (2.2 + 0.9j)) > 0.2


def test_it_finds_itself_from_a_rough_mark_and_from_elsewhere_only_when_told():
    bench = Bench()
    bench.pose = Planar(2.55 + 1.2j, 0.5)
    bench.sight.answer = lambda *_: ({}, {})
    bench.run(0.5)
    assert not bench.problem
    assert abs(bench.sight.eyes.scanned_pose().at - bench.pose.at) < 0.03
    bench = Bench()
    bench.pose = Planar(-0.6 + 3.9j, 2.0)
    bench.sight.answer = lambda *_: ({}, {})
    bench.run(1)
    assert "Put it near its mark" in bench.problem
    bench.sight.suggest(Planar(-0.4 + 4.0j, 1.7))
    bench.run(1.5)
    assert not bench.problem


def test_keep_out_is_closed_to_robots_and_unseen_by_lidars():
    bench = Bench("{map: room.yaml, keep_out: [[3, 0.5, 3.5, 1.3], [[4, 0], [4.5, 1]]]}")
    game = bench.fleet.game
    assert game.walls(0).same_as(fleet_of().game.floor(0))
    assert 0.4 < game.walls(0).free_area - game.floor(0).free_area < 0.9
    bench.run(0.5)
    assert bench.run(8, (0.2, 0.0)) == math.inf
    assert 2.65 < bench.pose.at.real < 2.85
    stored = Fleet(Path("The bag's fleet"), json.loads(bench.fleet.to_json()))
    assert stored.game.walls(0).same_as(game.walls(0))
    assert stored.digest() == bench.fleet.digest() != fleet_of().digest()


def test_a_map_makes_lidars_the_default():
    def sources(fleet):
        return [(robot.pose_source, robot.detection) for robot in fleet.robots]

    assert sources(fleet_of(jerry="lidar: false")) == [("lidar", "lidar"), ("odometry", "referee")]
    assert sources(fleet_of(profile="virtual"))[0] == ("lidar", "referee")
    assert sources(fleet_of(RECTANGLE))[0] == ("odometry", "referee")
    bare, marked = (fleet_of(jerry=keys).game.detection_rates[3] for keys in ("", "marker_diameter: 0.1"))
    assert 0.5 < bare < marked < fleet_of(tom="detection: referee").game.detection_rates[3] == 1


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"arena": RECTANGLE, "tom": "pose_source: lidar"}, "line 4: `pose_source: lidar` needs `arena.map`"),
        ({"tom": "lidar: false, detection: lidar"}, "line 4: `detection: lidar` needs a robot with a lidar"),
        ({"tom": "lidar_model: lds2"}, "line 4: .*lds02"),
        ({"profile": "turtlebot3_waffle"}, "line 4: tom's lidar cannot see jerry, as its beams pass over"),
        ({"profile": "virtual", "tom": "detection: lidar"}, "which is virtual"),
        ({"jerry": "topics: {scan: /tom/scan}"}, "line 5: /tom/scan is already used"),
        ({"arena": "{map: room.yaml, keep_out: [1, 2, 3, 4]}"}, "line 2: .*each entry is"),
        (
            {"arena": "{map: room.yaml, keep_out: [[50, 50, 51, 51]]}"},
            "line 2: keep_out has a shape.*off the floor",
        ),
        ({"arena": "{width: 9, height: 9, keep_out: [[0, 0, 1, 1]]}"}, "needs `map`"),
    ],
)
def test_what_no_lidar_can_do_is_refused_with_its_line(keys, cause):
    with pytest.raises(PeError, match=cause):
        fleet_of(**keys)
