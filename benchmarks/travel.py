"""Drives a fleet from each seed's starts to the next's, on true poses and with no ROS."""

from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from pe_core import PeError, load_player
from pe_core.play.match import Match
from pe_core.play.pilot import Pilot
from pe_deploy.fleet import Fleet
from pe_deploy.series import Series, chart_for


class Journey:
    """One series, with no episodes between its legs."""

    def __init__(self, fleet: Fleet, seed: int = 0) -> None:
        game = fleet.game
        self.series, self.match = (
            Series(fleet, chart_for(game), 10**6, seed),
            Match(game.replace(on_marks=True), 0),
        )
        self.match.begin(0)
        self.now_s, self.fastest = 0.0, 0.0
        self._pilots = [
            Pilot(game, me, load_player(game, game.team_of(me), None)) for me in range(game.robots)
        ]

    def leg(self, episode: int, obstacles: Sequence[complex] = (), limit_s: float = 400.0) -> float:
        """How long it took. Raises `PeError` if a start stays blocked."""
        match, began_s = self.match, self.now_s
        self.series.set_out(episode, began_s)
        while not self.series.ready and self.now_s - began_s < limit_s:
            goals, tracks = self.series.guide(match.bodies, obstacles, self.now_s), match.all_tracks()
            commands = [
                pilot.travel(tracks[me], goals[me]) if me in goals else (0.0, 0.0)
                for me, pilot in enumerate(self._pilots)
            ]
            match.step(commands)
            for body in match.bodies:  # nobody is caught on the way
                body.caught = 0.0
            self.now_s, self.fastest = (
                self.now_s + match.game.tick_s,
                max(self.fastest, *(each[0] for each in commands)),
            )
        return self.now_s - began_s


@click.command(help=__doc__)
@click.argument("fleets", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--legs", default=20)
def main(fleets: tuple[Path, ...], legs: int) -> None:
    for path in fleets:
        journey, times_s = Journey(Fleet(path)), []
        for episode in range(1, legs + 1):
            try:
                times_s.append(journey.leg(episode))
            except PeError as error:  # noqa: PERF203
                click.echo(
                    f"  {episode}: {error}; {[(round(b.x, 2), round(b.y, 2)) for b in journey.match.bodies]}"
                )
        took = f"{np.mean(times_s):.0f} s on average and {max(times_s):.0f} s at most"
        click.echo(
            f"{path}: {len(times_s)} of {legs} arrived, in {took}; {journey.match.episode.contacts} contacts"
        )


if __name__ == "__main__":
    main()
