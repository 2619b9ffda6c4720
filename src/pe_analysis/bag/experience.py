"""A bag's transitions, for a learner."""

from pathlib import Path
from typing import Any

from pe_analysis.bag.timeline.streams import TRANSITIONS_TOPIC, Streams
from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.games.pursuit import Pursuit
from pe_core.policies.contract import contract
from pe_core.transitions import Transition

_FREE = {
    *(field for field in Pursuit.model_fields if not field.endswith("_reward")),
    *("region", "stored_map", "plans", "start_distance", "message_delay_s", "message_loss"),
    *("format", "game", "response_s", "lag_s", "damping", "caution", "jink_speed", "dodge_distance"),
    *(
        "start_x",
        "start_y",
        "start_spread",
        "map",
        "obstacle_gap",
        "late_obstacles",
        "late_episode",
        "training",
    ),
}
"""The fields that set the arena, the starts, the scripts and the robots' flaws."""


def transitions(path: Path, game: Game, team: str) -> tuple[list[Transition], list[str]]:
    """Those that `team` can learn `game` from, and the notes on the bag."""
    streams = Streams(path, transitions=True)
    played, notes = streams.game, streams.contents.notes
    if not played or TRANSITIONS_TOPIC not in streams.numbers:
        raise PeError(
            f"{path} lacks the game or {TRANSITIONS_TOPIC}. Record with `pe run --record` or"
            f" `pe deploy --record`. {' '.join(notes)}".strip()
        )
    recorded = _terms(played, team) if team in played.teams else {}
    if differing := [key for key, value in _terms(game, team).items() if recorded.get(key) != value]:
        raise PeError(f"{path} was recorded in a game that differs from this one in: {', '.join(differing)}.")
    try:
        return [Transition.unpack(played, row) for row in streams.numbers[TRANSITIONS_TOPIC].numbers], notes
    except PeError as error:
        raise PeError(f"{path}: {error}") from None


def _terms(game: Game, team: str) -> dict[str, Any]:
    """All that gives a transition's numbers their meaning. A field that is not known to be free counts."""
    fields = {key: value for key, value in game.to_dict().items() if key not in _FREE}
    return contract(game, team) | {"team size": len(game.teams[team]), "terms": game.reward_terms} | fields
