"""Where the referee takes the robots to be, and when it arms and stops them, on a test's clock."""

import math
from pathlib import Path

import pytest
from geometry_msgs.msg import Pose, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry

from pe_core import PeError
from pe_core.planar import Planar
from pe_deploy.arming import Arming
from pe_deploy.fleet import Fleet
from pe_deploy.localisation.frames import Frames
from pe_deploy.memory import Memory
from pe_deploy.signals import BEAT_S, Status
from pe_deploy.spec import Frame
from pe_ros import convert

FIXTURE = Path(__file__).parents[1] / "fixtures/fleet_v1.yaml"
CAT, MOUSE = 0, 1


def fill(pose, x, y, yaw):
    pose.position.x, pose.position.y = float(x), float(y)
    convert.set_yaw(pose.orientation, yaw)
    return pose


class Bench:
    """`cat` has odometry alone, and `mouse` has AMCL. Each one's odometry starts at a zero of its own."""

    def __init__(self, cat_at=0j, never_armed=True, twist=1.0):
        self.fleet, self.now_s = Fleet(FIXTURE), 10.0
        self.arming = Arming(self.fleet, never_armed=never_armed)
        self.twist = twist
        self.poses = [Planar(cat_at, 2.0), Planar(-3j, -1.0)]
        self.statuses = [{}, {}]
        self.run(0.3)

    def run(self, seconds, speeds=(0.0, 0.0), silent=()):
        for _ in range(round(seconds / BEAT_S)):
            self.now_s += BEAT_S
            for me in {CAT, MOUSE} - set(silent):
                at, yaw = self.poses[me] = self.poses[me].after(speeds[me], 0.0, BEAT_S)
                message = self.stamped(Odometry(), at.real, at.imag, yaw)
                message.twist.twist.linear.x = self.twist * speeds[me]
                self.arming.localisers[me].hear_odometry(message, self.now_s)
                fields = {"armed": self.arming.armed, "reason": "", "lag_s": 0.0, "problems": []}
                status = Status(
                    fleet="", stamp_s=self.now_s, heard_s=self.now_s, **fields | self.statuses[me]
                )
                self.arming.hear_status(me, status, self.now_s)
            self.arming.update(self.now_s)

    def stamped(self, message, *pose):
        message.header.stamp = convert.to_time(round(self.now_s * 1e9))
        fill(message.pose.pose, *pose)
        return message

    def amcl(self, x=0.8, y=0.0, frame="map", spread=0.05):
        """The arena stands at (2, 1) in the map, turned by 90 degrees. The mouse faces along its y axis."""
        self.run(BEAT_S)
        message = self.stamped(PoseWithCovarianceStamped(), 2 - y, 1 + x, math.pi)
        message.header.frame_id, message.pose.covariance[0] = frame, spread**2
        self.arming.localisers[MOUSE].hear_fix(message, self.now_s)

    def pose(self, me):
        body = self.arming.bodies[me]
        return body.x, body.y, body.yaw

    def hindrances(self):
        return "\n".join(self.arming.hindrances(self.now_s))


@pytest.fixture
def bench(request):
    bench = Bench(twist=getattr(request, "param", 1.0))
    bench.amcl()
    bench.arming.arm(bench.now_s)
    return bench


def test_odometry_is_anchored_at_the_mark_and_its_margin_grows_until_a_fix(bench):
    bench.run(5, speeds=(0.1, 0.1))
    assert bench.pose(CAT) == pytest.approx((-0.5, 0, 0), abs=1e-6)
    assert bench.pose(MOUSE) == pytest.approx((0.8, 0.5, math.pi / 2), abs=1e-6)
    grown = 0.5 * (math.radians(3) + 0.015)
    assert [body.slack for body in bench.arming.bodies[:2]] == pytest.approx(
        [0.02 + grown, 0.03625 + grown], abs=1e-4
    )
    bench.amcl(0.85, 0.5)
    bench.run(BEAT_S)
    assert (*bench.pose(MOUSE)[:2], bench.arming.bodies[MOUSE].slack) == pytest.approx((0.85, 0.5, 0.03625))
    assert bench.arming.armed


