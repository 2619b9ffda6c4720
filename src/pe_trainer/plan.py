"""What a run is asked to do."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pe_core.config import parse_overrides
from pe_core.game import Game
from pe_core.games import load_game
from pe_trainer.settings import DEFAULT_ALGORITHM, Settings, settings_for

RUN_FORMAT = 1
ALGO_PREFIX = "algo."


@dataclass(frozen=True)
class Plan:
    """All that decides a run's result, apart from its length."""

    game: Game
    team: str
    algo: str
    preset: str
    settings: Settings
    seed: int = 0
    opponent: str | None = None
    """A frozen opponent, in place of the pool."""
    init: str | None = None
    """The policy to start from."""
    source: str = "simulator"
    """Where transitions come from: the `simulator` or `topics`."""

    def to_dict(self) -> dict[str, Any]:
        """As plain data."""
        resolved = {"game": self.game.to_dict(), "settings": self.settings.model_dump(mode="json")}
        return {"format": RUN_FORMAT, **vars(self), **resolved}


def make_plan(
    game: str | Game,
    overrides: Iterable[str] = (),
    *,
    algo: str = DEFAULT_ALGORITHM,
    preset: str = "tuned",
    team: str | None = None,
    **rest: Any,
) -> Plan:
    """Resolve names. An override that starts with `algo.` is a learner's setting; the others are the game's."""
    pairs = list(overrides)
    resolved = load_game(game, [pair for pair in pairs if not pair.startswith(ALGO_PREFIX)])
    changes = parse_overrides(
        pair.removeprefix(ALGO_PREFIX) for pair in pairs if pair.startswith(ALGO_PREFIX)
    )
    return Plan(
        resolved, resolved.check_team(team), algo, preset, settings_for(algo, preset, changes), **rest
    )


@dataclass(frozen=True)
class Budget:
    """A run ends at the first of these that it reaches. Each counts from the run's very start."""

    seconds: float | None = None
    steps: int | None = None
    episodes: int | None = None

    def progress(self, seconds: float, steps: int, episodes: int) -> float:
        """How much is used: 0 at the start, 1 at the end."""
        pairs = ((seconds, self.seconds), (steps, self.steps), (episodes, self.episodes))
        return max((used / limit for used, limit in pairs if limit), default=0.0)
