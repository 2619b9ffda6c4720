"""Scores teams of `seek` against every evader, on generated plans or on maps.

    python benchmarks/seek.py --episodes 1000 corner learned
    python benchmarks/seek.py --episodes 500 --game depot.yaml --game house.yaml corner learned

One process makes each plan once, where `pe eval` would make them again for each team.
"""

import click

import pe_core


@click.command()
@click.argument("teams", nargs=-1, required=True)
@click.option("--game", "games", multiple=True, default=["seek"], help="A game file. Repeatable.")
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE")
@click.option("--episodes", default=1000)
def main(teams: tuple[str, ...], games: tuple[str, ...], overrides: tuple[str, ...], episodes: int) -> None:
    """Print each of TEAMS' escapes by rung."""
    for spec in games:
        game = pe_core.load_game(spec, overrides)
        for team in teams:
            result = pe_core.evaluate(game, team, episodes=episodes)
            escapes = {name: rung["failures"] for name, rung in result["rungs"].items()}
            worst = "{:.1%} ({:.1%} to {:.1%})".format(result["success_rate"], *result["ci95"])
            click.echo(f"{spec} {team}: escapes {escapes}; worst {worst}; contacts {result['contacts']}")


if __name__ == "__main__":
    main()
