"""A car: commands are (forward speed, turn rate) about the middle of its rear axle."""

import math

from pe_core.geometry import wrap
from pe_core.kernel import kernel
from pe_core.state import Body


@kernel
def turn_rate(speed: float, steering: float, wheelbase: float) -> float:
    """How fast a steering angle turns the car."""
    return speed * math.tan(steering) / wheelbase


@kernel
def drive(body: Body, speed: float, turn: float, dt: float) -> None:
    """One Euler step: along the old heading, then turn."""
    body.x += speed * dt * math.cos(body.yaw)
    body.y += speed * dt * math.sin(body.yaw)
    body.yaw, body.turn = wrap(body.yaw + turn * dt), turn
    body.vx, body.vy = speed * math.cos(body.yaw), speed * math.sin(body.yaw)
