"""Turns the transforms on `/tf` into poses like those of motion capture."""

from collections.abc import Collection
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from transforms3d import quaternions

from pe_core.play import wire
from pe_deploy.spec import Robot

LINK_TIMEOUT_S = 1.5
"""A transform above the lowest moving one, such as a localiser's, must get a new stamp this often."""

_MOST_FRAMES, _DEEPEST = 4096, 32


class _Link(NamedTuple):
    message: Any
    fresh_until_s: float


class TfBuffer:
    """Keeps the latest transform to each frame. It never interpolates, so it needs no common clock."""

    def __init__(self, roots: Collection[str]) -> None:
        """`roots` are the frames in which the arena's place is known."""
        self._roots = {name.strip("/") for name in (wire.FRAME, *roots)}
        self._links: dict[str, _Link] = {}

    def hear(self, message: Any, now_s: float, *, static: bool = False) -> set[str]:
        """Take a `tf2_msgs/TFMessage`. Returns the frames that have a new stamp."""
        news = set()
        for each in message.transforms:
            last = self._links.pop(child := each.child_frame_id.strip("/"), None)
            if static or not last or wire.stamp_of(each) != wire.stamp_of(last.message):
                last = _Link(each, np.inf if static else now_s + LINK_TIMEOUT_S)
                news.add(child)
            self._links[child] = last
        while len(self._links) > _MOST_FRAMES:
            del self._links[next(iter(self._links))]
        return news

    def hear_static(self, message: Any) -> None:
        self.hear(message, 0.0, static=True)

    def pose(self, frame: str, news: set[str], now_s: float) -> Any:
        """A `PoseStamped` of the frame in a root, if its lowest moving link is news and no link is stale."""
        chain: list[_Link] = []
        while (frame := frame.strip("/")) not in self._roots:
            link = self._links.get(frame)
            if not link or link.fresh_until_s < now_s or len(chain) == _DEEPEST:
                return None
            chain.append(link)
            frame = link.message.header.frame_id
        lowest = next((link.message for link in chain if link.fresh_until_s < np.inf), None)
        if not lowest or lowest.child_frame_id.strip("/") not in news:
            return None
        at, turn = np.zeros(3), np.array([1.0, 0.0, 0.0, 0.0])
        for link in chain:
            shift, q = link.message.transform.translation, link.message.transform.rotation
            wire.check_plausible("it", (shift.x, shift.y, shift.z, *(own := (q.w, q.x, q.y, q.z))))
            at, turn = (
                quaternions.quat2mat(own) @ at + (shift.x, shift.y, shift.z),
                quaternions.qmult(own, turn),
            )
        pose = SimpleNamespace(position=_fields("xyz", at), orientation=_fields("wxyz", turn))
        return SimpleNamespace(header=SimpleNamespace(stamp=lowest.header.stamp, frame_id=frame), pose=pose)


def no_way_up(robot: Robot) -> str:
    return (
        f"{robot.topic('pose')} has no fresh way up from the frame '{robot.tracked_frame}' to one of"
        " arena.frames. Start its localiser, or correct tf_frame or arena.frames"
    )


def _fields(names: str, values: Any) -> SimpleNamespace:
    return SimpleNamespace(**dict(zip(names, map(float, values), strict=True)))
