"""The mock hardware has real drivers' habits, and the localiser sees through them."""

import math
from pathlib import Path

import pytest
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry

from pe_core.robots.unicycle import roll
from pe_core.state import Body
from pe_deploy.fleet import Fleet
from pe_deploy.hosts import check_last_zero
from pe_deploy.localisation.frames import Frames
from pe_deploy.localisation.localiser import Localiser
from pe_deploy.mock_hardware.base import Flaws, MockBase
from pe_deploy.mock_hardware.pose_source import Fix, MockPoseSource
from pe_deploy.signals import BEAT_S
from pe_deploy.spec import Frame
from pe_ros import convert


def fleet_of(frames=None, **cat):
    robots = [
        {"name": "cat", "team": "pursuer", "profile": "turtlebot3_burger", "start": {"x": -2, "y": 0.5}}
        | cat,
        {"name": "mouse", "team": "evader", "profile": "virtual", "start": {"x": 2, "y": 0}},
    ]
    return Fleet(Path("lab.yaml"), {"arena": {"width": 9, "height": 9, "frames": frames}, "robots": robots})


def pose_of(fix):
    message = PoseStamped()
    at, turn = message.pose.position, message.pose.orientation
    at.x, at.y, at.z, turn.w, turn.x, turn.y, turn.z = map(float, (*fix.position, *fix.rotation))
    return message


class Drive:
    """A mock base and its motion capture feed a localiser, whose belief is `seen`."""

    def __init__(self, fleet, seed=0, **flaws):
        robot, self.now_s = fleet.robots[0], 100.0
        self.base, self.seen = MockBase(robot, Body(), Flaws(**flaws), seed), Body()
        self.source = robot.pose_source == "mocap" and MockPoseSource(fleet, robot, 0.0, seed)
        self.localiser, self.turns, self.fixes = Localiser(fleet, robot, never_armed=True), [], []
        self.base.carry_to_mark()
        list(self.run(1.0, (0.0, 0.0)))
        self.localiser.anchor()

    def run(self, seconds, command, fix=None):
        """Yields the error of the believed position at each beat."""
        for _ in range(round(seconds / BEAT_S)):
            self.base.hear(command, None, self.now_s)
            self.now_s += BEAT_S
            roll(self.base.body, *self.base.command(self.now_s), 1.0, 8.0, BEAT_S)
            stamp = convert.to_time(round(self.now_s * 1e9))
            if odometry := self.base.odometry(self.now_s):
                message = Odometry()
                message.header.stamp, pose, twist = stamp, message.pose.pose, message.twist.twist
                pose.position.x, pose.position.y = odometry.pose.at.real, odometry.pose.at.imag
                convert.set_yaw(pose.orientation, odometry.pose.yaw)
                twist.linear.x, twist.angular.z = odometry.speed, odometry.turn
                self.turns.append(odometry.turn)
                self.localiser.hear_odometry(message, self.now_s)
            if self.source:
                self.fixes.append(fix or self.source.fix(self.base.pose, self.now_s))
                message = pose_of(self.fixes[-1])
                message.header.stamp, message.header.frame_id = stamp, self.source.frame
                self.localiser.hear_fix(message, self.now_s)
            self.localiser.locate(self.seen, self.now_s)
            yield abs(complex(self.seen.x, self.seen.y) - self.base.pose.at)


def test_a_turtlebot3s_turn_rate_at_180_degrees_reaches_no_track():
    drive = Drive(fleet_of())
    turns = [drive.seen.turn for _ in drive.run(8, (0.05, 1.0))]
    assert min(drive.turns) == pytest.approx(1 - math.tau * 20, abs=0.1)
    assert turns[10:] == pytest.approx([1.0] * len(turns[10:]), abs=0.01)


@pytest.mark.parametrize(
    ("profile", "asked", "followed"),
    [("turtlebot3_burger", 0.159, 0.15), ("turtlebot3_waffle", 0.16, 0.16), ("create3", 0.159, 0.159)],
)
def test_a_turtlebot3_cuts_its_speed_to_steps(profile, asked, followed):
    drive = Drive(fleet_of(profile=profile))
    list(drive.run(1, (asked, 0.0)))
    assert math.hypot(drive.base.body.vx, drive.base.body.vy) == pytest.approx(followed)


