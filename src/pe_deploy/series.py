"""Several episodes on one arming. Before each, the robots count down, and then drive to its seed's starts."""

import math
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csgraph  # noqa: F401 (its import would hold up the first countdown's heartbeat)

from pe_core.errors import PeError
from pe_core.games.seek import Seek
from pe_core.maps.chart import Chart
from pe_core.maps.floor import Floor
from pe_core.maps.survey import chart_of
from pe_core.planar import Planar
from pe_core.play.match import Match
from pe_core.state import Bodies
from pe_deploy.fleet import Fleet
from pe_deploy.game import FleetGame
from pe_deploy.spec import Robot
from pe_deploy.traffic import NEAR_ENOUGH, Traffic

FIRST_COUNTDOWN_S, COUNTDOWN_S = 5, 3
BLOCKED_S = 40.0
"""A series ends when the robots have come no nearer to their starts for this long."""
LOW_BATTERY, LOW_FOR_S = 0.15, 3.0
"""A battery sags under load, so it counts as low only once it has stayed under that share."""

_SETTLE_S, _PROGRESS, _CELL = 1.0, 0.1, 0.05


def drifting(fleet: Fleet) -> Iterator[str]:
    """Why a fleet can play no series, if it cannot."""
    for robot in fleet.robots:
        if robot.pose_source == "odometry" and not robot.virtual:
            yield f"{fleet.place(robot)}: {robot.name} has only odometry, which drifts too far for a series"


def chart_for(game: FleetGame) -> Chart:
    """A rectangle is drawn as a map, with its obstacles."""
    if isinstance(game, Seek):
        return game.charts(0)
    x, y = np.meshgrid(*(np.arange(_CELL / 2, side, _CELL) - side / 2 for side in (game.width, game.height)))
    free = np.ones(x.shape, bool)
    for each in game.fixed_obstacles:
        free &= np.hypot(x - each.x, y - each.y) > each.radius
    room = game.body_radius + game.margin + max(each.pose_error for each in game.localisation) + 0.02
    return chart_of(Floor.around(free, _CELL, -game.width / 2, -game.height / 2), room, 0.0)


def _place(at: complex) -> str:
    return f"x = {at.real:.1f} m, y = {at.imag:.1f} m"


class Battery:
    """Follows one robot's `sensor_msgs/BatteryState`."""

    def __init__(self, robot: Robot) -> None:
        self.share = math.nan
        self._full, self._low_since_s = robot.base.battery_full, math.inf

    def hear(self, percentage: float, now_s: float) -> None:
        self.share = percentage / (100.0 if percentage > 1.0 else self._full)
        self._low_since_s = min(self._low_since_s, now_s) if self.share < LOW_BATTERY else math.inf

    def is_low(self, now_s: float) -> bool:
        return now_s - self._low_since_s >= LOW_FOR_S


class Series:
    """Call `set_out` before each episode, and then `guide` at each tick until it is `ready`."""

    def __init__(self, fleet: Fleet, chart: Chart, episodes: int, seed: int) -> None:
        self.left, self.ready = episodes, False
        self.starts: list[Planar] = []
        self.news: deque[str] = deque()
        """What to tell the people in the room."""
        self._fleet, self._chart, self._episodes, self._match = (
            fleet,
            chart,
            episodes,
            Match(fleet.game, seed),
        )
        self._by_hand = [me for me, robot in enumerate(fleet.robots) if robot.manual]

    def set_out(self, episode: int, now_s: float) -> None:
        game, countdown_s = (
            self._fleet.game,
            FIRST_COUNTDOWN_S if self.left == self._episodes else COUNTDOWN_S,
        )
        self._match.begin(episode)
        self.starts = [Planar.of(body) for body in self._match.bodies[: game.robots]]
        driven = [me for me in range(game.robots) if me not in self._by_hand]
        self._traffic = Traffic(game, self._chart, self.starts, driven)
        self.left, self.ready, self._count = self.left - 1, False, countdown_s
        self._go_s = self._progressed_s = self._unsettled_s = now_s + countdown_s
        self._least = math.inf
        self.news.append(
            f"Episode {self._episodes - self.left} of {self._episodes}. Stand clear: the robots move in"
        )
        for me in self._by_hand:
            at = self.starts[me].at
            self.news.append(f"Drive {game.robot_names[me]} to {_place(at)}, and let go.")

    def guide(self, bodies: Bodies, obstacles: Sequence[complex], now_s: float) -> dict[int, Planar]:
        """Where each robot is to go next. Raises `PeError` once a start has stayed blocked."""
        if now_s < self._go_s:
            if self._go_s - now_s <= self._count:
                self.news.append(f"  {self._count}")
                self._count -= 1
            return {}
        traffic, names = self._traffic, self._fleet.game.robot_names
        aims = traffic.steer(bodies, obstacles, now_s)
        away = [me for me in aims if not traffic.is_there(me, bodies)]
        awaited = any(
            abs(Planar.of(bodies[me]).at - self.starts[me].at) > NEAR_ENOUGH
            or math.hypot(bodies[me].vx, bodies[me].vy) > 0.02
            for me in self._by_hand
        )
        if (remaining := traffic.remaining(bodies)) < self._least - _PROGRESS or awaited:
            self._least, self._progressed_s = remaining, now_s
        if away and now_s - self._progressed_s > BLOCKED_S:
            at = self.starts[away[0]].at
            raise PeError(f"{names[away[0]]}: the way to its start, at {_place(at)}, stays blocked")
        self._unsettled_s = now_s if away or awaited else self._unsettled_s
        self.ready = now_s - self._unsettled_s >= _SETTLE_S
        return aims
