"""The one way from true bodies to a robot's tracks, and from its tracks to its view.

The batched simulator, the nodes, transitions and bag replay all call `remember`, and then `Game.observe`.
"""

from pe_core.dice import normal, uniform
from pe_core.geometry import distance, wrap
from pe_core.kernel import kernel
from pe_core.sensing.sensors import COAST_S, Sensor
from pe_core.state import UNSEEN, Bodies, Body, Drive

YAW_NOISE_PER_M = 2.0
_LEAST_WANDER = 5e-4
"""How far anything is taken to move unnoticed between two tracks (m, and rad), so that no average sticks."""


@kernel
def copy_track(source: Body, into: Body) -> None:
    """Take a fresh track's pose, twist and slack."""
    into.x, into.y, into.yaw = source.x, source.y, source.yaw
    into.vx, into.vy, into.turn = source.vx, source.vy, source.turn
    into.age_s, into.slack, into.caught = 0.0, source.slack, source.caught


@kernel
def note_acceleration(body: Body, vx: float, vy: float, dt: float) -> None:
    """Work out an acceleration, which no track carries, from the velocity that a body has `dt` later."""
    body.ax, body.ay = (vx - body.vx) * (1.0 / dt), (vy - body.vy) * (1.0 / dt)


@kernel
def sense(sensor: Sensor, bodies: Bodies, drive: Drive, me: int, tracks: Bodies) -> None:
    """Write robot `me`'s track of each body. One that is out of reach or dropped has the age `UNSEEN`."""
    reach = sensor.reach
    for index in range(len(bodies)):
        body, track = bodies[index], tracks[index]
        dropped = drive.track_loss > 0.0 and uniform(drive.dice, 0.0, 1.0) < drive.track_loss
        if (
            dropped
            or body.age_s >= UNSEEN
            or (reach < UNSEEN and distance(body, bodies[me]) - body.radius > reach)
        ):
            track.age_s = UNSEEN
            continue
        copy_track(body, track)
        add_noise(drive, track)


@kernel
def add_noise(drive: Drive, track: Body) -> None:
    if drive.pose_noise > 0.0:
        track.x += drive.pose_noise * normal(drive.dice)
        track.y += drive.pose_noise * normal(drive.dice)
        track.yaw = wrap(track.yaw + YAW_NOISE_PER_M * drive.pose_noise * normal(drive.dice))


@kernel
def forget(view: Bodies) -> None:
    """Begin an episode with no body known."""
    for index in range(len(view)):
        body = view[index]
        body.x = body.y = body.yaw = body.vx = body.vy = body.turn = body.ax = body.ay = body.slack = 0.0
        body.age_s, body.caught = UNSEEN, 0.0


@kernel
def remember(sensor: Sensor, tick_s: float, tracks: Bodies, view: Bodies, me: int) -> None:
    """Bring robot `me`'s view a tick on, with that tick's tracks."""
    for index in range(len(view)):
        track, body = tracks[index], view[index]
        if track.age_s < UNSEEN:
            _average(sensor, tick_s, track, body)
            if body.age_s < UNSEEN:
                note_acceleration(body, track.vx, track.vy, tick_s)
            copy_track(track, body)
        elif sensor.exact:
            body.age_s = UNSEEN
        elif body.age_s < UNSEEN:
            _coast(sensor, tick_s, body, view[me])


@kernel
def _average(sensor: Sensor, tick_s: float, track: Body, body: Body) -> None:
    """A Kalman filter on the pose, carried from track to track by the twists."""
    noise, elapsed_s = sensor.noise, body.age_s + tick_s
    if noise == 0.0 or body.age_s >= UNSEEN:
        body.mean_x, body.mean_y, body.mean_yaw = track.x, track.y, track.yaw
        body.variance, body.yaw_variance = noise * noise, (YAW_NOISE_PER_M * noise) ** 2
        return
    x = body.mean_x + 0.5 * (body.vx + track.vx) * elapsed_s
    y = body.mean_y + 0.5 * (body.vy + track.vy) * elapsed_s
    yaw = body.mean_yaw + 0.5 * (body.turn + track.turn) * elapsed_s
    unknown = 0.125 * elapsed_s * elapsed_s * (body.top_speed > 0.0)
    variance = body.variance + (_LEAST_WANDER + sensor.accel * unknown) ** 2
    yaw_variance = body.yaw_variance + (_LEAST_WANDER + sensor.turn_accel * unknown) ** 2
    gain = variance / (variance + noise * noise)
    yaw_gain = yaw_variance / (yaw_variance + (YAW_NOISE_PER_M * noise) ** 2)
    body.mean_x, body.mean_y = x + gain * (track.x - x), y + gain * (track.y - y)
    body.mean_yaw = wrap(yaw + yaw_gain * wrap(track.yaw - yaw))
    body.variance, body.yaw_variance = (1.0 - gain) * variance, (1.0 - yaw_gain) * yaw_variance


@kernel
def _coast(sensor: Sensor, tick_s: float, body: Body, viewer: Body) -> None:
    """Carry a body through a tick with no track. Only a robot that has left the reach is forgotten."""
    body.age_s += tick_s
    if body.age_s <= COAST_S:
        body.x += body.vx * tick_s
        body.y += body.vy * tick_s
        body.yaw = wrap(body.yaw + body.turn * tick_s)
    elif body.top_speed > 0.0 and body.age_s > sensor.longest_gap_s:
        travel = body.top_speed * max(COAST_S, 2.0 * sensor.longest_gap_s)
        if distance(body, viewer) + travel > sensor.reach:
            body.age_s = UNSEEN
