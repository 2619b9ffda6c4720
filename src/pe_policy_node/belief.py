"""Draws where a robot believes that its opponents are."""

import numpy as np
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from pe_core.games.palette import TEAMS
from pe_core.maps.chart import SPACING
from pe_core.play.pilot import Pilot
from pe_ros import markers, topics

_MOST_TILES = 400
_FAINTEST = 0.02


class BeliefView:
    """Tiles in the opponents' colour, stronger where they are likelier. It is built only if subscribed."""

    def __init__(self, node: Node, pilot: Pilot) -> None:
        self._pilot, self._publisher = pilot, topics.MARKERS.publisher(node)

    def publish(self) -> None:
        pilot = self._pilot
        if not self._publisher.get_subscription_count() or not (belief := pilot.tracker.belief()):
            return
        places, weights = belief
        side = SPACING * float(np.ceil(np.sqrt(len(places) / _MOST_TILES)))
        tiles, tile_of = np.unique(places // side, axis=0, return_inverse=True)
        shares = np.bincount(tile_of.ravel(), weights)
        shown = shares > _FAINTEST * shares.max()
        name, (r, g, b) = f"{pilot.game.robot_names[pilot.robot]}/belief", TEAMS[1]
        marker = markers.marker(name, Marker.CUBE_LIST, (r, g, b), (side, side, 0.002), 0.5)
        marker.points = markers.points((tiles[shown] + 0.5) * side)
        marker.colors = [ColorRGBA(r=r, g=g, b=b, a=a) for a in (0.5 * shares[shown] / shares.max()).tolist()]
        self._publisher.publish(MarkerArray(markers=[marker]))
