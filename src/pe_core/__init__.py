"""Games, players and the batched simulator. Names load on first use, so importing this costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pe_core.errors import PeError
    from pe_core.evaluation import evaluate
    from pe_core.game import Game
    from pe_core.games import game_from_json, load_game
    from pe_core.parallel import parallel_env
    from pe_core.players import load_player, load_policy
    from pe_core.simulator import make

__all__ = [
    "Game",
    "PeError",
    "evaluate",
    "game_from_json",
    "load_game",
    "load_player",
    "load_policy",
    "make",
    "parallel_env",
]

_MODULES = {
    "Game": "game",
    "PeError": "errors",
    "evaluate": "evaluation",
    "game_from_json": "games",
    "load_game": "games",
    "load_player": "players",
    "load_policy": "players",
    "make": "simulator",
    "parallel_env": "parallel",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pe_core' has no attribute '{name}'")
    return getattr(import_module(f"pe_core.{_MODULES[name]}"), name)
