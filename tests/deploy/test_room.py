"""Fleets on a map."""

import json
import math
import re
import shutil
from pathlib import Path

import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from PIL import Image
from terminal import spare_domain

from pe_core import PeError, load_game
from pe_core.play.match import Match
from pe_core.play.wire import merge_poses
from pe_core.robots import unicycle
from pe_core.state import REPORTED
from pe_deploy.arming import Arming
from pe_deploy.fleet import Fleet
from pe_deploy.manual import ManualDrive
from pe_deploy.signals import BEAT_S, Status
from pe_env_node.hardware.episodes import Episodes
from pe_env_node.hardware.outputs import Outputs
from pe_ros import convert, topics
from pe_ros.health import Health

FIXTURE = Path(__file__).parents[1] / "fixtures/fleet_v2/lab.yaml"
CAT, MOUSE, RAT = range(3)


@pytest.fixture
def edited(tmp_path):
    def edit(*changes):
        path = shutil.copytree(FIXTURE.parent, tmp_path / "copy", dirs_exist_ok=True) / FIXTURE.name
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in path.read_text()
            path.write_text(path.read_text().replace(old, new, 1))
        return path

    return edit


def test_a_fleet_with_a_map_plays_seek_in_the_part_that_holds_its_marks(edited):
    game = load_game(FIXTURE)
    assert (game.name, game.robot_names, game.time_limit_s) == ("seek", ["cat", "mouse", "rat"], 180)
    assert 10.5 < game.charts(0).places[:, 0].min() < 11 < 15 < game.charts(0).places[:, 0].max()
    doorless = load_game(edited("-2, 17", "0.3, 17", "13.7", "11.6", "11.0", "10.8", "1.5}", "0.7}"))
    assert doorless.charts(0).places[:, 0].max() < 13
    assert not list(Fleet(FIXTURE.parents[3] / "examples/room_fleet.yaml", survey=False).cautions())


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("x: 12.3", "x: 13.0", 10, r"cat is in a wall.*line 3"),
        ("x: 12.3", "x: 12.85", 10, "cat is centred 0.10 m from a wall"),
        ("x: 12.3", "x: 10.3", 10, "cat .*outside the region"),
        ("x: 12.3", "x: -900", 10, "cat .*outside the region"),
        ("x: 13.7", "x: 15.6", 16, "mouse cannot drive to cat's mark"),
        ("region: [10.5, -2, 17, 2]", "width: 6", 4, "`width` cannot be given beside `map`"),
        ("region: [10.5, -2, 17, 2]", "obstacles: [{x: 14, y: 0, radius: 0.1}]", 4, "`obstacles` cannot"),
        ("region: [10.5, -2, 17, 2]", "frames: {/map: {x: 2}}", 4, "the arena frame is the map's"),
        ("10.5, -2, 17", "0, -2, 5", 4, "misses the map"),
        ("10.5, -2, 17", "17, -2, 10.5", 4, "each minimum below"),
        ("map: rooms.yaml", "map: rooms.png", 3, "is an image"),
        ("map: rooms.yaml", "map: none.yaml", 3, "no map file"),
        ("map: rooms.yaml", "width: 6", 4, "needs `map`"),
        ("start_distance: 1.5", "start_distance: 50", 3, "lower start_distance"),
        ("start_distance: 1.5", "map: other.yaml", 5, "cannot set `map`"),
    ],
)
def test_a_bad_room_is_refused_with_the_cause_and_the_line(edited, old, new, line, cause):
    with pytest.raises(PeError, match=rf"lab.yaml, line {line}: .*{cause}"):
        load_game(edited(old, new))


def test_the_digest_follows_the_maps_cells_and_not_its_path(edited):
    digest, path = Fleet(FIXTURE).digest(), edited("rooms.yaml", str(FIXTURE.with_name("rooms.yaml")))
    assert Fleet(path).digest() == digest
    assert Fleet(edited()).digest() == digest
    image = Image.open(path.with_name("rooms.png"))
    image.putpixel((90, 45), 0)
    image.save(path.with_name("rooms.png"))
    assert Fleet(path, survey=False).digest() != digest


def test_a_bags_fleet_needs_no_map_file(edited):
    fleet = Fleet(edited())
    shutil.rmtree(fleet.path.parent)
    stored = Fleet(Path("The bag's fleet"), json.loads(fleet.to_json()))
    assert stored.game.floor(0).same_as(fleet.game.floor(0))
    assert stored.digest() == fleet.digest()


def locate(arming, places, from_s):
    """For half a second the robots stand still, and AMCL gives these places in the frame `map`."""
    for beat in range(20):
        now_s = from_s + beat * BEAT_S
        odometry, fix = Odometry(), PoseWithCovarianceStamped()
        odometry.header.stamp = fix.header.stamp = convert.to_time(round(now_s * 1e9))
        fix.header.frame_id = "map"
        for me, localiser in enumerate(arming.localisers):
            localiser.hear_odometry(odometry, now_s)
            fields = {"armed": arming.armed, "reason": "", "lag_s": 0.0, "problems": []}
            arming.hear_status(me, Status(fleet="", stamp_s=now_s, heard_s=now_s, **fields), now_s)
            if me < len(places):
                fix.pose.pose.position.x, fix.pose.pose.position.y = places[me]
                localiser.hear_fix(fix, now_s)
        arming.update(now_s)
    return now_s


