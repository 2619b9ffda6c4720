"""Measures perception, and the filter behind it, against the true poses. It needs no ROS."""

import cmath
import math
from pathlib import Path
from typing import Any

import click
import numpy as np
from lidar_rig import Rig, move_furniture

from pe_core import load_game
from pe_core.geometry import distance, wrap
from pe_core.planar import Planar
from pe_core.sensing.detection_rates import Sightings
from pe_core.sensing.lidars import MODELS, Cylinder
from pe_deploy.manual import ManualDrive

CHAIR_LEG, SHIN, STRIDE_WIDTH, WALKING = 0.0125, 0.05, 0.2, 1.0
ROOM = Path(__file__).parents[1] / "examples/room.yaml"


@click.group(help=__doc__)
def main() -> None:
    pass


def with_game(command: Any) -> Any:
    for option in (
        click.option("--game", "spec", default="seek"),
        click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE"),
        click.option("--episodes", default=10),
        click.option("--gazebo", is_flag=True),
    ):
        command = option(command)
    return main.command()(command)


def rig_for(spec: str, overrides: tuple[str, ...], gazebo: bool) -> Rig:
    game = load_game(spec, overrides)
    if not gazebo:
        return Rig(game)
    from pe_env_node.gazebo.world import GazeboWorld

    return Rig(game, world=GazeboWorld(game, scans=True))


@with_game
def detection(spec: str, overrides: tuple[str, ...], episodes: int, gazebo: bool) -> None:
    """The detection rate by range, the noise and the false alarms, in the first 40 s of each episode."""
    rig, tally = rig_for(spec, overrides, gazebo), Sightings()
    for episode in range(episodes):
        rig.begin(episode)
        game, (*pursuers, evader) = rig.match.game, rig.match.bodies
        for _ in rig.play(40):
            for pursuer, message in zip(pursuers, rig.messages, strict=False):
                in_sight = game.sees(game.charts(episode), pursuer, evader, game.sensing_range)
                tally.add(
                    pursuer, evader, message.get(game.robot_names[-1]), in_sight=in_sight, tick_s=game.tick_s
                )
    click.echo(f"{tally.fields()} from {tally.in_sight.tolist()} ticks")
    click.echo(
        "a scan becomes tracks in {:.2f} ms (99%: {:.2f})".format(*np.percentile(rig.times_s, (50, 99)) * 1e3)
    )


@with_game
def localisation(spec: str, overrides: tuple[str, ...], episodes: int, gazebo: bool) -> None:
    """With a tenth of the furniture moved, and both wheels 5% off, or in odd episodes one of them."""
    rig, errors, lost = rig_for(spec, overrides, gazebo), [], 0
    for episode in range(episodes):
        rig.rebuild = lambda walls, seed=episode: move_furniture(walls, rig.match, 0.1, seed)
        rig.begin(episode)
        for me, wheels in enumerate(rig.sensors.wheels):
            off = 0.05 * (-1) ** me
            wheels.stretch = wheels.overturn = off / (1 + episode % 2)
            wheels.veer = episode % 2 * off / (2 * rig.game.half_track)
        for _ in rig.play(60):
            estimates = [next(iter(message.values())) for message in rig.messages]
            pairs = zip(estimates, rig.match.bodies, strict=True)
            errors += [(distance(own, true), abs(wrap(own.yaw - true.yaw))) for own, true in pairs]
            if problems := [each.eyes.locator.problem for each in rig.steppers if each.eyes.locator.problem]:
                click.echo(f"episode {episode}, {rig.match.seconds} s: {problems}")
                lost += 1
                break
    for share, (metres, radians) in zip(
        (50, 95, 100), np.percentile(errors, (50, 95, 100), axis=0), strict=True
    ):
        click.echo(f"{share}%: {100 * metres:.1f} cm, {math.degrees(radians):.2f} degrees")
    click.echo(f"{len(errors)} poses; lost in {lost} of {episodes} episodes")


@with_game
def carrying(spec: str, overrides: tuple[str, ...], episodes: int, gazebo: bool) -> None:
    """How soon a robot knows that it has been carried 1 m: at once, or in odd episodes over 1 s."""
    rig = rig_for(spec, overrides, gazebo)
    times_s = [carry(rig, episode, ticks=1 + 9 * (episode % 2)) for episode in range(episodes)]
    click.echo(
        f"noticed within 1 s in {sum(t <= 1 for t in times_s)} of {episodes}; slowest {max(times_s):.1f} s"
    )


