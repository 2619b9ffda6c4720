"""Every field of every game, at absurd values and at its own bounds."""

import numpy as np
import pytest

import pe_core
from pe_core import PeError, load_game
from pe_core.games.registry import PRESETS
from pe_core.sim.env import Env
from pe_core.sim.interpreter import Interpreter

FAMILIES = [name for name, game in PRESETS.items() if game.rules == name]
ABSURD = ["1e300", "-1e300", "1e30", "9" * 5000, ".nan", ".inf", "2020-01-01", "2020-13-45", "!!int x", "[]]"]


def numeric(game):
    return {
        key: f for key, f in type(game).model_fields.items() if f.annotation in {int, float, float | None}
    }


@pytest.mark.parametrize("name", FAMILIES)
def test_every_field_refuses_absurd_values(name):
    for key in type(PRESETS[name]).model_fields.keys() - {"name"}:
        for value in ABSURD:
            with pytest.raises(PeError, match=key):
                load_game(name, [f"{key}={value}"])


@pytest.mark.parametrize("name", FAMILIES)
def test_what_is_accepted_at_a_bound_plays_with_finite_numbers(name):
    random, played = np.random.default_rng(0), 0
    for key, field in numeric(PRESETS[name]).items():
        bounds = [
            getattr(each, kind)
            for each in field.metadata
            for kind in ("ge", "le", "lt")
            if hasattr(each, kind)
        ]
        assert len(bounds) == 2, key
        for value in [*bounds, 1e-300]:
            try:
                game = load_game(name, **{key: value})
                # Each count of bodies would compile anew.
                env = Env(game, 1, backend=Interpreter) if field.annotation is int else Env(game, 8)
            except PeError:
                continue
            for _ in range(1 if field.annotation is int else 10):
                actions = {team: random.integers(2, size=env.last_actions(team).shape) for team in game.teams}
                step, played = env.step(actions), played + 1
                assert all(np.isfinite(a).all() for a in (*step.obs.values(), *step.terms.values())), (
                    key,
                    value,
                )
    assert played > 100


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("pursuit", "fixed_obstacles=[{x: 3, y: 0, radius: 0.2}]"),
        ("tag", "fixed_obstacles=[{x: 0, y: -0.7, radius: 0.1}]"),
        ("shadow", "obstacles=[[[60, 0], [62, 0], [61, 2]]]"),
    ],
)
def test_an_obstacle_outside_the_arena_is_refused(name, setting):
    with pytest.raises(PeError, match=r"obstacle_\d, at .* is outside the arena"):
        load_game(name, [setting])


def test_an_opponent_in_a_game_that_has_none_is_refused():
    with pytest.raises(PeError, match="no opponent"):
        pe_core.evaluate(PRESETS["formation"], "structure", "lookahead")
