"""The preset games, and how a name, a file or `module:Name` becomes a game."""

import json
import sys
from collections.abc import Iterable
from copy import copy
from pathlib import Path
from typing import Any

from pe_core.config import import_object, parse_overrides, place_of
from pe_core.errors import PeError, blaming_the_user, unknown
from pe_core.files import read_yaml
from pe_core.game import GAME_FORMAT, NOT_RENAMED, Game
from pe_core.games.chase.rules import Chase
from pe_core.games.escort.rules import Escort
from pe_core.games.formation.rules import Formation
from pe_core.games.pursuit.rules import Pursuit
from pe_core.games.seek.rules import Seek
from pe_core.games.shadow.rules import Shadow
from pe_core.games.tag.rules import Tag

PRESETS: dict[str, Game] = {
    game.name: game
    for game in (
        Pursuit(name="pursuit"),
        Seek(name="seek"),
        Tag(name="tag"),
        Tag(name="tag-wide", width=2.0, height=2.0),
        Shadow(name="shadow"),
        Chase(name="chase"),
        Formation(name="formation"),
        Formation(name="formation-6", agents=6),
        Escort(name="escort"),
    )
}
FLEET_READER = "pe_deploy.fleet:Fleet"
"""A fleet file is a GAME too. Its reader builds on this package, and so is loaded by name, as a user's is."""


def load_game(spec: str | Path | Game, overrides: Iterable[str] = (), **fields: Any) -> Game:
    """A preset, a game or fleet file, or `module:Name`, with `key=value` overrides and other `fields`."""
    if isinstance(spec, Game):
        game = spec if spec.name else spec.replace(name=f"{type(spec).__module__}:{type(spec).__name__}")
    elif spec not in PRESETS and (Path(spec).is_file() or Path(spec).suffix in {".yaml", ".yml"}):
        game = _from_file(Path(spec))
    else:
        game = _named(str(spec))
    with blaming_the_user(f"The game '{game.name}' failed"):
        game = game.replace(**parse_overrides(overrides) | fields)
        if game is not spec and (problem := game.misplaced()):  # a stored game has been played, and opens
            raise PeError(problem)
    return game


def game_from_json(text: str) -> Game:
    """The game that `Game.to_json` wrote."""
    return game_from_dict(json.loads(text), "The game config")


def game_from_dict(data: dict[str, Any], origin: str, *, trusted: bool = True) -> Game:
    """The game that a game file's mapping describes. Unless `trusted`, no new module is imported."""
    fields = copy(data)  # keeps the line numbers
    check_format(fields.pop("format", GAME_FORMAT), GAME_FORMAT, origin)
    name = fields.pop("game", "pursuit")
    if not isinstance(name, str):
        raise PeError(f"{place_of(data, ['game'], origin)}: game must name one of {', '.join(PRESETS)}.")
    if "name" in fields:
        raise PeError(f"{place_of(data, ['name'], origin)}: {NOT_RENAMED}")
    if not trusted and ":" in name and (module := name.partition(":")[0]) not in sys.modules:
        raise PeError(f"{origin} is for the game '{name}'. Give that as GAME, or import {module} first.")
    base = _named(name)
    for key, value in base.model_dump(exclude_unset=True).items():
        fields.setdefault(key, value)
    return base.checked(fields, origin)


def check_format(found: object, newest: int, origin: str) -> None:
    """Refuse a stored file whose format version this release does not know."""
    if not any(found in (known, str(known)) for known in range(1, newest + 1)):
        raise PeError(
            f"{origin} has format version {found!r}, and this release of pe reads up to {newest}."
            " If it comes from a newer release, upgrade pe."
        )


def _from_file(path: Path) -> Game:
    data = read_yaml(path)
    if data.keys().isdisjoint({"arena", "robots"}):
        return game_from_dict(data, str(path))
    game: Game = import_object(FLEET_READER)(path, data).game
    return game


def _named(name: str) -> Game:
    if name in PRESETS:
        return PRESETS[name]
    if ":" not in name:
        raise unknown("game", name, [*PRESETS, "a YAML file", "module:Name"])
    kind = import_object(name)
    if not (isinstance(kind, type) and issubclass(kind, Game)):
        raise PeError(f"'{name}' is not a subclass of pe_core.Game.")
    with blaming_the_user(f"The game '{name}' failed"):
        return kind.checked({"name": name})
