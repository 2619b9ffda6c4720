"""A policy that drives in small circles, until a file in its folder tells it to go wrong."""

import time
from pathlib import Path

import numpy as np

from pe_core.files import write_atomic
from pe_core.game import Game
from pe_core.state import Array

ORDER, OBEYED = Path("order"), Path("obeyed")
"""The first holds `hang` or `nan`, and the second the monotonic time at which that began."""


class Circler:
    """Removing the order ends a hang."""

    def __init__(self, game: Game, team: str) -> None:
        pass

    def act(self, obs: Array) -> Array:
        action = np.full((*obs.shape[:-1], 2), 0.4)
        if ORDER.exists() and not OBEYED.exists():
            order = ORDER.read_text()
            write_atomic(OBEYED, str(time.monotonic()))
            if order == "nan":
                return action * np.nan
            while ORDER.exists():
                time.sleep(0.02)
        return action
