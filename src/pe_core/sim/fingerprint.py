"""Tells whether a game's rules are still the same."""

import hashlib

from pe_core.game import Game
from pe_core.jit.snapshot import Snapshot
from pe_core.sim import batch


def fingerprint(game: Game) -> str:
    """It changes whenever the code or the settings that the simulator runs do."""
    return hashlib.sha256(f"{Snapshot(batch.advance, game).digest}{game.to_json()}".encode()).hexdigest()[:24]