def test_a_marker_off_centre_in_a_y_up_frame_gives_the_robots_own_pose():
    # The arena's z is the frame's y, and its y the frame's -z. The robot is at (1, 2), facing along x.
    frames = Frames({"y_up": Frame(x=10, roll_deg=-90)}, Frame(x=-0.1, z=0.2, roll_deg=90))
    pose = Pose()
    pose.position.x, pose.position.y, pose.position.z = 10.9, 0.2, -2.0
    at, yaw = frames.to_arena("y_up", pose)
    assert (at, yaw) == pytest.approx((1 + 2j, 0))
    with pytest.raises(PeError, match="tipped over"):
        Frames({}, Frame(roll_deg=90)).to_arena("arena", pose)


@pytest.mark.parametrize(
    ("fix", "cause"),
    [
        ({"x": 1.1}, "jumped by 0.30 m"),
        ({"x": math.nan}, "not finite"),
        ({"frame": "odom"}, "under arena.frames"),
        ({"spread": 1.5}, "unsure by 1.50 m"),
    ],
)
def test_a_fix_that_cannot_be_trusted_is_refused(bench, fix, cause):
    with pytest.raises(PeError, match=cause):
        bench.amcl(**fix)


def test_a_reset_of_odometry_is_a_fault_and_does_not_move_the_track(bench):
    bench.poses[CAT] = Planar(3j, 0.0)
    with pytest.raises(PeError, match="jumped"):
        bench.run(BEAT_S)
    bench.run(BEAT_S)
    assert bench.pose(CAT) == pytest.approx((-1, 0, 0), abs=1e-6)


@pytest.mark.parametrize(
    ("happening", "reason"),
    [
        ({"seconds": 0.25, "silent": [MOUSE]}, "mouse: its watchdog is silent"),
        ({"seconds": 4, "speeds": (-0.1, 0.0)}, "cat: it has left the arena"),
        ({"seconds": 8, "speeds": (0.2, 0.0)}, "cat: it overlaps mouse"),
        ({"seconds": 5.1, "speeds": (0.0, 0.2)}, "mouse: AMCL gives no fresh pose"),
    ],
)
def test_one_robots_fault_stops_the_fleet_for_good(bench, happening, reason):
    bench.run(**happening)
    bench.run(1)
    assert not bench.arming.beat(bench.now_s).armed
    assert bench.arming.reason.startswith(reason)


@pytest.mark.parametrize(
    ("status", "reason"),
    [
        ({"armed": False, "reason": "the space bar"}, "cat: the space bar"),
        ({"lag_s": 0.4}, "cat: a round trip"),
    ],
)
def test_a_watchdogs_status_stops_the_fleet(bench, status, reason):
    bench.statuses[CAT] = status
    bench.run(BEAT_S)
    assert bench.arming.reason.startswith(reason)


any_twist = pytest.mark.parametrize("bench", [1.0, 0.0, 1e-12, -1.0], indirect=True)


@any_twist
def test_a_stop_is_confirmed_only_by_a_robot_that_answers_disarmed_and_at_rest(bench):
    arming = bench.arming
    bench.run(0.1)
    arming.stop("pe stop", bench.now_s + 0.001)
    assert arming.unconfirmed(bench.now_s) == ["cat", "mouse"]
    bench.run(0.1, speeds=(0.0, 0.03))
    assert arming.unconfirmed(bench.now_s) == ["mouse"]
    bench.run(0.3, silent=[CAT])
    assert arming.unconfirmed(bench.now_s) == ["cat"]


@any_twist
def test_it_says_who_must_be_moved_where_before_it_arms_again(bench):
    bench.run(1, speeds=(0.1, 0.1))
    bench.arming.stop("a capture", bench.now_s)
    bench.run(0.2)
    with pytest.raises(
        PeError, match=r"^Move cat to x = -1 m, y = 0 m, facing 0 degrees.*--placed` after that$"
    ):
        bench.arming.arm(bench.now_s)
    bench.arming.placed()
    bench.arming.arm(bench.now_s)
    bench.run(BEAT_S)
    assert bench.pose(CAT) + bench.pose(MOUSE)[:2] == pytest.approx((-1, 0, 0, 0.8, 0.1), abs=1e-6)


