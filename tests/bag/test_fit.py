"""The robot here is integrated in steps of 1 ms, with none of the fitter's mathematics."""

import cmath

import numpy as np
import pytest

from pe_core import PeError, load_game


def drive(messages, *, delay_s, gain, accel, slip=1.0, noise=0.0, mocap=False, top=0.2, clock_s=500.0):
    """Thirty seconds of changing commands. The odometry is stamped by another clock, and misses the slip."""
    dice = np.random.default_rng(0)
    commands = np.repeat(dice.uniform((0, -1), (top, 1), (30, 2)), 10, axis=0)
    for step, command in enumerate(commands):
        messages.command("/cmd_vel", step / 10, *command)
    wheels, yaw, speed, turn = 0j, 0.0, 0.0, 0.0
    for ms in range(30_000):
        if ms % 50 == 0:
            messages.odometry("/odom", ms / 1e3, wheels.real, wheels.imag, yaw, speed, clock_s)
            if mocap:
                seen = slip * wheels + complex(*dice.normal(0, noise, 2))
                messages.pose("/mocap/pose", ms / 1e3, seen.real, seen.imag, yaw + dice.normal(0, noise))
        late = ms - round(1e3 * delay_s)
        wanted = gain * commands[late // 100] if late >= 0 else (0.0, 0.0)
        speed += min(max(wanted[0] - speed, -accel / 1e3), accel / 1e3)
        turn += min(max(wanted[1] - turn, -0.008), 0.008)
        wheels, yaw = wheels + speed / 1e3 * cmath.exp(1j * yaw), yaw + turn / 1e3


@pytest.mark.parametrize(("delay_s", "gain", "accel"), [(0.0, 1.0, 1.0), (0.13, 0.8, 0.4), (0.42, 1.15, 0.2)])
def test_delay_gain_and_acceleration_are_recovered(pe_bag, messages, tmp_path, delay_s, gain, accel):
    drive(messages, delay_s=delay_s, gain=gain, accel=accel)
    result = pe_bag("fit", messages.write(tmp_path / "bag"))
    assert result["robots"]["/odom"]["pose_source"] == "wheel odometry"
    game = load_game(result["game_file"])
    assert game.delay_s == pytest.approx(delay_s, abs=0.005)
    assert game.wheel_gain == pytest.approx(gain, rel=0.01)
    assert game.accel == pytest.approx(accel, rel=0.1)


def test_a_rehearsal_gives_the_flaws_that_it_was_run_with(pe_bag, rehearsed):
    result = pe_bag("fit", rehearsed)
    game = load_game(result["game_file"])
    assert (game.delay_s, game.wheel_gain) == pytest.approx((0.2, 0.8), abs=0.01)
    assert (game.robot_names, result["robots"]["jerry"]["problem"]) == (["tom", "jerry"], "it is virtual")


def test_an_outside_pose_shows_the_slip_that_odometry_hides(pe_bag, messages, tmp_path):
    drive(messages, delay_s=0.2, gain=1.0, accel=0.5, slip=0.8, noise=0.002, mocap=True)
    robot = pe_bag("fit", messages.write(tmp_path / "both"))["robots"]["/odom"]
    assert (robot["pose_source"], robot["pose_topic"]) == ("outside pose", "/mocap/pose")
    assert (robot["gain"], robot["delay_s"]) == pytest.approx((0.8, 0.2), abs=0.02)
    messages[:] = [message for message in messages if message[0] != "/mocap/pose"]
    text = pe_bag("fit", messages.write(tmp_path / "wheels"), text=True)
    assert "wheel_gain=1," in text
    assert "cannot show slip" in text


@pytest.mark.parametrize(
    ("settings", "cause"), [({"top": 0.01, "gain": 1}, "too little motion"), ({"gain": 0}, "do not follow")]
)
def test_a_bag_that_cannot_tell_says_so_and_writes_no_game(pe_bag, messages, tmp_path, settings, cause):
    drive(messages, delay_s=0.1, accel=1.0, **settings)
    with pytest.raises(PeError, match=cause):
        pe_bag("fit", messages.write(tmp_path / "bag"))
    assert not list(tmp_path.glob("*.yaml"))


def test_a_steady_command_cannot_show_a_delay(pe_bag, messages, tmp_path):
    messages.drive()
    with pytest.raises(PeError, match="too little motion"):
        pe_bag("fit", messages.write(tmp_path / "bag"))
