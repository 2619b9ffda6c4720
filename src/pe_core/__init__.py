"""Games, players and the batched simulator. Names load on first use, so importing this costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pe_core.errors import PeError
    from pe_core.game import Game
    from pe_core.games.registry import game_from_json, load_game
    from pe_core.policies.players import load_player, load_policy
    from pe_core.sim.adapters.pettingzoo import parallel_env
    from pe_core.sim.env import make
    from pe_core.sim.evaluation import evaluate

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
    "evaluate": "sim.evaluation",
    "game_from_json": "games.registry",
    "load_game": "games.registry",
    "load_player": "policies.players",
    "load_policy": "policies.players",
    "make": "sim.env",
    "parallel_env": "sim.adapters.pettingzoo",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pe_core' has no attribute '{name}'")
    return getattr(import_module(f"pe_core.{_MODULES[name]}"), name)
