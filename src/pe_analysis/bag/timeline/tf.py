"""Finds robots among the frames of `/tf`, for those that a bag has no odometry of."""

import re
from collections.abc import Iterator

import numpy as np

from pe_analysis.bag.timeline.streams import BASE_FRAME, Streams, Table

MARK = "/tf:"
"""In the name that a frame's poses get: `/NAMESPACE/tf:FRAME`."""

_DRIVER = re.compile(r"/\w*(controller|cont)$")
_LEAST_TRAVEL_M = 0.01


def home_of(topic: str) -> str:
    """A topic's namespace, without a driver's own part of it."""
    return _DRIVER.sub("", f"/{topic.lstrip('/')}".rpartition("/")[0]).removesuffix("/odometry")


def add_robots(streams: Streams) -> None:
    """A base under an odometry frame joins the odometry, and any other body the outside poses."""
    homes = {home_of(topic) for topic in streams.odometry}
    for home, parent, child, rows in list(_bodies(streams)):
        if not (homes and (home in homes or not home or "" in homes)):
            name = f"{home}{MARK}{child.rpartition('/')[2]}"
            (streams.odometry if "odom" in parent else streams.poses)[name] = rows
            streams.frames[name] = parent
    streams.transforms.clear()


def _bodies(streams: Streams) -> Iterator[tuple[str, str, str, Table]]:
    """Each topmost base frame; if there is none, what moves under a root, as motion capture names it."""
    for topic, edges in streams.transforms.items():
        space, children = home_of(topic), {child for _, child in edges}
        bases = [edge for edge in edges if BASE_FRAME.search(edge[1]) and not BASE_FRAME.search(edge[0])]
        for parent, child in bases:
            prefix = child[: BASE_FRAME.search(child).start()].rstrip("/_")  # type: ignore[union-attr]
            yield f"/{prefix}" if prefix else space, parent, child, edges[parent, child]
        for (parent, child), rows in () if bases else edges.items():
            free = parent not in children and "odom" not in child and not BASE_FRAME.search(parent)
            if free and np.ptp(rows.x) + np.ptp(rows.y) > _LEAST_TRAVEL_M and not streams.odometry:
                yield f"{space}/{child}", parent, child, rows
