"""What a robot of `seek` detects, and what its teammates tell it."""

import math
from typing import Any

from pe_core.dice import normal, uniform
from pe_core.games.seek.settings import SeekSettings
from pe_core.games.seek.state import POSE
from pe_core.geometry import FAR, distance
from pe_core.kernel import kernel
from pe_core.maps.chart import Chart, is_clear
from pe_core.sensing.detection_rates import RATE_STEP, RATES, SPEED_NOISE_PER_M
from pe_core.sensing.tracks import add_noise
from pe_core.state import QUEUE_TICKS, UNSEEN, Bodies, Body, Episode


class SeekSensing(SeekSettings):
    """Each robot reports its pose, with its own noise. A pursuer's message adds the evaders it detects."""

    def sees(self, chart: Chart, viewer: Body, other: Body, reach: float) -> bool:
        """Between centres."""
        return distance(viewer, other) < reach and is_clear(
            chart, (viewer.x, viewer.y), (other.x, other.y), 0.0
        )

    def sight_range(self, robot: int) -> float:
        return self.sensing_range * (robot < self.pursuers)

    def tells(self, episode: Episode, drives: Any, me: int) -> list[int]:
        seen = drives[me].sightings[episode.tick % QUEUE_TICKS]
        return [me, *(self.pursuers + evader for evader in range(self.evaders) if seen >> evader & 1)]

    def report(self, episode: Episode, bodies: Bodies, drives: Any) -> None:
        chart, slot = self.charts(episode.index), episode.tick % QUEUE_TICKS
        for me in range(self.robots):
            body, drive, at = bodies[me], drives[me], POSE * slot
            x, y, yaw = body.x, body.y, body.yaw
            add_noise(drive, body)
            drive.poses[at], drive.poses[at + 1], drive.poses[at + 2] = body.x, body.y, body.yaw
            drive.poses[at + 3], drive.poses[at + 4], drive.poses[at + 5] = body.vx, body.vy, body.turn
            drive.poses[at + 6], drive.sightings[slot] = body.slack, 0
            body.x, body.y, body.yaw = x, y, yaw
        for evader in range(self.pursuers, self.robots):
            self.show(bodies[evader], drives[evader], slot)
        for me in range(self.pursuers):
            for evader in range(self.evaders):
                if self.detects(chart, bodies[me], drives[me], bodies[self.pursuers + evader]):
                    drives[me].sightings[slot] |= 1 << evader

    def detects(self, chart: Chart, own: Body, drive: Any, evader: Body) -> bool:
        """The draw is made in any case, so that no later one depends on an unseen evader."""
        draw, apart, rate = uniform(drive.dice, 0.0, 1.0), distance(own, evader), 1.0
        if apart >= self.sensing_range:
            return False
        if drive.by_lidar:
            rate = self.detection_rates[min(int(apart / RATE_STEP), RATES - 1)]
            if 1.0 - draw < self.false_alarms * self.tick_s / 60.0:
                return True  # what passes the veto falsely is clutter beside the evader, which gives it away
        return draw < rate * (1.0 - drive.track_loss) and self.sees(chart, own, evader, FAR)

    def show(self, body: Body, drive: Any, slot: int) -> None:
        """Note an evader as a lidar shows it. That gives no heading but the way that it seems to go."""
        at, seen = POSE * slot, drive.seen
        for k in range(POSE):
            seen[at + k] = drive.poses[at + k]
        if drive.by_lidar and self.sighting_noise > 0.0:
            noise, dice = self.sighting_noise, drive.dice
            seen[at], seen[at + 1] = body.x + noise * normal(dice), body.y + noise * normal(dice)
            noise *= SPEED_NOISE_PER_M
            seen[at + 3], seen[at + 4] = body.vx + noise * normal(dice), body.vy + noise * normal(dice)
            seen[at + 2], seen[at + 5] = math.atan2(seen[at + 4], seen[at + 3]), 0.0

    def sense(self, episode: Episode, bodies: Bodies, drives: Any, me: int, tracks: Bodies) -> None:
        """An evader knows every reported pose. A pursuer knows its own, and which evaders are caught."""
        now, then = episode.tick % QUEUE_TICKS, (episode.tick - drives[me].message_ticks) % QUEUE_TICKS
        for other in range(len(tracks)):
            tracks[other].age_s = UNSEEN
        heard = 0
        for other in range(self.robots):
            _take(bodies[other], drives[other].poses, now, tracks[self.robots + other])
            detected = other >= self.pursuers and drives[me].sightings[now] >> (other - self.pursuers) & 1
            if other == me or me >= self.pursuers or bodies[other].caught:
                _take(bodies[other], drives[other].poses, now, tracks[other])
            elif detected:
                _take(bodies[other], drives[other].seen, now, tracks[other])
            elif other < self.pursuers:
                lost = (
                    drives[me].message_loss > 0.0
                    and uniform(drives[me].dice, 0.0, 1.0) < drives[me].message_loss
                )
                if not lost and episode.tick >= drives[me].message_ticks:
                    _take(bodies[other], drives[other].poses, then, tracks[other])
                    heard |= drives[other].sightings[then]
            elif heard >> (other - self.pursuers) & 1:
                _take(bodies[other], drives[other].seen, then, tracks[other])


@kernel
def _take(body: Body, poses: Any, slot: int, track: Body) -> None:
    at = POSE * slot
    track.x, track.y, track.yaw = poses[at], poses[at + 1], poses[at + 2]
    track.vx, track.vy, track.turn = poses[at + 3], poses[at + 4], poses[at + 5]
    track.slack, track.age_s, track.caught = poses[at + 6], 0.0, body.caught
