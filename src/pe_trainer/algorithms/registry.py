"""The algorithms by name. Each of ours is a class with some settings; a user's is `module:Class`."""

from collections.abc import Callable
from typing import Any, get_type_hints

from pe_core.config import import_object
from pe_core.errors import PeError, unknown
from pe_core.game import Game
from pe_core.policies import fuzzy
from pe_trainer.algorithms.settings import (
    ActorCriticSettings,
    FuzzySettings,
    PpoSettings,
    QSettings,
    RolePpoSettings,
    Settings,
)

_MADDPG = {"critics": 1, "actor_delay": 1}
_PROPORTIONAL = {"prioritised": 1.0, "priority": "per-agent", "beta": 0.4, "final_beta": 1.0}
_DQN = {"imitation_steps": 0, "exploration": 0.02}
_GUIDED = {"guide_updates": 1000, "prioritised": 1.0, "priority": "size", "beta": 0.0, "final_beta": 1.0}
_FUZZY = {"lens": "none", "gamma": 0.9, "reward_scale": 1.0, "hidden": (10, 10, 10), "imitation_steps": 0}
ALGORITHMS: dict[str, tuple[type[Settings], dict[str, Any]]] = {
    "ddpg": (ActorCriticSettings, _MADDPG | {"central": False}),
    "maddpg": (ActorCriticSettings, _MADDPG),
    "matd3": (ActorCriticSettings, {}),
    "per-matd3": (ActorCriticSettings, {"prioritised": 0.5, "decoupled": False}),
    "deper-matd3": (ActorCriticSettings, {"prioritised": 0.5}),
    "per-maddpg": (ActorCriticSettings, _MADDPG | _PROPORTIONAL),
    "p3c-maddpg": (ActorCriticSettings, _MADDPG | _PROPORTIONAL | {"critics": 3, "averaged": True}),
    "mappo": (PpoSettings, {}),
    "ippo": (RolePpoSettings, {"shared": False, "central": False}),
    "balanced-ppo": (RolePpoSettings, {"shared": False, "central": False, "staged": True, "swing": 0.8}),
    "double-dqn": (QSettings, _DQN | {"central": False, "n_step": 1}),
    "guided-dqn": (QSettings, _DQN | _GUIDED | {"central": False, "n_step": 3}),
    "fuzzy-dqn": (FuzzySettings, _FUZZY | {"rules": "networks"}),
    "fuzzy-q": (FuzzySettings, _FUZZY),
    "fuzzy-q-lambda": (FuzzySettings, _FUZZY | {"trace": 0.7}),
    "fuzzy-ga": (FuzzySettings, _FUZZY | {"rules": "evolution"}),
}
_FUZZY_CLASSES = {"networks": "FuzzyDqn", "table": "FuzzyQ", "evolution": "FuzzyGa"}
_CLASSES: dict[type[Settings], Callable[[Any], str]] = {  # by name, so that planning a run imports no torch
    ActorCriticSettings: lambda _: "actor_critic:ActorCritic",
    PpoSettings: lambda _: "ppo:Ppo",
    RolePpoSettings: lambda _: "role_ppo:RolePpo",
    QSettings: lambda settings: f"q_learning:{'GuidedDqn' if settings.guide_updates else 'DoubleDqn'}",
    FuzzySettings: lambda settings: f"fuzzy:{_FUZZY_CLASSES[settings.rules]}",
}


def is_algorithm(name: str) -> bool:
    """Whether a name is one of ours, or names a subclass of `Algorithm`."""
    if ":" not in name:
        return name in ALGORITHMS
    return any(
        base.__module__ == f"{__package__}.base" for base in getattr(import_object(name), "__mro__", ())
    )


def settings_of(algo: str) -> tuple[type[Settings], dict[str, Any]]:
    """An algorithm's class of settings, and the values that make it the algorithm that it is."""
    if is_algorithm(algo):
        return ALGORITHMS.get(algo) or (get_type_hints(import_object(algo))["settings"], {})
    if ":" in algo:
        raise PeError(f"'{algo}' is not a subclass of {__package__}.base.Algorithm.")
    raise unknown("algorithm", algo, [*ALGORITHMS, "module:Class"])


def class_of(algo: str, settings: Settings) -> Any:
    return import_object(algo if ":" in algo else f"{__package__}.{_CLASSES[type(settings)](settings)}")


def unmet_need(algo: str, game: Game, team: str, *, live: bool = False) -> str | None:
    """What an algorithm needs that the team lacks. A `live` transition lacks a fuzzy rule's picks."""
    kind, _ = settings_of(algo)
    if issubclass(kind, QSettings) and not game.action_space.choices:
        return "a choice among moves"
    if issubclass(kind, FuzzySettings) and (live or not fuzzy.suits(game, team)):
        return "a lone robot with one action and a few features, in the batched simulator"
    return None


def algorithms_for(game: Game, team: str, *, live: bool = False) -> list[str]:
    """Those of ours that can train the team."""
    return [algo for algo in ALGORITHMS if not unmet_need(algo, game, team, live=live)]
