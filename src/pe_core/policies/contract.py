"""What a stored policy and a game must agree on."""

from collections.abc import Iterable, Mapping
from typing import Any

from pe_core.game import Game

METADATA_KEY = "pe"
SCALES = ("action", "control_period_s")
"""The parts of a contract that say how far and for how long an action moves a robot."""


def contract(game: Game, team: str) -> dict[str, Any]:
    """What a policy that is trained in this game stores. Team sizes and the arena are free."""
    return {
        "rules": game.rules,
        "team": team,
        "observation": game.layout(team).names,
        "action": game.action_meaning(team),
        "control_period_s": round(game.tick_s * game.decision_ticks, 9),
    }


def differences(stored: Mapping[str, Any], game: Game, team: str, *, any_scale: bool = False) -> list[str]:
    """Why a policy with the `stored` contract cannot play `team` in `game`; empty if it can.

    The game may have more features, in any order: the policy picks its own by name.
    """
    needed = contract(game, team)
    features = needed.pop("observation")
    return [
        f"for '{key}' the policy has {stored[key]!r} where the game has {value!r}"
        for key, value in needed.items()
        if stored[key] != value and not (any_scale and key in SCALES)
    ] + lacking(stored["observation"], features)


def lacking(wanted: Iterable[str], available: Iterable[str]) -> list[str]:
    """A line that names the `wanted` features that are not `available`, if there are any."""
    there = set(available)
    absent = [name.removesuffix(".x") for name in wanted if name not in there]
    absent = [name for name in dict.fromkeys(absent) if not (name.endswith(".y") and name[:-2] in absent)]
    more = f" and {len(absent) - 4} more" * (len(absent) > 4)
    return [f"the game's observation lacks {', '.join(absent[:4])}{more}"] if absent else []