def carry(rig: Rig, episode: int, ticks: int) -> float:
    """From when it is put down. The odometry knows nothing of it."""
    rig.begin(episode)
    body, chart, dice = rig.match.bodies[0], rig.match.game.charts(episode), np.random.default_rng(episode)
    places = chart.places.view(complex).ravel()
    for tick, _ in enumerate(rig.play(6)):
        if tick == 20:
            step = (
                dice.choice(places[abs(abs(places - Planar.of(body).at) - 1).argsort()[:8]])
                - Planar.of(body).at
            )
        if 20 <= tick < 20 + ticks:
            rig.sensors.wheels[0].follow(body)
            body.x, body.y = body.x + step.real / ticks, body.y + step.imag / ticks
            rig.sensors.wheels[0].miss(body)
        if rig.steppers[0].eyes.locator.problem:
            return (tick - 19 - ticks) * rig.game.tick_s if tick >= 20 else math.inf
    return math.inf


def at_a_leg(model: str, trial: int) -> float:
    """The least gap (m) when a person drives flat out at a leg that appears 0.3 m before the robot's rim."""
    game = load_game(
        "seek", [f"map={ROOM}", f"lidar_model={model}", "pursuers=1", "pursuer_speed=0.21", "delay_s=0.1"]
    )
    rig, dice, legs = Rig(game, ("nearest", "still")), np.random.default_rng(trial), []
    rig.scenery = lambda _: legs
    rig.begin(trial, [(-0.5, -0.2 + dice.uniform(0, 0.1), 0.0), (3.4, 3.4, 0.0)])
    person, body, gaps = ManualDrive(game, 0), rig.match.bodies[0], []
    for tick in range(70):
        if tick == 10 + trial % 4:
            assert math.hypot(body.vx, body.vy) > 0.2
            ahead = cmath.rect(body.radius + 0.3 + CHAIR_LEG, dice.uniform(-0.25, 0.25))
            legs.append(Cylinder(Planar.of(body).carry(ahead), CHAIR_LEG))
        person.tracks = rig.sense()[0]
        rig.match.step([person.filtered((0.21, 0.0), (tick + 0.5) * game.tick_s), (0.0, 0.0)])
        gaps += [abs(leg.at - Planar.of(body).at) - leg.radius - body.radius for leg in legs]
    return min(gaps)


@main.command()
@click.option("--trials", default=100)
def chair(trials: int) -> None:
    """A 25 mm leg, for each lidar."""
    for model in MODELS:
        gaps = np.array([at_a_leg(model, trial) for trial in range(trials)])
        click.echo(f"{model}: untouched in {np.sum(gaps > 0)} of {trials}; least gap {gaps.min():.2f} m")


def past_a_walker(rig: Rig, episode: int) -> tuple[float, int, int]:
    """Legs walk to and fro across the first pursuer's way, and wait where they would walk into a robot.

    Returns the least gap (m), the ticks with a target on them, and those with a sighting.
    """
    rig.begin(episode)
    bodies, legs, gaps, targets, chased = rig.match.bodies, [], [], 0, 0
    rig.scenery = lambda _: legs
    for tick, _ in enumerate(rig.play(20)):
        if tick % 40 == 10:
            line, along = Planar.of(bodies[0]).then(Planar(0.7 + 0j, math.pi / 2)), -1.5
        if tick >= 10:
            swing = 0.25 * math.sin(4 * along)
            step = [
                Cylinder(line.carry(along + side * (swing + 0.5j * STRIDE_WIDTH)), SHIN) for side in (-1, 1)
            ]
            if min(abs(leg.at - Planar.of(body).at) for leg in step for body in bodies) > 0.45:
                legs[:], along = step, along + WALKING * rig.game.tick_s * (0.3 + 0.7 * (episode % 2))
        gaps += [abs(leg.at - Planar.of(body).at) - SHIN - body.radius for leg in legs for body in bodies]
        for stepper, message in zip(rig.steppers, rig.messages, strict=True):
            targets += any(abs(each.at - leg.at) < 0.2 for each in stepper.eyes.targets() for leg in legs)
            chased += any(distance(each, bodies[-1]) > 0.3 for each in list(message.values())[1:])
    return min(gaps, default=math.inf), targets, chased


@with_game
def walker(spec: str, overrides: tuple[str, ...], episodes: int, gazebo: bool) -> None:
    """A pair of legs, with the evader in hiding."""
    rig = Rig(rig_for(spec, overrides, gazebo).game, (None, "hide"))
    gaps, targets, chased = zip(*(past_a_walker(rig, episode) for episode in range(episodes)), strict=True)
    click.echo(
        f"least gap {min(gaps):.2f} m; shins as targets: {sum(targets)} ticks, {sum(chased)} past the veto"
    )


if __name__ == "__main__":
    main()
