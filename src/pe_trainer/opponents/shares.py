"""What `algo.pool` asks for: the share of each opponent, by name."""

from collections.abc import Mapping, Sequence

import numpy as np

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.policies.players import ladder
from pe_core.policies.provenance import LADDER, SCRIPTS


def by_name(pool: Mapping[str, float], game: Game, team: str, held_out: Sequence[str]) -> dict[str, float]:
    """In a group, each rung gets twice the share of the one before, which is weaker."""
    shares = dict(pool)
    for group in (SCRIPTS, LADDER):
        if together := shares.pop(group, 0.0):
            rungs = ladder(game, team) if group == LADDER else game.scripts.get(team, ())
            rungs = [name for name in rungs if name not in held_out]
            for rank, name in enumerate(rungs):
                shares[name] = shares.get(name, 0.0) + together * 2**rank / (2 ** len(rungs) - 1)
    return {name: share for name, share in shares.items() if share}


def share_out(shares: Mapping[str, float], envs: int) -> dict[str, slice]:
    """Consecutive environments for each name, in proportion. A name that gets none is left out."""
    total = sum(shares.values())
    if total <= 0:
        raise PeError("The pool has no opponent with a share above 0.")
    edges = np.rint(np.cumsum([0, *shares.values()]) * envs / total).astype(int).tolist()
    return {name: slice(a, b) for name, a, b in zip(shares, edges, edges[1:], strict=False) if b > a}