def test_it_does_not_arm_without_a_pose_or_with_the_evader_all_but_caught():
    bench = Bench()
    assert "Set its initial pose" in bench.hindrances()
    bench.amcl(-0.4, 0.0)
    assert bench.hindrances().startswith("Move mouse to x = 0.8 m, y = 0 m, facing 90 degrees")


@any_twist
def test_speed_and_slack_follow_the_poses_whatever_the_twist_says(bench):
    bench.run(5, speeds=(0.1, 0.0))
    cat = bench.arming.bodies[CAT]
    assert (cat.vx, cat.vy) == pytest.approx((0.1, 0), abs=1e-6)
    assert cat.slack == pytest.approx(bench.fleet.robots[CAT].localisation.slack(0.5, 0.5), abs=1e-3)


def test_amcls_usual_spread_widens_a_robot_no_more_than_a_simulation_does(bench):
    slacks = []
    for spread in (0.2, 0.35, 0.4, 0.6):
        bench.amcl(spread=spread)
        bench.run(BEAT_S)
        slacks.append(bench.arming.bodies[MOUSE].slack)
    assert slacks == pytest.approx([0.055, 0.07375, 0.08, 0.105])
    assert bench.fleet.robots[MOUSE].localisation.slack(0, 0) == pytest.approx(0.08)
    assert bench.arming.armed


@pytest.mark.parametrize("unknown", [{"cat_at": 0.66 + 0j}, {"never_armed": False}])
def test_a_new_referee_asks_for_placed_if_the_odometry_or_its_memory_shows_a_drive(unknown):
    bench = Bench(**unknown)
    bench.amcl()
    assert bench.hindrances().endswith("`pe start --placed` after that")
    bench.arming.placed()
    bench.run(0.1)
    assert not bench.hindrances()


def test_a_robot_that_is_driven_away_and_back_while_disarmed_is_off_its_mark():
    bench = Bench()
    bench.amcl()
    for speed in (0.1, -0.1, 0.0):
        bench.run(0.5, speeds=(speed, 0.0))
    assert "--placed" in bench.hindrances()


def test_an_arming_is_remembered_or_else_assumed(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert Memory(FIXTURE).never_armed()
    Memory(FIXTURE).note_arming()
    assert not Memory(FIXTURE).never_armed()
    assert Memory(tmp_path / "other.yaml").never_armed()
    monkeypatch.setenv("XDG_STATE_HOME", str(FIXTURE))  # no folder can be made in a file
    assert not Memory(tmp_path / "other.yaml").never_armed()


@pytest.mark.parametrize("stop", ["a fault", "a person", "a person, disarmed", "on a robot, disarmed"])
def test_a_stop_cancels_the_starts_before_it_and_no_later_one(bench, stop):
    arming = bench.arming
    if "disarmed" in stop:
        arming.stop("a capture", bench.now_s)
    bench.run(0.1)
    arming.check_current(asked_s := bench.now_s, arming.name)
    bench.run(0.1)
    if "robot" in stop:
        bench.statuses[CAT] = {"pressed_s": bench.now_s, "reason": stop}
    else:
        (arming.stop if stop == "a fault" else arming.press)(stop, bench.now_s)
    bench.run(0.1)
    with pytest.raises(PeError, match=f"cancelled by a later stop: .*{stop}"):
        arming.check_current(asked_s, arming.name)
    arming.check_current(bench.now_s, arming.name)
    assert arming.held == (stop != "a fault")


def test_a_start_does_not_outlive_its_referee(bench):
    with pytest.raises(PeError, match="cancelled"):
        bench.arming.check_current(bench.now_s, Bench().arming.name)


@pytest.mark.parametrize(("version", "pressed_s"), [(1, 0.0), (2, 1798909200.25)])
def test_each_format_of_a_status_is_read_and_only_the_newest_is_armed(bench, version, pressed_s):
    status = Status.read(FIXTURE.with_name(f"status_v{version}.json").read_text())
    assert (status.format, status.reason, status.pressed_s) == (version, "the space bar", pressed_s)
    bench.statuses[CAT] = {"format": version}
    bench.run(BEAT_S)
    assert ("older release" in bench.arming.reason) == (version == 1)