@pytest.mark.parametrize(
    ("place", "cause"),
    [((13.0, -0.8), "in a wall"), ((10.2, -0.8), "outside the region"), ((15.6, 0.85), "cut off")],
)
def test_a_robot_that_is_found_outside_the_playing_area_is_not_armed(place, cause):
    arming = Arming(Fleet(FIXTURE))
    with pytest.raises(PeError, match=f"Move cat .*{cause}.*lab.yaml, line 3"):
        arming.arm(locate(arming, [place, (13.7, 0.8)], 10.0))


def test_a_robot_that_is_found_in_a_wall_stops_the_fleet():
    arming = Arming(Fleet(FIXTURE))
    arming.arm(now_s := locate(arming, [(12.8, 0.8), (13.7, 0.8)], 10.0))
    locate(arming, [(12.9, 0.8)], now_s + BEAT_S)
    assert not arming.armed
    assert re.match(r"cat: it is centred 0.05 m from a wall.*line 3", arming.reason)


def drive_by_hand(fleet, pose, *, caught=0.0):
    """Full speed ahead for 25 s, with the slack that a simulation gives. Returns where the mouse ends."""
    game = fleet.game.replace(on_marks=True)
    match, person = Match(game, 0), ManualDrive(game, MOUSE)
    match.begin(0)
    body, drive = match.bodies[MOUSE], match.drives[MOUSE]
    (body.x, body.y, body.yaw), (drive.fix_x, drive.fix_y), body.caught = pose, pose[:2], caught
    for tick in range(250):
        person.tracks = merge_poses(poses := dict(zip(game.robot_names, match.bodies, strict=True)), poses)
        drive.from_x, drive.from_y = body.x, body.y
        command = person.filtered((0.2, 0.0), (tick + 0.5) * game.tick_s)
        unicycle.roll(body, *command, game.accel, game.turn_accel, game.tick_s)
        game.localise(match.bodies, match.drives)
        assert not fleet.room.outside(body, body.slack)
    return body.x


def test_a_person_can_drive_through_a_door_but_not_into_a_wall_nor_once_caught():
    fleet = Fleet(FIXTURE)
    assert drive_by_hand(fleet, (14.0, 0.0, math.pi)) < 11
    assert 13.25 < drive_by_hand(fleet, (14.0, -0.8, math.pi)) < 13.5
    assert drive_by_hand(fleet, (14.0, 0.0, math.pi), caught=1.0) == 14


def test_odometry_alone_closes_a_door_within_the_distance_that_is_said(edited):
    fleet = Fleet(
        edited("pose_source: amcl\n    policy: manual", "policy: manual\n    lidar: false\n    drift: 0.05")
    )
    (caution,) = fleet.cautions()
    assert re.search(r"line 13: mouse has only odometry.*within 2.1 m", caution)
    assert drive_by_hand(fleet, (14.5, 0.0, math.pi)) < 12.9
    assert drive_by_hand(fleet, (15.2, 0.0, math.pi)) > 13


def test_the_referee_adds_no_flaws_and_keeps_a_capture_for_one_episode(edited, node):
    flaws = "pose_noise: 0.02, track_loss: 0.9, message_loss: 1, start_distance"
    fleet = Fleet(edited("start_distance", flaws))
    episodes = Episodes(node, fleet.game, bodies := fleet.marks(), Health(node))
    assert episodes.match.game.closing_approach == fleet.game.closing_approach
    episodes.begin(0)
    for _ in range(10):
        assert not episodes.tick()
        tracks = episodes.match.all_tracks()[CAT]
        assert (tracks["rat"].x, tracks[f"{REPORTED}mouse"].x, "mouse" in tracks) == (11.0, 13.7, False)
    bodies[CAT].x = 11.35
    assert (episodes.tick(), episodes.match.all_tracks()[RAT]["rat"].caught) == ("", 1)
    episodes.begin(1)
    assert not episodes.match.all_tracks()[RAT]["rat"].caught


def test_the_referee_leaves_nav2s_map_alone(node, spin):
    server, outputs = (
        topics.MAP.publisher(node),
        Outputs(node, Match((fleet := Fleet(FIXTURE)).game, 0), fleet.robots),
    )
    spin(lambda: node.count_publishers("/map"))
    outputs.offer_map()
    assert [each for each in node.publishers if each.topic_name == "/map"] == [server]


def test_a_rehearsal_on_a_map_catches_two_evaders(edited, start_pe):
    path = edited(
        *(
            "rules: {",
            "timeout_s: 1.0  # so that a busy machine stops nothing\nrules: {capture_distance: 0.8, ",
        ),
        *("x: 12.3, y: 0.8", "x: 12.1, y: 0, yaw_deg: 180", "x: 11.0, y: 0.8", "x: 11.05, y: 0"),
        *("x: 13.7, y: 0.8", "x: 11.0, y: -0.6"),
    )
    with spare_domain():
        words = "--rehearse", "--sim=builtin", "--auto-start", "--episodes=1", "--json"
        result = start_pe("deploy", path, *words).result()
    assert (result["success_rate"], result["contacts"], result["early_stops"]) == (1, 0, 0)
