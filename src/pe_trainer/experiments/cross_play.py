"""Cross-play: each of some policies against each of some opponents, and against its own best response."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from pe_core.errors import PeError
from pe_core.game import Game
from pe_core.policies.players import LEARNED, ladder, load_player, own_team
from pe_core.sim.evaluation import evaluate
from pe_trainer.experiments.tables import markdown_table

RESPONSE = "best response"


def cross_play(
    game: Game,
    policies: Sequence[str],
    opponents: Sequence[str] = (),
    *,
    team: str | None = None,
    episodes: int = 1000,
    seed: int = 0,
    responses: tuple[int, Path] | None = None,
) -> dict[str, Any]:
    """`table` holds the scores by policy and opponent. With no `opponents`, they are the ladder.

    `responses` gives the steps for which a new opponent is trained against each policy, and their folder.
    """
    team = game.check_team(team or next(filter(None, (own_team(game, name) for name in policies)), None))
    for option, names in (("--policy", policies), ("--opponent", opponents)):
        if len(set(names)) < len(names):
            raise PeError(f"{option} names one player twice.")
    for name in [*opponents, *["--best-response"] * bool(responses)]:
        game.check_opponent(name)
    other = game.other_team(team)
    for name in policies:  # so that a mistake in the last costs no time
        load_player(game, team, name)
    for name in opponents if other else ():
        load_player(game, str(other), name, opponent=True)
    table: dict[str, dict[str, Any]] = {}
    same: dict[str, Any] = {"team": team, "episodes": episodes, "seed": seed}
    for policy in policies:
        row = table[policy] = {}
        for opponent in opponents or [None]:  # type: ignore[list-item]
            row |= evaluate(game, policy, opponent, **same)["rungs"]
        if responses and other:
            response = _best_response(game, other, policy, seed, *responses)
            row[RESPONSE] = evaluate(game, policy, response, **same)["rungs"][response] | {"file": response}
    return {"game": game.name, **same, "table": table}


def _best_response(game: Game, team: str, policy: str, seed: int, steps: int, out: Path) -> str:
    """It starts from the team's shipped policy, if it has one, and so is no weaker in validation."""
    from pe_trainer.runs.plan import Budget, make_plan
    from pe_trainer.runs.training import train

    init = LEARNED if LEARNED in ladder(game, team) else None
    plan, folder = (
        make_plan(game, team=team, opponent=policy, init=init, seed=seed),
        out / quote(policy, safe=""),
    )
    return str(
        train(plan, Budget(steps=steps), folder.with_name(f"against-{folder.name}"), resume=True)["policy"]
    )


def describe(result: dict[str, Any]) -> str:
    """The table, for a person."""
    table = result["table"]
    rows = [[result["team"], *next(iter(table.values()))]]
    for policy, row in table.items():
        rows.append(
            [
                policy,
                *(f"{own['success_rate']:.1%}{'*' * bool(own['trained_against'])}" for own in row.values()),
            ]
        )
    cells = [own for row in table.values() for own in row.values()]
    widest = max((abs(end - own["success_rate"]) for own in cells for end in own["ci95"] or ()), default=0)
    note = f"Success in {result['episodes']} episodes of seed {result['seed']}."
    note += f" Each 95% interval is within {100 * widest:.1f} points." * bool(widest)
    note += " * It was trained against that opponent." * any(own["trained_against"] for own in cells)
    return f"{markdown_table(rows)}\n\n{note}"


def draw(result: dict[str, Any], path: Path) -> None:
    """The table as a heat map."""
    from pe_trainer.experiments.plots import plot_heat_map

    table = result["table"]
    rates, met = (
        np.array([[own[key] or 0 for own in row.values()] for row in table.values()])
        for key in ("success_rate", "trained_against")
    )
    title = f"{result['game']}: the {result['team']}'s success in {result['episodes']:,} episodes"
    plot_heat_map(rates, met, (list(table), list(next(iter(table.values())))), title, path)
