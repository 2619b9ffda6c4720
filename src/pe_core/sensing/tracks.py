"""From true bodies to one robot's tracks, and from tracks to what it remembers."""

from pe_core.dice import normal, uniform
from pe_core.geometry import distance, wrap
from pe_core.kernel import kernel
from pe_core.state import UNSEEN, Body, Drive

COAST_S = 1.0
"""A dropped track keeps its velocity for this long, and is then held where it is."""

YAW_NOISE_PER_M = 2.0


@kernel
def copy_track(source: Body, into: Body) -> None:
    """Take a fresh track's pose, twist and slack."""
    into.x, into.y, into.yaw = source.x, source.y, source.yaw
    into.vx, into.vy, into.turn = source.vx, source.vy, source.turn
    into.age_s, into.slack = 0.0, source.slack


def note_acceleration(body: Body, vx: float, vy: float, dt: float) -> None:
    """Work out an acceleration, which no track carries, from the velocity that a body has `dt` later."""
    body.ax, body.ay = (vx - body.vx) / dt, (vy - body.vy) / dt


@kernel
def sense(body: Body, viewer: Body, drive: Drive, reach: float, into: Body) -> bool:
    """Write the viewer's track of `body`, unless it is out of reach or dropped."""
    if drive.track_loss > 0.0 and uniform(drive.dice, 0.0, 1.0) < drive.track_loss:
        return False
    if body.age_s >= UNSEEN or (reach < UNSEEN and distance(body, viewer) - body.radius > reach):
        return False
    copy_track(body, into)
    if drive.pose_noise > 0.0:
        into.x += drive.pose_noise * normal(drive.dice)
        into.y += drive.pose_noise * normal(drive.dice)
        into.yaw = wrap(into.yaw + YAW_NOISE_PER_M * drive.pose_noise * normal(drive.dice))
    return True


@kernel
def coast(body: Body, viewer: Body, reach: float, dt: float) -> None:
    """Carry a remembered body through a tick with no track.

    It is forgotten only if it is a robot that may have left the viewer's reach.
    """
    if body.age_s >= UNSEEN:
        return
    body.age_s += dt
    if body.age_s <= COAST_S:
        body.x += body.vx * dt
        body.y += body.vy * dt
        body.yaw = wrap(body.yaw + body.turn * dt)
    elif body.top_speed > 0.0 and distance(body, viewer) + body.top_speed * COAST_S > reach:
        body.age_s = UNSEEN