@pytest.mark.parametrize("seed", range(4))
def test_the_slack_covers_a_robot_put_down_3_degrees_and_2_cm_off(seed):
    drive = Drive(fleet_of(), seed, place_error=0.02, place_error_deg=3)
    assert (abs(drive.base.pose.at - (-2 + 0.5j)), abs(drive.base.pose.yaw)) == pytest.approx(
        (0.02, math.radians(3))
    )
    for seconds, command in ((15, (0.2, 0.0)), (10, (0.15, 0.4)), (5, (0.2, 0.0))):
        assert all(error <= drive.seen.slack + 1e-9 for error in drive.run(seconds, command))


def test_noise_in_odometry_is_not_taken_for_motion():
    drive = Drive(fleet_of(), noise=0.01)
    assert all(drive.localiser.is_at_rest(drive.now_s) for _ in drive.run(20, (0.0, 0.0)))
    assert not drive.localiser.off_mark


Y_UP = {"world": {"x": 1.0, "roll_deg": -90, "pitch_deg": 30}}


@pytest.mark.parametrize("frames", [None, Y_UP, {"down": {"roll_deg": 180}}])
def test_motion_capture_that_loses_its_body_now_and_then_stops_nothing(frames):
    drive = Drive(fleet_of(frames, pose_source="mocap"))
    assert all(e < 0.005 and not drive.localiser.problem(drive.now_s) for e in drive.run(11, (0.2, 0.5)))
    assert len({fix.rotation for fix in drive.fixes if not any(fix.position)}) == 2


@pytest.mark.parametrize("rotation", [(0, 0, 0, 0), (0, 1, 0, 0), (1, 0, 0, 0)])
def test_a_placeholder_is_silence(rotation):
    drive, hidden = Drive(fleet_of(pose_source="mocap")), Fix((0, 0, 0), rotation)
    assert max(drive.run(0.35, (0.2, 0.0), hidden)) < 0.005
    assert not drive.localiser.problem(drive.now_s)
    list(drive.run(0.2, (0.2, 0.0), hidden))
    assert "no fresh pose" in drive.localiser.problem(drive.now_s)


@pytest.mark.parametrize(
    "rotation",
    [(0.5**0.5, 0, 0.5**0.5, 0), (0.5, -0.5, 0.5, 0.5)],
    ids=["a body with y up", "a body with z up"],
)
def test_y_up_capture_needs_only_the_frames_roll(rotation):
    """The arena's y is the frame's -z. The robot has turned a quarter about the frame's y."""
    frames = Frames({"world": Frame(roll_deg=-90)}, Frame(x=-0.1, z=0.2))
    pose = frames.to_arena("world", pose_of(Fix((1, 0.2, -1.9), rotation)).pose)
    assert pose == pytest.approx((1 + 2j, math.pi / 2))


def test_on_humble_a_twist_goes_to_cmd_vel_unstamped():
    base = {"radius": 0.2, "wheel_separation": 0.3, "top_speed": 0.5, "top_turn": 2}
    for kind, topic in (("Twist", "cmd_vel_unstamped"), ("TwistStamped", "cmd_vel")):
        robot = fleet_of(profile="diff_drive_controller", cmd_vel_type=kind, **base).robots[0]
        assert robot.topic("cmd_vel") == f"/cat/diff_drive_controller/{topic}"


FAST, FAST_ELSEWHERE, CYCLONE = bytes([1, 15, 7, 7, 1]), bytes([1, 15, 8, 8, 1]), bytes([1, 16, 7, 7, 1])


@pytest.mark.parametrize(
    ("profile", "driver", "guard", "problem"),
    [
        ("turtlebot3_burger", FAST, FAST + b"2", ""),
        ("turtlebot3_burger", FAST, FAST_ELSEWHERE, "guard is on another machine"),
        ("turtlebot3_burger", CYCLONE, CYCLONE + b"2", "driver does not use Fast DDS"),
        ("turtlebot3_waffle", CYCLONE, FAST, "driver does not use Fast DDS"),
        ("turtlebot3_burger", FAST, CYCLONE, "guard does not use Fast DDS"),
        ("create3", CYCLONE, FAST_ELSEWHERE, ""),
    ],
)
def test_a_base_that_never_stops_needs_fast_dds_on_its_own_host(profile, driver, guard, problem):
    fleet = fleet_of(profile=profile, onboard=True)
    found = list(check_last_zero(fleet, fleet.robots[0], [driver], {guard: "guard"}))
    assert [problem in each for each in found] == [True] * bool(problem)
