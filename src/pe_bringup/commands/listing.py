"""`pe list`: what is available, or the fields of one game or algorithm."""

import json
from pathlib import Path
from typing import Any

import click

from pe_bringup import options


@click.command("list")
@click.argument("name", required=False)
@click.option("--game", help="The game that an algorithm would train. [default: the first that it can]")
@click.option(
    "--preset", default="tuned", show_default=True, help="The preset that it would be trained with."
)
@click.option("--team", help="The team that would learn. [default: the game's first]")
@options.overrides
@click.option(
    "--picture",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw a game's map, region and playing area instead, in a .png, .svg or .pdf.",
)
@options.force
@options.as_json
def command(*, name: str | None, picture: Path | None, force: bool, as_json: bool, **run: Any) -> None:
    """List games, players and algorithms.

    Given the NAME of a game or algorithm, list its fields, for `--set`, with the values that a run would use.
    """
    if picture:
        return _draw(name, run["overrides"], picture, force=force, as_json=as_json)
    result, lines = _fields(name, **run) if name else _everything()
    return options.show(result, "\n".join(lines), as_json=as_json)


def _draw(name: str | None, overrides: tuple[str, ...], picture: Path, *, force: bool, as_json: bool) -> None:
    from pe_analysis import map_picture
    from pe_core import load_game

    if not name:
        raise click.UsageError("--picture needs a game: pe list seek --set map=FILE --picture FILE")
    area = map_picture.draw(load_game(name, overrides), picture, force=force)
    text = f"The playing area, of {area:.0f} m^2, is drawn in {picture.absolute()}"
    options.show({"picture": str(picture.absolute()), "playing_area_m2": area}, text, as_json=as_json)


def _everything() -> tuple[dict[str, Any], list[str]]:
    from pe_core.games.registry import PRESETS
    from pe_core.policies.players import ladder
    from pe_trainer.algorithms.registry import ALGORITHMS
    from pe_trainer.runs import recipes

    games = {name: {team: ladder(game, team) for team in game.teams} for name, game in PRESETS.items()}
    lines = ["Games, and each team's players:"]
    for name, teams in games.items():
        game = PRESETS[name]
        size = f" ({game.width:g} x {game.height:g} m)" if "width" in type(game).model_fields else ""
        lines.append(f"  {name}: {str(game.__doc__).rstrip('.')}{size}.")
        lines += [f"    {team}: {', '.join(players)}" for team, players in teams.items()]
    lines.append(f"Algorithms, each {' or '.join(recipes.PRESETS)}: {', '.join(ALGORITHMS)}")
    return {"games": games, "algorithms": list(ALGORITHMS), "presets": list(recipes.PRESETS)}, lines


def _fields(
    name: str, game: str | None, preset: str, team: str | None, overrides: tuple[str, ...]
) -> tuple[dict[str, Any], list[str]]:
    from pe_core.config import Config
    from pe_core.games.registry import PRESETS, load_game
    from pe_trainer.algorithms.registry import is_algorithm, unmet_need
    from pe_trainer.runs.plan import make_plan

    config: Config
    if not Path(name).is_file() and is_algorithm(name):
        game = game or next(
            key for key, own in PRESETS.items() if not unmet_need(name, own, own.check_team(None))
        )
        plan = make_plan(game, overrides, algo=name, preset=preset, team=team)
        config, trained, prefix = plan.settings, {}, "algo."
        lines = [f"As `pe train {game} --algo {name} --preset {preset} --team {plan.team}` has them:"]
    else:
        config, prefix, lines = load_game(name, overrides), "", []
        trained = make_plan(name, overrides, preset=preset, team=team).game.model_dump(mode="json")
    fields = {}
    for key, value in config.model_dump(mode="json", exclude={"name", "stored_map"}).items():
        field = fields[prefix + key] = {
            "value": value,
            "description": type(config).model_fields[key].description,
        }
        lines.append(f"{f'{prefix}{key}=' + json.dumps(value):<30} {field['description']}")
        if trained.get(key, value) != value:
            field["in_training"] = trained[key]
            lines[-1] += f" Unless you give it, `pe train` uses {json.dumps(trained[key])}."
    return fields, lines
