"""Runs perception over a real robot's bag, on a map that it first makes from the same scans."""

from collections.abc import Iterator
from pathlib import Path
from time import thread_time

import click
import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from pe_analysis.bag.timeline.scans import scans
from pe_analysis.bag.timeline.streams import Streams
from pe_core import load_game
from pe_core.maps.floor import Floor
from pe_core.planar import Planar
from pe_core.sensing.lidars import Lidar
from pe_core.sensing.matching import REACH
from pe_core.sensing.obstacles import KEEP
from pe_core.sensing.scan import Rays, Scan
from pe_deploy.localisation.odometry import Odometry
from pe_deploy.perception.perception import Perception
from pe_deploy.perception.sweeps import Sweeps

SIDE, CELLS = 0.05, 400
CORNER = -0.5 * SIDE * CELLS * (1 + 1j)
Event = tuple[float, Odometry | Scan]


def events(bag: Path, lidar: Lidar, notes: list[str]) -> list[Event]:
    """Odometry is moved so that it starts at the origin."""
    rows = Streams(bag).odometry["/odom"]
    poses = [Planar(complex(row.x, row.y), row.yaw) for row in rows]
    found: list[Event] = [
        (row.log_ns / 1e9, Odometry(row.stamp_ns / 1e9, poses[0].inverse().then(pose), row.speed, row.turn))
        for row, pose in zip(rows, poses, strict=True)
    ]
    return sorted(
        found + [(ns / 1e9, scan) for ns, scan in scans(bag, "/scan", lidar, notes)], key=lambda e: e[0]
    )


def placed_scans(recorded: list[Event], lidar: Lidar) -> Iterator[Rays]:
    """Each scan's valid rays, placed by iterative closest points, and not by the matcher under test."""
    sweeps, origin, known = Sweeps(lidar, 0.125, 3.0), Planar(0j, 0.0), np.zeros(1, complex)
    for now_s, event in recorded:
        if isinstance(event, Odometry):
            sweeps.hear_odometry(event, now_s)
        elif sweep := sweeps.take(event, now_s):
            rays = Rays(*(part[sweep.rays.ranges < REACH] for part in sweep.rays)).carried(sweep.odometry)
            tree = KDTree(known.view(float).reshape(-1, 2))
            for gate in np.geomspace(0.3, 0.06, 20):
                ends = origin.carry(rays.ends())
                apart, nearest = tree.query(ends.view(float).reshape(-1, 2))
                if np.count_nonzero(near := apart < gate) > 20:
                    seen, mapped = ends[near], known[nearest[near]]
                    turn = float(np.angle(np.vdot(seen - seen.mean(), mapped - mapped.mean())))
                    origin = Planar(complex(mapped.mean() - seen.mean() * np.exp(1j * turn)), turn).then(
                        origin
                    )
            known = np.append(known, ends[(apart > (0.15 if len(known) > 1000 else 0.03))])
            yield rays.carried(origin)


def make_map(recorded: list[Event], lidar: Lidar) -> Floor:
    """A cell is occupied if a quarter of the beams that reach it end there, and free if any pass."""
    hits, passes = np.zeros((CELLS, CELLS)), np.zeros((CELLS, CELLS))
    along = np.arange(0.0, REACH, SIDE / 2)[:, None]
    for rays in placed_scans(recorded, lidar):
        hits[cells(rays.ends())] += 1
        passes[
            cells((rays.origins + along * np.exp(1j * rays.angles))[along < rays.ranges - 1.5 * SIDE])
        ] += 1
    solid = ((hits >= 3) & (hits > 0.25 * (hits + passes))) | ~ndimage.binary_closing(
        passes > 0, iterations=2
    )
    return Floor(np.pad(solid[1:-1, 1:-1], 1, constant_values=True), SIDE, CORNER.real, CORNER.imag)


def cells(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    places = (points - CORNER) / SIDE
    return places.imag.astype(int).clip(0, CELLS - 1), places.real.astype(int).clip(0, CELLS - 1)


@click.command(help=__doc__)
@click.argument("bag", type=click.Path(exists=True, path_type=Path))
@click.option("--mount", nargs=2, default=(-0.032, 0.0), help="The lidar's x (m), and its yaw (degrees).")
@click.option("--picture", help="Draw the map, the path, the obstacles and the targets in this file.")
def main(bag: Path, mount: tuple[float, float], picture: str | None) -> None:
    game, notes = load_game("seek"), []
    lidar = Lidar(x=mount[0], yaw_deg=mount[1])
    game = game.replace(lidars=[lidar, *map(game.lidar_of, range(1, game.robots))])
    recorded = events(bag, lidar, notes)
    eyes = Perception(game, 0, walls := make_map(recorded, lidar))
    eyes.hints = [Planar(0.1 + 0.1j, 0.1)]
    path, obstacles, targets, fits, lost, times_s, births, had = [], [], [], [], [], [], 0, 0
    for now_s, event in recorded:
        started_s = thread_time()
        if isinstance(event, Odometry):
            eyes.sweeps.hear_odometry(event, now_s)
        elif eyes.hear_scan(event, now_s):
            times_s.append(thread_time() - started_s)
            path.append(here := Planar.of(eyes.own(now_s)).at)
            fits.append(eyes.locator.fit)
            lost += [eyes.locator.problem] * bool(eyes.locator.problem)
            obstacles.append([at for at, keep in eyes.obstacles.nearest(here, 2.0) if keep == KEEP])
            targets.append([each.at for each in eyes.targets()])
            births, had = births + max(len(targets[-1]) - had, 0), len(targets[-1])
    total = sum(isinstance(event, Scan) for _, event in recorded)
    minutes = (recorded[-1][0] - recorded[0][0]) / 60
    click.echo(f"{total} scans read, {len(path)} after the first odometry; {notes or 'none refused'}")
    click.echo(f"lost in {len(lost)} {lost[:1]}; fit: least {min(fits):.0%}, median {np.median(fits):.0%}")
    click.echo(
        f"an unexplained obstacle within 2 m in {np.mean([bool(each) for each in obstacles]):.0%} of scans"
    )
    click.echo(f"false evaders before the veto: {births / minutes:.1f} a minute")
    click.echo(
        f"a scan takes {1e3 * np.median(times_s):.1f} ms (99%: {1e3 * np.percentile(times_s, 99):.1f})"
    )
    if picture:
        plt.imshow(walls.solid, "Greys", origin="lower", extent=(CORNER.real, -CORNER.real) * 2, alpha=0.5)
        drawn = {"obstacles": np.hstack(obstacles), "targets": np.hstack(targets), "path": path}
        for name, points in drawn.items():
            plt.plot(np.real(points), np.imag(points), ".", markersize=2, label=name)
        plt.axis((-5, 5, -5, 5))
        plt.legend()
        plt.savefig(picture, dpi=130)


if __name__ == "__main__":
    main()
