"""`pe list`: what is available, or the fields of one game or algorithm."""

import json
from typing import Any

import click

from pe_bringup import options


@click.command("list")
@click.argument("name", required=False)
@options.as_json
def command(name: str | None, as_json: bool) -> None:
    """List games, players and algorithms.

    Given the NAME of a game or algorithm, list its fields, for `--set`.
    """
    result, lines = _fields(name) if name else _everything()
    options.show(result, "\n".join(lines), as_json=as_json)


def _everything() -> tuple[dict[str, Any], list[str]]:
    from pe_core.games.registry import PRESETS
    from pe_core.policies.players import ladder
    from pe_trainer.algorithms import settings

    games = {name: {team: ladder(game, team) for team in game.teams} for name, game in PRESETS.items()}
    lines = ["Games, and each team's players:"]
    for name, teams in games.items():
        game = PRESETS[name]
        lines.append(f"  {name}: {str(game.__doc__).rstrip('.')} ({game.width:g} x {game.height:g} m).")
        lines += [f"    {team}: {', '.join(players)}" for team, players in teams.items()]
    lines.append(f"Algorithms, each {' or '.join(settings.PRESETS)}: {', '.join(settings.ALGORITHMS)}")
    return {"games": games, "algorithms": settings.ALGORITHMS, "presets": settings.PRESETS}, lines


def _fields(name: str) -> tuple[dict[str, Any], list[str]]:
    from pe_core import load_game
    from pe_trainer.algorithms.settings import ALGORITHMS, settings_for

    config, prefix = (settings_for(name), "algo.") if name in ALGORITHMS else (load_game(name), "")
    values = config.model_dump(mode="json", exclude={"name"})
    fields = {
        prefix + key: {"value": value, "description": type(config).model_fields[key].description}
        for key, value in values.items()
    }
    return fields, [
        f"{f'{key}=' + json.dumps(f['value']):<30} {f['description']}" for key, f in fields.items()
    ]
