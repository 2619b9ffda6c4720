"""Builds the markers that RViz and Foxglove draw."""

from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from pe_core.games.palette import Colour
from pe_core.play.wire import FRAME
from pe_core.state import Array


def marker(
    name: str, shape: int, colour: Colour, size: tuple[float, float, float], opacity: float = 1.0
) -> Marker:
    (r, g, b), (x, y, z) = colour, size
    made = Marker(
        ns=name, id=shape, type=shape, color=ColorRGBA(r=r, g=g, b=b, a=opacity), scale=Vector3(x=x, y=y, z=z)
    )
    made.header.frame_id = FRAME
    return made


def points(places: Array) -> list[Point]:
    """From (places, 2)."""
    return [Point(x=x, y=y) for x, y in places.tolist()]
