import math

import pytest

from pe_core import PeError, load_game
from pe_core.play.steps import REST_SPEED
from pe_env_node.gazebo import bindings, gui
from pe_env_node.gazebo.world import GazeboWorld

GAME = load_game("pursuit", ["pursuers=1", "obstacles=1", "width=4", "height=3"])


@pytest.fixture(scope="module")
def world(domain):
    return GazeboWorld(GAME)


def drive(world, command, seconds, start=(0.0, 0.0, 0.0), obstacle=(-1.5, 1.0)):
    """The pursuer, after it has driven from `start` while the evader stands in a corner."""
    pursuer, evader, post = bodies = GAME.bodies()
    (pursuer.x, pursuer.y, pursuer.yaw), (evader.x, evader.y), (post.x, post.y) = (
        start,
        (-1.5, -1.0),
        obstacle,
    )
    world.place(bodies)
    for _ in range(round(seconds / GAME.tick_s)):
        world.advance(bodies, [command, (0.0, 0.0)])
    assert (evader.x, evader.y) == pytest.approx((-1.5, -1.0), abs=1e-3)
    return pursuer


@pytest.mark.gazebo
def test_wheels_follow_the_closed_form_arc(world):
    # Speed and turn rate both take 0.1 s to build up, which costs 0.05 s along the same circle.
    radius, angle = 0.1 / 0.8, 0.8 * (3.0 - 0.05)
    robot = drive(world, (0.1, 0.8), 3.0)
    assert (robot.x, robot.y) == pytest.approx(
        (radius * math.sin(angle), radius * (1 - math.cos(angle))), abs=4e-3
    )
    assert (robot.yaw, robot.turn) == pytest.approx((angle, 0.8), abs=0.02)
    assert (robot.vx, robot.vy) == pytest.approx((0.1 * math.cos(angle), 0.1 * math.sin(angle)), abs=4e-3)


@pytest.mark.gazebo
def test_a_wall_and_a_moved_obstacle_are_solid(world):
    assert drive(world, (0.16, 0.0), 8.0, start=(0.0, 1.0, math.pi / 2)).y == pytest.approx(1.375, abs=5e-3)
    assert drive(world, (0.16, 0.0), 3.0, obstacle=(0.6, 0.0)).x == pytest.approx(0.275, abs=5e-3)


@pytest.mark.gazebo
def test_a_robot_placed_at_full_speed_starts_at_rest(world):
    drive(world, (0.16, 2.0), 1.0)
    robot = drive(world, (0.0, 0.0), 0.5, start=(1.0, 0.5, 2.0))
    assert (robot.x, robot.y, robot.yaw) == pytest.approx((1.0, 0.5, 2.0), abs=1e-3)


@pytest.mark.gazebo
@pytest.mark.parametrize("speed", [0.055, 0.115, 0.155])
def test_a_robot_that_has_stopped_reports_no_speed(world, speed):
    bodies = GAME.bodies()
    bodies[1].x, bodies[2].x = -1.0, -1.6
    world.place(bodies)
    for command in [speed] * 5 + [0.0] * 4:
        world.advance(bodies, [(command, 0.0), (0.0, 0.0)])
    assert bodies[0].x == pytest.approx(0.5 * speed, abs=3e-3)
    assert abs(bodies[0].vx) < REST_SPEED


@pytest.mark.parametrize(
    ("installed", "expected"),
    [
        ([], "not installed.*gz-sim9-python"),
        (["gz", "gz.math7", "gz.sim8", "gz.msgs10"], "lack gz.transport13"),
    ],
)
def test_missing_bindings_are_named(monkeypatch, installed, expected):
    monkeypatch.setattr(bindings, "find_spec", installed.__contains__)
    with pytest.raises(PeError, match=expected):
        bindings.find()


def test_the_window_needs_a_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(PeError, match="--picture"):
        gui.find_gz()
