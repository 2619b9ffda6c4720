"""A multirotor at one altitude, under its own velocity controller: commands are velocities."""

import math

from pe_core.kernel import kernel
from pe_core.state import Body


@kernel
def fly(body: Body, vx: float, vy: float, response_s: float, lag_s: float, dt: float) -> None:
    """The controller asks for the velocity error over `response_s`, and tilting to that lags by `lag_s`."""
    share = 1.0 - math.exp(-dt / lag_s)
    body.ax += share * ((vx - body.vx) / response_s - body.ax)
    body.ay += share * ((vy - body.vy) / response_s - body.ay)
    body.x += (body.vx + 0.5 * body.ax * dt) * dt
    body.y += (body.vy + 0.5 * body.ay * dt) * dt
    body.vx += body.ax * dt
    body.vy += body.ay * dt
