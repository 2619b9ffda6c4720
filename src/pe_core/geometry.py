"""Discs in a rectangle centred on the origin."""

import math

from pe_core.kernel import kernel
from pe_core.state import UNSEEN, Bodies, Body, Pair

FAR = 1e9
TOLERANCE = 1e-9


@kernel
def clip(value: float, limit: float) -> float:
    """`value`, held within plus and minus `limit`."""
    return max(-limit, min(limit, value))


@kernel
def wrap(angle: float) -> float:
    """The same direction, in [-pi, pi)."""
    return angle - math.tau * math.floor(angle / math.tau + 0.5)


@kernel
def length(x: float, y: float) -> float:
    """Unlike `math.hypot`, this gives the same bits compiled or not."""
    return math.sqrt(x * x + y * y)


@kernel
def unit(x: float, y: float) -> Pair:
    """The direction of a vector; the x axis for a null one."""
    size = length(x, y)
    return (x / size, y / size) if size > 0.0 else (1.0, 0.0)


@kernel
def limit_length(x: float, y: float, limit: float) -> Pair:
    """The vector, shortened to `limit` if it is longer."""
    if x * x + y * y <= limit * limit:
        return x, y
    scale = limit / length(x, y)
    return x * scale, y * scale


@kernel
def distance(a: Body, b: Body) -> float:
    """Between centres."""
    return length(a.x - b.x, a.y - b.y)


@kernel
def wall_gap(body: Body, width: float, height: float) -> float:
    """From the body's edge to the nearest wall."""
    return min(0.5 * width - abs(body.x), 0.5 * height - abs(body.y)) - body.radius


@kernel
def closest_approach(x0: float, y0: float, x1: float, y1: float) -> float:
    """The least distance from the origin to a segment."""
    dx, dy = x1 - x0, y1 - y0
    span = dx * dx + dy * dy
    along = max(0.0, min(1.0, -(x0 * dx + y0 * dy) / span)) if span > 0.0 else 0.0
    return length(x0 + along * dx, y0 + along * dy)


@kernel
def comes_within(x0: float, y0: float, x1: float, y1: float, reach: float) -> bool:
    """Whether a segment comes that near the origin. The box around it settles most cases, with no root."""
    box_gap = max(min(x0, x1), min(y0, y1), -max(x0, x1), -max(y0, y1))
    return box_gap <= reach and closest_approach(x0, y0, x1, y1) <= reach


@kernel
def trim(line: tuple[float, float, float, float], plane: tuple[float, float, float], span: Pair) -> Pair:
    """What a half-plane (nx, ny, bound), n . p <= bound, leaves of a span along a line (x, y, dx, dy).

    A half-plane parallel to the line leaves the span as it is.
    """
    slope = plane[0] * line[2] + plane[1] * line[3]
    room = plane[2] - plane[0] * line[0] - plane[1] * line[1]
    if slope > TOLERANCE:
        return span[0], min(span[1], room / slope)
    if slope < -TOLERANCE:
        return max(span[0], room / slope), span[1]
    return span


@kernel
def widest_gap(bodies: Bodies, count: int, centre: int) -> float:
    """The widest angle between neighbours among the first `count` bodies, seen from body `centre`."""
    x, y = bodies[centre].x, bodies[centre].y
    widest = 0.0
    for index in range(count):
        ax, ay = bodies[index].x - x, bodies[index].y - y
        gap = math.tau
        for other in range(count):
            if other != index:
                bx, by = bodies[other].x - x, bodies[other].y - y
                angle = math.atan2(ax * by - ay * bx, ax * bx + ay * by)
                gap = min(gap, angle if angle > 0.0 or (angle == 0.0 and other > index) else angle + math.tau)
        widest = max(widest, gap)
    return widest


@kernel
def next_nearest(view: Bodies, me: int, first: int, stop: int, after: int) -> int:
    """Among known bodies `first` to `stop`, the nearest to `me` beyond body `after`; -1 for none.

    Start with `after = -1`, and pass each result back, to visit them nearest first.
    """
    x, y = view[me].x, view[me].y
    floor = -1.0
    if after >= 0:
        dx, dy = view[after].x - x, view[after].y - y
        floor = dx * dx + dy * dy
    best, least = -1, FAR
    for index in range(first, stop):
        body = view[index]
        dx, dy = body.x - x, body.y - y
        span = dx * dx + dy * dy
        beyond = span > floor or (span == floor and index > after)
        if index != me and body.age_s < UNSEEN and beyond and span < least:
            best, least = index, span
    return best


@kernel
def push_apart(a: Body, b: Body, share: float) -> float:
    """Undo an overlap, `share` of it by moving `a`; each that moves loses its inward velocity.

    Returns the depth of the overlap.
    """
    dx, dy = a.x - b.x, a.y - b.y
    reach = a.radius + b.radius
    if dx * dx + dy * dy >= reach * reach:
        return 0.0
    depth = reach - length(dx, dy)
    nx, ny = unit(dx, dy)
    _push(a, nx, ny, share * depth)
    if share < 1.0:
        _push(b, -nx, -ny, (1.0 - share) * depth)
    return depth


@kernel
def _push(body: Body, nx: float, ny: float, depth: float) -> None:
    body.x += nx * depth
    body.y += ny * depth
    inward = min(0.0, body.vx * nx + body.vy * ny)
    body.vx -= inward * nx
    body.vy -= inward * ny


@kernel
def hold_in_walls(body: Body, width: float, height: float) -> None:
    """A wall holds the body's edge, and zeroes that component of its velocity."""
    limit_x, limit_y = 0.5 * width - body.radius, 0.5 * height - body.radius
    if abs(body.x) > limit_x:
        body.x, body.vx = clip(body.x, limit_x), 0.0
    if abs(body.y) > limit_y:
        body.y, body.vy = clip(body.y, limit_y), 0.0
