"""Measures what the pursuers' lidars made of the evaders, from what they told each other."""

from typing import Any

from pe_analysis.bag.perceive import scan_topic
from pe_analysis.bag.timeline import senses
from pe_analysis.bag.timeline.recording import Recording
from pe_analysis.bag.timeline.streams import POSES_TOPIC
from pe_core.games.seek import Seek
from pe_core.sensing.detection_rates import Sightings


def measure(recording: Recording) -> dict[str, Any]:
    """The game's fields, if the bag can tell. A fleet's evaders are taken to be where they reported."""
    game, streams, tally = recording.game, recording.streams, Sightings()
    if not isinstance(game, Seek):
        return {}
    truths = streams.tracks.get(POSES_TOPIC, {})
    if recording.lock_step:
        truths = {robot.name: robot.odometry.rows for robot in recording.robots if robot.odometry}
    for name in game.robot_names[: game.pursuers]:
        told = streams.messages.get(name, {})
        by_lidar = not streams.fleet or streams.fleet.robot(name).detection == "lidar"
        if name not in told or not by_lidar or not scan_topic(recording, name):
            continue
        steps = senses.distinct(told[name][(told[name].episode > 0) | recording.lock_step])
        caught = senses.entries(streams.tracks.get(POSES_TOPIC, {}), steps, "stamp_ns")
        known = zip(
            *(senses.entries(each, steps, "stamp_ns") for each in (told, truths)), caught, strict=True
        )
        charts = {
            episode: recording.game_of(episode).charts(episode) for episode in set(steps.episode.tolist())
        }
        for episode, (message, true, poses) in zip(steps.episode.tolist(), known, strict=True):
            for evader in game.robot_names[game.pursuers :]:
                if name in true and evader in true and evader in poses and not poses[evader].caught:
                    in_sight = game.sees(charts[episode], true[name], true[evader], game.sensing_range)
                    tally.add(
                        true[name], true[evader], message.get(evader), in_sight=in_sight, tick_s=game.tick_s
                    )
    if tally.seconds and not tally.fields():
        recording.notes.append("The pursuers had an evader in sight too seldom to measure their lidars.")
    return tally.fields()
