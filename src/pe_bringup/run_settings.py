"""The values of `pe run`'s options."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pe_core.game import Game
from pe_core.games.seek import Seek
from pe_core.policies.players import LEARNED


@dataclass(frozen=True)
class RunSettings:
    """`pe_bringup.commands.run` declares each one's meaning, bounds and default."""

    game: str
    overrides: Sequence[str]
    sim: str
    perception: str | None
    policy: str | None
    opponent: str | None
    external: Sequence[str]
    episodes: int
    seed: int
    rate: float | None
    gui: bool
    picture: Path | None
    force: bool
    record: Path | None
    train: Path | None
    algo: str | None
    patience: float
    network: bool
    as_json: bool

    def uses_lidars(self, game: Game) -> bool:
        """By default they do on a map in Gazebo."""
        return (
            self.perception == "lidar" if self.perception else self.sim == "gazebo" and isinstance(game, Seek)
        )

    def players(self, game: Game) -> dict[str, str]:
        """Who plays each team."""
        first, *others = game.teams
        opponents = dict.fromkeys(others, self.opponent or game.default_opponent)
        return {first: self.policy or LEARNED, **opponents}
